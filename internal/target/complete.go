package target

import (
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
)

// ClosedVersions sums up the history of a key that was deleted and now returns.
//
// A plan is made from current rows alone, so it takes such a key for new, and numbers its versions from 1. The
// Completer corrects that. If the key has the versions 1 and 2, and the second ended at 10:00, the planned version 1
// becomes version 3. Nor may it start before 10:00, or versions would overlap. If it does, it starts at 10:00.
// One of the two times is then from the clock, or they are of one log: a change that is really late is spliced instead.
type ClosedVersions struct {
	// Version is the key's highest version number, and Ended the latest time at which a version ended.
	Version int64
	Ended   time.Time
}

// CheckEnd fails if the versions may not be closed ones at all.
func (v ClosedVersions) CheckEnd(m *mapping.Mapping) error {
	if v.Ended.After(value.Later(m.Now, m.Run.AsOf).AddDate(10, 0, 0)) {
		return fmt.Errorf("it has versions that end on %s, which looks like an open end; say so with --open-end", v.Ended.Format(time.DateOnly))
	}
	return nil
}

// CheckSurrogate fails for a column of --surrogate-key that cannot be counted on.
func CheckSurrogate(m *mapping.Mapping) error {
	column := &m.Columns[m.Surrogate]
	if !engine.IsNumber(column.Kind) {
		return fmt.Errorf("its column %q is not a number; give --surrogate-key one that is, or leave it out", column.Name)
	}
	return nil
}

// Completer fills in what a new row takes from the table's others: the surrogate
// key, and the version number and start of a key that returns. It is for one goroutine.
type Completer struct {
	*mapping.Mapping
	row                 *record.Record
	line, arena, fitted []byte
}

// NewCompleter is for the rows of a mapping.
func NewCompleter(m *mapping.Mapping) *Completer {
	return &Completer{Mapping: m, row: record.New(&m.Info.Layout)}
}

// Complete returns a planned row as it is to be stored, which is valid until the next call. earlier is zero but for a Reopen.
func (c *Completer) Complete(raw []byte, earlier ClosedVersions, surrogate int64) (_ []byte, err error) {
	if earlier == (ClosedVersions{}) && c.Surrogate == mapping.None {
		return raw, nil
	}
	c.line, err = c.appendCompleted(c.line[:0], raw, earlier, surrogate)
	return c.line, err
}

// appendCompleted appends a planned row with its surrogate key, and with its version number and times after the earlier ones.
func (c *Completer) appendCompleted(dst, raw []byte, earlier ClosedVersions, surrogate int64) ([]byte, error) {
	c.row.Load(raw)
	for index := range c.Columns {
		if index > 0 {
			dst = append(dst, ',')
		}
		cell, err := c.replacement(index, earlier, surrogate)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.ShowKeyOf(raw), err)
		}
		if !cell.Set {
			dst = append(dst, c.row.Fields(index, index+1)...)
			continue
		}
		column := &c.Columns[index].Column
		c.fitted, err = c.Target.Storage.Fit(c.fitted[:0], column, cell.Text)
		if err != nil {
			return nil, fmt.Errorf("column %q: %s %w", column.Name, cell.Show(column), err)
		}
		dst = record.AppendCell(dst, c.fitted, false)
	}
	return dst, nil
}

// replacement returns the value to store in place of a cell of c.row, or mapping.Null
// if the cell stays as planned. The value is valid until the next call.
func (c *Completer) replacement(index int, earlier ClosedVersions, surrogate int64) (mapping.Cell, error) {
	column := &c.Columns[index].Column
	text, isNull := c.row.Cell(index)
	planned := mapping.Cell{Text: text, Set: !isNull}
	c.arena = c.arena[:0]
	switch index {
	case c.Surrogate:
		return mapping.NumberCell(&c.arena, column, surrogate), nil
	case c.Version:
		return mapping.NumberCell(&c.arena, column, earlier.Version+planned.Number(column)), nil
	case c.From, c.To, c.DbtUpdatedAt:
		if at := planned.Time(column); isBefore(at, earlier.Ended) {
			return mapping.TimeCell(&c.arena, column, earlier.Ended), c.checkEarlyReturn(at, earlier.Ended)
		}
	}
	return mapping.Null, nil
}

// checkEarlyReturn is for a key that returns at a time before its last version ended. It fails unless the time may be moved up.
func (c *Completer) checkEarlyReturn(at, ended time.Time) error {
	isFromClock := c.Run.AsOf.IsZero() && at.Equal(c.TimeOf(time.Time{}))
	if isFromClock || !c.Observes {
		return nil
	}
	return plan.CheckKnown(c.Mapping, ended, at)
}

// isBefore is false for the zero time, which stands for NULL and for infinity.
func isBefore(at, other time.Time) bool { return !at.IsZero() && at.Before(other) }
