package equality

import (
	"bytes"
	"time"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Dimensions returns how many spans Place gives a row: first those for tolerances, and then those for currencies.
func (p *Plan) Dimensions() (tolerances, currencies int) {
	for i := range p.payload {
		if p.payload[i].tolerance != nil {
			tolerances++
		}
		if p.payload[i].amounts != nil {
			currencies++
		}
	}
	return tolerances, currencies
}

// Place lets a search among the rows of one key pass over most of those that differ. An old and a new row are worth
// comparing only if their hashes are equal and all their spans overlap.
//
// Each span is a low and a high end. One for a tolerance is the range that an old value accepts, or a new value as a
// point, and is 0 for an exact Matcher. A currency is a point, which the span of a plain number covers. All else goes
// into the hash.
func (m *Matcher) Place(seed *Seed, side Side, row *record.Record, tolerances, currencies []float64) (hash uint64) {
	clear(tolerances)
	for i := range m.plan.payload {
		r := &m.plan.payload[i]
		c := r.cell(side, row)
		if r.amounts != nil {
			placeCurrency(seed, r.currencyIn(side, c), currencies)
			currencies = currencies[2:]
		}
		hash = (hash ^ hash>>32) * 0x9e3779b97f4a7c15
		isPlaced := r.tolerance != nil && !m.isExact && r.placeValue(side, c, &m.scratch[side], tolerances)
		if !isPlaced {
			hash += seed.Hash(r.likeness(side, c, &m.scratch[side], &m.scratch[1-side]))
		}
		if r.tolerance != nil {
			tolerances = tolerances[2:]
		}
	}
	return hash
}

func placeCurrency(seed *Seed, currency string, span []float64) {
	span[0] = -1
	span[1] = 1 << 32
	if currency != "" {
		span[0] = float64(uint32(seed.Hash([]byte(currency))))
		span[1] = span[0]
	}
}

// placeValue fills the span of a cell, unless the rule's tolerance does not apply to it.
func (r *rule) placeValue(side Side, c cell, scratch *[]byte, span []float64) bool {
	// clockShift covers the difference between the time that passes and what a zone's clocks show of it.
	const clockShift = 2 * time.Hour
	kind := r.kind
	if r.mode != asKind {
		// Read as a boolean, any number is one too, and so is a word that equals 1 or 0.
		kind = table.Boolean
	}
	canonical, null, err := r.read(side, c, kind, scratch)
	if null || err != nil {
		return false
	}
	center, radius, ok := r.tolerance.Around(r.onLocalClock(canonical, scratch))
	if !ok {
		return false
	}
	if r.zone != nil && r.tolerance.Family == table.Timestamp {
		radius += clockShift.Seconds()
	}
	if side == New {
		radius = 0
	}
	span[0] = center - radius
	span[1] = center + radius
	return true
}

// onLocalClock turns the instant in *scratch into the timestamp that it equals, and returns any other value as it is.
func (r *rule) onLocalClock(canonical []byte, scratch *[]byte) []byte {
	if r.zone == nil || !value.IsInstant(canonical) {
		return bytes.TrimSuffix(canonical, []byte("Z"))
	}
	*scratch = value.AppendInZone(canonical, canonical, r.zone)
	return (*scratch)[len(canonical):]
}

// likeness returns bytes that all equal cells share, if no tolerance applies. Unlike a key, it may be shared by
// others too.
func (r *rule) likeness(side Side, c cell, scratch, spare *[]byte) []byte {
	switch r.mode {
	case asText:
		return r.apply(c.text, scratch)
	case asArray:
		text, _ := r.arrayKey(side, c, scratch)
		return text
	case byCell:
		return r.likenessOfAnyKind(c.text, scratch, spare)
	}
	canonical, _, err := r.read(side, c, r.kind, scratch)
	switch {
	case err != nil:
		return c.text
	case r.zeroDatesAreNull && value.IsZeroDate(canonical):
		return nil
	case value.Family(r.kind) == table.Timestamp:
		return r.onLocalClock(canonical, scratch)
	}
	return canonical
}

// likenessOfAnyKind is for text that may meet the same text, or a value of any kind. So it can depend neither on a
// kind nor on its table's style.
func (r *rule) likenessOfAnyKind(text []byte, scratch, spare *[]byte) []byte {
	if number, ok := value.ReadInAnyStyle((*spare)[:0], table.Boolean, text); ok {
		*spare = number
		text = value.ShortenFloat(number, 64)
		// 20260105 equals a date too.
		if _, isDate := value.ReadInAnyStyle((*scratch)[:0], table.Timestamp, text); !isDate {
			*scratch = value.AppendSignificantDigits((*scratch)[:0], text)
			return *scratch
		}
	}
	for _, kind := range [...]table.Kind{table.Timestamp, table.Time, table.UUID, table.Binary, table.JSON} {
		canonical, ok := value.ReadInAnyStyle((*scratch)[:0], kind, text)
		if !ok {
			continue
		}
		if r.secondDigits != allDigits && (kind == table.Timestamp || kind == table.Time) {
			canonical = value.CutFraction(canonical, r.secondDigits)
		}
		*scratch = canonical
		switch {
		case kind != table.Timestamp:
			return r.apply(canonical, spare)
		case r.zeroDatesAreNull && value.IsZeroDate(canonical):
			return nil
		}
		return value.WithoutDateOrder(r.onLocalClock(canonical, scratch))
	}
	return r.apply(text, scratch)
}

// HashCells returns a hash that is the same for two rows of one side if SameCells holds.
func (m *Matcher) HashCells(seed *Seed, side Side, row *record.Record) (hash uint64) {
	for i := range m.plan.payload {
		text, _ := row.Cell(m.plan.payload[i].cells[side])
		hash = seed.combine(hash, seed.Hash(text))
	}
	return hash
}

// SameCells reports whether two rows of one side have the same text in all compared columns outside the key, so that
// no row of the other side can tell them apart.
func (m *Matcher) SameCells(side Side, a, b *record.Record) bool {
	for i := range m.plan.payload {
		cell := m.plan.payload[i].cells[side]
		aText, aNull := a.Cell(cell)
		bText, bNull := b.Cell(cell)
		if aNull != bNull || !bytes.Equal(aText, bText) {
			return false
		}
	}
	return true
}
