package plan

import (
	"bytes"
	"slices"

	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// TakeWhole takes a change whose row is already in the layout, as all of this policy's must then be.
func (w *Worker) TakeWhole(op table.Op, row []byte, transaction int64, timing Timing) {
	at := w.Expect(timing)
	if w.whole == nil {
		w.whole = record.New(&w.Info.Layout)
		w.spare = w.Spare()
	}
	w.entry.transaction = transaction
	if op == table.Delete {
		w.Remove(at)
		return
	}
	w.whole.Load(row)
	w.changed = w.changed[:0]
	for place := 0; place < len(w.Columns) && w.Exists(); place++ {
		if own, last := &w.Columns[place], w.Last()[place]; own.Compared {
			if text, isNull := w.whole.Cell(place); isNull == last.Set || !bytes.Equal(text, last.Text) {
				w.changed = append(w.changed, int32(own.SourceIndex))
			}
		}
	}
	w.Upsert(w.changed, at)
	for _, place := range w.spare {
		if _, isNull := w.whole.Cell(place); !isNull {
			w.take(place)
		}
	}
}

// feedConverter is a rebuild.Converter for the target's columns.
type feedConverter struct {
	converter
	fitted []byte
}

// NewFeedConverter spells a feed's cells for the whole rows that TakeWhole is given.
func (p *Planner) NewFeedConverter() rebuild.Converter {
	return &feedConverter{converter: p.styler.newConverter()}
}

func (c *feedConverter) Load(image []byte) { c.Incoming.Load(image) }

func (c *feedConverter) Cell(column int) (text []byte, isNull bool, err error) {
	c.arena = c.arena[:0]
	place := c.IndexOf[column]
	made, err := c.convert(place)
	if own := &c.Columns[place]; err == nil && made.Set && own.Mixed && !slices.Contains(c.Key, place) {
		// What such a column makes of a value is what it will be compared with.
		if fitted, err := c.Target.Storage.Fit(c.fitted[:0], &own.Column, made.Text); err == nil {
			c.fitted = fitted
			made.Text = fitted
		}
	}
	return made.Text, !made.Set, err
}
