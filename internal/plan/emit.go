package plan

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

var errNull = errors.New("is NULL, which the target does not allow; correct the row or change the column. An empty CSV cell is NULL, unless --null names another marker")

// End appends the actions for the key. order is the row's place in a file.
func (w *Worker) End(dst []byte, order int64) ([]byte, error) {
	w.setDigests()
	w.noteKeyTime()
	for i, row := range w.versions[:w.count] {
		isStored := w.isStored && i == 0
		gone := w.ended && w.Settings.SCD != 2
		op := Insert
		switch {
		case gone && !isStored, isStored && !gone && !w.altered && !w.Target.IsFile:
			continue
		case gone:
			op = Remove
		case isStored && !w.altered:
			op = keep
		case isStored:
			op = Update
		case w.Settings.SCD == 2 && !w.wasStored && w.Target.Exists:
			op = Reopen
		}
		dst = w.appendAction(dst, op, order, row)
	}
	if w.err != nil {
		key := w.ShowKey(w.versions[0])
		if !w.isStored && w.whole == nil {
			key = w.ShowIncomingKey()
		}
		return dst, w.Info.ErrorAt(0, fmt.Errorf("%s: %w", key, w.err))
	}
	return dst, nil
}

func (w *Worker) setDigests() {
	if w.Hash == mapping.None {
		return
	}
	for version, row := range w.versions[:w.count] {
		var room [mapping.DigestDigits]byte
		digest := w.appendDigest(room[:0], w.Mapping, row)
		w.setIn(version, w.Hash, mapping.CellOf(&w.arena, &w.Columns[w.Hash].Column, table.Text, digest))
	}
}

func (w *Worker) appendAction(dst []byte, op Operation, order int64, row []mapping.Cell) []byte {
	if w.Target.IsFile {
		w.formatted = w.AppendRow(w.formatted[:0], row)
		return AppendAction(dst, op, order, w.formatted)
	}
	// One look at a whole row is cheaper than one at each cell, and a row tends to be like the last.
	if bytes.IndexByte(w.formatted, '"') >= 0 || !record.IsBare(w.format(op, row, false), len(row)) {
		w.format(op, row, true)
	}
	return AppendAction(dst, op, w.NullsOf(row), w.formatted[1:])
}

// format fits a row to its columns. Without quoting, the result is a record only if it is bare.
func (w *Worker) format(op Operation, row []mapping.Cell, quoting bool) []byte {
	formatted := w.formatted[:0]
	for index, c := range row {
		column := &w.Columns[index]
		formatted = append(formatted, ',')
		switch {
		case op == Remove && !column.IsKey:
		case !c.Set && column.NotNull && column.SourceIndex != mapping.None:
			w.fail(index, errNull)
		case c.Set:
			start := len(formatted)
			fitted, err := w.Target.Storage.Fit(formatted, &column.Column, c.Text)
			if err != nil {
				w.fail(index, fmt.Errorf("%s %w", c.Show(&column.Column), err))
				continue
			}
			formatted = fitted
			if quoting || len(formatted) == start {
				w.text = append(w.text[:0], formatted[start:]...)
				formatted = record.AppendCell(formatted[:start], w.text, false)
			}
		}
	}
	w.formatted = formatted
	return formatted[1:]
}

// ShowIncomingKey names the key as the source has it.
func (w *Worker) ShowIncomingKey() string {
	row := make([]mapping.Cell, len(w.Columns))
	for _, index := range w.Key {
		if kind, text, isNull := w.Incoming.Typed(w.Columns[index].SourceIndex); !isNull {
			row[index] = mapping.CellOf(&w.arena, &w.Columns[index].Column, kind, text)
		}
	}
	return w.ShowKey(row)
}

// Finish collects the actions for the key, from the goroutine that collects.
func (w *Worker) Finish(order int64) (err error) {
	if w.encoded, err = w.End(w.encoded[:0], order); err != nil {
		return err
	}
	return w.planner.Collect(w.encoded)
}

// KeyMemory is about the most that is kept in memory of one key's changes, and of its versions.
const KeyMemory = 64 << 10

// Flush collects the closed versions of a key that has come to hold much, and frees what only they needed.
func (w *Worker) Flush(order int64) error {
	const cellSize = 32
	if w.count == 0 || len(w.arena)+w.count*len(w.Columns)*cellSize < KeyMemory+2*w.retained {
		return nil
	}
	last := w.count - 1
	if last > 0 {
		w.count = last
		if err := w.Finish(order); err != nil {
			return err
		}
		w.versions[0], w.versions[last] = w.versions[last], w.versions[0]
		w.count = 1
		w.isStored = false
	}
	w.freed = w.freed[:0]
	for index, c := range w.Last() {
		w.freed = append(w.freed, c.Text...)
		w.Last()[index].Text = w.freed[len(w.freed)-len(c.Text):]
	}
	w.arena, w.freed = w.freed, w.arena
	w.retained = len(w.arena) + len(w.Columns)*cellSize
	return nil
}
