package decide

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
)

// refreshWatermark brings the column of --by column up to date where the comparison passed over
// it, as under --ignore or --tolerance. That is a write, but no change: it makes no version.
func (p *Policy) refreshWatermark() {
	place := p.Watermark
	if place == layout.None || p.Columns[place].IsKey {
		return
	}
	incoming, err := p.convert(place)
	if err != nil || !p.storesAlike(place, incoming, p.Last()[place]) {
		p.take(place)
	}
}

// storesAlike reports whether two cells are one value once a column holds them, as 1.5 and 1.50 are.
func (p *Policy) storesAlike(place int, a, b layout.Cell) bool {
	column := &p.Columns[place].Column
	p.joined = p.joined[:0]
	p.add(p.Decisions, column, a)
	first := len(p.joined)
	p.add(p.Decisions, column, b)
	return bytes.Equal(p.joined[:first], p.joined[first:])
}
