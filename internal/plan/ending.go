package plan

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/mapping"
)

// noteOpenRecord counts the incoming row, which is about to be written, if it is the
// last of a text and no line end follows it. A cut may have shortened such a row.
func (w *Worker) noteOpenRecord() {
	info := w.Comparison.Tables[equality.New]
	if info.Ending == nil || w.whole != nil {
		return
	}
	open := info.Ending.OpenRecord()
	if open == nil {
		return
	}
	// A digest may follow the row's own cells.
	rest, matches := bytes.CutPrefix(w.Incoming.Raw(), open)
	if !matches || len(rest) > 0 && rest[0] != info.Layout.Delimiter {
		return
	}
	w.tally.WritesOpenRecord = true
	if w.Exists() {
		w.noteShortened(len(info.Columns) - 1)
	}
}

// noteShortened notes if a cell of the incoming row is only the start of the stored one.
func (w *Worker) noteShortened(cell int) {
	for place, own := range w.Columns {
		if own.SourceIndex == mapping.None || w.Comparison.Shape.After.Cells[own.SourceIndex] != cell {
			continue
		}
		incoming, _ := w.Incoming.Cell(own.SourceIndex)
		stored := w.Last()[place].Plain(&own.Column)
		isStart := len(incoming) < len(stored) && bytes.HasPrefix(stored, incoming)
		w.tally.ShortensOpenRecord = isStart && len(incoming) > 0
		w.tally.EmptiesOpenRecord = isStart && len(incoming) == 0
	}
}
