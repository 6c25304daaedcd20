package decide

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
)

// RefreshesWatermark reports whether the comparison may pass over a change in the column of --by column.
func (d *Decisions) RefreshesWatermark() bool {
	if d.Watermark == layout.None {
		return false
	}
	column := &d.Columns[d.Watermark]
	return !column.IsKey && (!column.Compared || d.Equality.Tolerance != "" || len(d.Equality.Tolerances) > 0)
}

// refreshWatermark brings the column of --by column up to date where the comparison passed over
// it, as under --ignore or --tolerance. That is a write, but no change: it makes no version.
func (p *Policy) refreshWatermark() {
	if !p.RefreshesWatermark() {
		return
	}
	place := p.Watermark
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
