package plan

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
)

var errNull = errors.New("is NULL, which the target does not allow; correct the row or change the column. An empty CSV cell is NULL, unless --null names another marker")

// appendAction encodes an operation on a row. A value that the target cannot store fails the key.
// A row that is kept needs no check, since the target holds it already.
func (w *Worker) appendAction(dst []byte, op Operation, order int64, row []mapping.Cell) []byte {
	if w.Target.IsStyled || op == keep {
		w.formatted = w.AppendRow(w.formatted[:0], row)
		return AppendAction(dst, op, order, w.formatted)
	}
	// Most rows need no quotes, and one check of a whole row is cheaper than one of each cell. So
	// a row is first formatted without them, unless the last one had some.
	needsQuoting := bytes.IndexByte(w.formatted, '"') >= 0
	if !needsQuoting {
		needsQuoting = !record.IsBare(w.format(op, row, false), len(row))
	}
	if needsQuoting {
		w.format(op, row, true)
	}
	if w.Target.IsFile {
		return AppendAction(dst, op, order, w.formatted[1:])
	}
	return AppendAction(dst, op, w.NullsOf(row), w.formatted[1:])
}

// format writes a row as its columns store it, and returns it. w.formatted then has it too, after a comma.
// Without quoting, the result is a valid record only if record.IsBare says so. A Remove gets only its key.
func (w *Worker) format(op Operation, row []mapping.Cell, quoting bool) []byte {
	formatted := w.formatted[:0]
	for index, c := range row {
		column := &w.Columns[index]
		formatted = append(formatted, ',')
		if op == Remove && !column.IsKey {
			continue
		}
		if !c.Set {
			// A table's default may yet fill a column that the source lacks.
			if column.NotNull && (column.SourceIndex != mapping.None || w.Target.IsFile) {
				w.fail(index, errNull)
			}
			continue
		}
		start := len(formatted)
		fitted, err := w.Target.Storage.Fit(formatted, &column.Column, c.Text)
		if err != nil {
			w.fail(index, fmt.Errorf("%s %w%s", c.Show(&column.Column), err, w.howToRetype(column)))
			continue
		}
		formatted = fitted
		// Empty text always needs quotes, or it would be NULL.
		if quoting || len(formatted) == start {
			w.text = append(w.text[:0], formatted[start:]...)
			formatted = record.AppendCell(formatted[:start], w.text, false)
		}
	}
	w.formatted = formatted
	return formatted[1:]
}

// howToRetype completes the remedy for a value that does not fit. A file has no other way to be given a type.
func (w *Worker) howToRetype(column *mapping.Column) string {
	option := "--type " + display.ShellWord(column.Name+"=text")
	switch {
	case !w.Target.IsFile:
		return ""
	case column.Missing:
		return ", as with " + option
	}
	return ": a file that is deleted and synced again takes the source's types, or " + option
}
