package plan

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// TakeWhole is Expect followed by Upsert or Remove, for a row that is already in the mapping's layout, as package
// rebuild makes them. A worker that is given one such change must be given no other kind.
func (w *Worker) TakeWhole(op table.Op, row []byte, transaction int64, timing Timing) {
	at := w.Expect(timing)
	if w.whole == nil {
		w.whole = record.New(&w.Info.Layout)
		w.carried = w.Carried()
	}
	w.entry.transaction = transaction
	// A delete has a row only if it finds none, to name its key.
	if row != nil {
		w.whole.Load(row)
	}
	if op == table.Delete {
		w.Remove(at)
		return
	}
	w.Upsert(w.changedInWhole(), at)
	// A row that has moved from another key brings its carried cells along.
	for _, index := range w.carried {
		if _, isNull := w.whole.Cell(index); !isNull {
			w.take(index)
		}
	}
}

// changedInWhole returns the columns of the comparison's schema in which the whole row differs from the key's last.
// Both are in the target's format, so their bytes decide.
func (w *Worker) changedInWhole() []int32 {
	w.changed = w.changed[:0]
	if !w.Exists() {
		return w.changed
	}
	for index, last := range w.Last() {
		column := &w.Columns[index]
		if !column.Compared {
			continue
		}
		text, isNull := w.whole.Cell(index)
		wasNull := !last.Set
		if isNull != wasNull || !bytes.Equal(text, last.Text) {
			w.changed = append(w.changed, int32(column.SourceIndex))
		}
	}
	return w.changed
}

// feedConverter is a rebuild.Converter for the target's columns.
type feedConverter struct{ converter }

// NewFeedConverter formats a feed's cells for the whole rows that TakeWhole is given.
func (p *Planner) NewFeedConverter() rebuild.Converter {
	return &feedConverter{converter: p.styler.newConverter()}
}

func (c *feedConverter) Load(image []byte) { c.Incoming.Load(image) }

func (c *feedConverter) Cell(sourceIndex int) (text []byte, isNull bool, err error) {
	c.arena = c.arena[:0]
	index := c.IndexOf[sourceIndex]
	cell, err := c.convert(index)
	cell = c.asStored(index, cell)
	return cell.Text, !cell.Set, err
}

// AppendWhole appends a row of the source in the mapping's layout, or only its key. The worker must not be on a key.
func (w *Worker) AppendWhole(dst, row []byte, keyOnly bool) ([]byte, error) {
	w.Begin(nil, false)
	w.Incoming.Load(row)
	if !keyOnly {
		w.noteUnterminated()
	}
	cells := w.addVersion()
	for index := range w.Columns {
		column := &w.Columns[index]
		if column.SourceIndex == mapping.None || keyOnly && !column.IsKey {
			continue
		}
		w.take(index)
		cells[index] = w.asStored(index, cells[index])
	}
	if w.err != nil {
		return dst, w.keyError()
	}
	return w.AppendRow(dst, cells), nil
}
