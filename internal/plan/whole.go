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
		w.carried = w.Spare()
	}
	w.entry.transaction = transaction
	if op == table.Delete {
		w.Remove(at)
		return
	}
	w.whole.Load(row)
	w.changed = w.changed[:0]
	for index := 0; index < len(w.Columns) && w.Exists(); index++ {
		if column, last := &w.Columns[index], w.Last()[index]; column.Compared {
			if text, isNull := w.whole.Cell(index); isNull == last.Set || !bytes.Equal(text, last.Text) {
				w.changed = append(w.changed, int32(column.SourceIndex))
			}
		}
	}
	w.Upsert(w.changed, at)
	for _, index := range w.carried {
		if _, isNull := w.whole.Cell(index); !isNull {
			w.take(index)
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

func (c *feedConverter) Cell(sourceIndex int) (text []byte, isNull bool, err error) {
	c.arena = c.arena[:0]
	index := c.IndexOf[sourceIndex]
	made, err := c.convert(index)
	if column := &c.Columns[index]; err == nil && made.Set && column.Mixed && !slices.Contains(c.Key, index) {
		// What such a column makes of a value is what it will be compared with.
		if fitted, err := c.Target.Storage.Fit(c.fitted[:0], &column.Column, made.Text); err == nil {
			c.fitted = fitted
			made.Text = fitted
		}
	}
	return made.Text, !made.Set, err
}
