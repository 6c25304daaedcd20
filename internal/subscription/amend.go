package subscription

import "cmp"

// Amendment is what an extension changes permanently in how the source is read. What it leaves empty stays.
type Amendment struct {
	Origin              *Origin
	Encoding, DateOrder string
	DecimalComma        *bool
}

// Amend changes the subscription in memory.
func (s *Subscription) Amend(a Amendment) {
	s.Origin = *cmp.Or(a.Origin, &s.Origin)
	s.Files.Encoding = cmp.Or(a.Encoding, s.Files.Encoding)
	s.Files.DateOrder = cmp.Or(a.DateOrder, s.Files.DateOrder)
	s.Files.DecimalComma = cmp.Or(a.DecimalComma, s.Files.DecimalComma)
}
