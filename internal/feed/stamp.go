package feed

import "bytes"

// Stamp is what a record from a broker shows of its place among the others of its key.
type Stamp struct {
	// Log numbers the log that Position counts in. It is 0 if there is no position that can be compared.
	Log uint32
	// Position sorts as bytes.
	Position []byte
	// Micros is the record's time, or 0.
	Micros int64
	// IsClock is set if that time is a reading of the connector's clock, and no commit time.
	IsClock    bool
	IsSnapshot bool
}

// Precedes reports whether a record surely took effect before one that the input has above it.
// Otherwise the input's order holds, since a broker delivers one key's records in order.
//
// Within a log the positions decide, unless the times side with the input, as after the log was
// reset. A snapshot's position proves less: a transaction that was open during the snapshot has
// lower ones. Between logs, as after a failover, only commit times can be compared.
func (s *Stamp) Precedes(above *Stamp) bool {
	hasTimes := s.Micros != 0 && above.Micros != 0
	isEarlier := hasTimes && s.Micros < above.Micros
	isLater := hasTimes && s.Micros > above.Micros
	switch {
	case s.Log == 0 || s.Log != above.Log:
		return isEarlier && !s.IsClock && !above.IsClock
	case bytes.Compare(s.Position, above.Position) >= 0:
		return false
	case above.IsSnapshot:
		return isEarlier
	}
	return !isLater
}
