package plan

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/scd"
)

// piece is one column of a new row, or several whose text is copied at once from the source's cells first to end.
type piece struct {
	index      int
	first, end int
}

func (p piece) isCopied() bool { return p.end > 0 }

// piecesOf returns nil unless a new key's row is the source's and nothing more.
func piecesOf(m *mapping.Mapping, r *rules) (pieces []piece) {
	_, step := r.policy.Decide(scd.Facts{InSource: true})
	isComputed := m.Hash != mapping.None || m.DbtID != mapping.None
	if step != scd.Insert || isComputed || m.Input.Kind != mapping.Comparison || m.Target.IsFile || m.Observes || m.Run.KeepsJournal {
		return nil
	}
	isTaken := make([]bool, len(m.Columns))
	for _, a := range r.writes[step].Insert {
		isTaken[a.Column] = a.Value == scd.Incoming || a.Value == scd.StoredKey
	}
	for index := range m.Columns {
		column := &m.Columns[index]
		cell := column.CopiedFrom
		takesAnyText := m.Target.TextType != "" && column.Type == m.Target.TextType && !column.NotNull && !column.IsKey
		last := len(pieces) - 1
		switch {
		case isTaken[index] != (column.SourceIndex != mapping.None):
			return nil
		case cell == mapping.None || !takesAnyText:
			pieces = append(pieces, piece{index: index})
		case last >= 0 && pieces[last].isCopied() && pieces[last].end == cell:
			pieces[last].end++
		default:
			pieces = append(pieces, piece{index: index, first: cell, end: cell + 1})
		}
	}
	return pieces
}

// InsertPlain is Upsert and End in one step, for an incoming row whose key has none in the target. It is for
// the usual row, which needs no quotes and whose values all fit. For any other it does nothing, and reports false.
func (w *Worker) InsertPlain(dst []byte) (_ []byte, isDone bool) {
	if w.count > 0 || w.planner.pieces == nil || !w.Comparison.Shape.After.Layout.IsMinimal(w.Incoming.Raw()) {
		return dst, false
	}
	row, fits := w.formatPieces()
	if !fits || !record.IsBare(row, len(w.Columns)) || bytes.IndexByte(row, 0) >= 0 {
		return dst, false
	}
	w.tally.Inserted++
	w.noteUnterminated()
	return AppendAction(dst, Insert, 0, row), true
}

// formatPieces is format without quoting, straight from the incoming row.
func (w *Worker) formatPieces() (row []byte, fits bool) {
	row = w.formatted[:0]
	for _, next := range w.planner.pieces {
		row = append(row, ',')
		if next.isCopied() {
			row = append(row, w.Incoming.Fields(next.first, next.end)...)
			continue
		}
		column := &w.Columns[next.index]
		if column.SourceIndex == mapping.None {
			continue
		}
		cell, err := w.convert(next.index)
		if err != nil || !cell.Set && (column.NotNull || column.IsKey) {
			return nil, false
		}
		if !cell.Set {
			continue
		}
		start := len(row)
		row, err = w.Target.Storage.Fit(row, &column.Column, cell.Text)
		// Empty text needs quotes.
		if err != nil || len(row) == start {
			return nil, false
		}
	}
	w.formatted = row
	return row[1:], true
}
