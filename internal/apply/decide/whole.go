package decide

import (
	"bytes"
	"slices"

	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// TakeWhole takes a change whose row is already in the layout, as all of this policy's must then be.
func (p *Policy) TakeWhole(op table.Op, row []byte, transaction int64, timing Timing) {
	at := p.Expect(timing)
	if p.whole == nil {
		p.whole = record.New(&p.Info.Layout)
		p.unfed = p.Spare()
	}
	p.scribe.transaction = transaction
	if op == table.Delete {
		p.Remove(at)
		return
	}
	p.whole.Load(row)
	p.changed = p.changed[:0]
	for place := 0; place < len(p.Columns) && p.Exists(); place++ {
		if own, last := &p.Columns[place], p.Last()[place]; own.Compared {
			if text, isNull := p.whole.Cell(place); isNull == last.Set || !bytes.Equal(text, last.Text) {
				p.changed = append(p.changed, int32(own.Fed))
			}
		}
	}
	p.Upsert(p.changed, at)
	for _, place := range p.unfed {
		if _, isNull := p.whole.Cell(place); !isNull {
			p.take(place)
		}
	}
}

// feedConverter is a rebuild.Converter for the target's columns.
type feedConverter struct {
	converter
	fitted []byte
}

// NewFeedConverter spells a feed's cells for the whole rows that TakeWhole is given.
func (d *Decisions) NewFeedConverter() rebuild.Converter {
	return &feedConverter{converter: d.newConverter()}
}

func (c *feedConverter) Load(image []byte) { c.Incoming.Load(image) }

func (c *feedConverter) Cell(column int) (text []byte, isNull bool, err error) {
	c.arena = c.arena[:0]
	place := c.PlaceOf[column]
	made, err := c.convert(place)
	if own := &c.Columns[place]; err == nil && made.Set && own.Mixed && !slices.Contains(c.Key, place) {
		// What such a column makes of a value is what it will be compared with.
		if fitted, err := c.fit(c.fitted[:0], &own.Column, made.Text); err == nil {
			c.fitted = fitted
			made.Text = fitted
		}
	}
	return made.Text, !made.Set, err
}
