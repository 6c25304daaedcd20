package lake

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// selection says which rows and cells are read, in the mapping's layout.
type selection struct {
	// keys, if set, rule files out.
	keys *plan.Keys
	// columns is nil for all.
	columns                  []int
	takesClosed, takesMarked bool
}

func (t *Target) read(ctx context.Context, m *mapping.Mapping, which selection) (source.Table, error) {
	l, err := t.layoutOf(m)
	if err != nil {
		return nil, m.Info.ErrorAt(0, err)
	}
	files := t.head.Files()
	if which.keys != nil {
		if files, err = filesThatMayHave(ctx, m, which.keys.Actions, files); err != nil {
			return nil, err
		}
	}
	if !which.takesClosed {
		files = slices.DeleteFunc(slices.Clone(files), l.hasOnlyClosed)
	}
	if len(files) == 0 {
		return source.NewProduced(&m.Info, source.NoRows), nil
	}
	how := delta.Reading{Info: m.Info, Needed: which.columns, NewTest: l.testFor(which), Limits: m.Run.Limits}
	if how.Needed != nil && how.NewTest != nil {
		how.Needed = append(slices.Clip(how.Needed), m.To, m.DeletedAt, m.IsDeleted)
	}
	return t.head.Read(files, how), nil
}

// testFor returns nil if every row is wanted.
func (l *layout) testFor(which selection) source.NewTest {
	var tested []int
	if !which.takesClosed {
		tested = append(tested, l.To)
	}
	if !which.takesMarked {
		tested = append(tested, l.DeletedAt, l.IsDeleted)
	}
	tested = slices.DeleteFunc(tested, func(index int) bool { return index == mapping.None })
	if len(tested) == 0 {
		return nil
	}
	return func() func(*record.Record) bool {
		row := make([]mapping.Cell, len(l.Columns))
		return func(stored *record.Record) bool {
			readCells(row, stored, tested)
			return !l.isClosedRow(row) && !l.IsMarked(row)
		}
	}
}

// readCells is mapping.ReadRow for some columns.
func readCells(row []mapping.Cell, from *record.Record, indexes []int) {
	for _, index := range indexes {
		text, isNull := from.Cell(index)
		row[index] = mapping.Cell{Text: text, Set: !isNull}
	}
}

// Lookup fulfils target.Rows.
func (t *Target) Lookup(ctx context.Context, m *mapping.Mapping, which target.Selection) (source.Table, error) {
	current := selection{keys: which.Keys, takesMarked: true}
	if !which.DigestsOnly {
		return t.read(ctx, m, current)
	}
	current.columns = append(slices.Clip(m.Key), m.Hash, m.DeletedAt, m.IsDeleted)
	if !m.MarksDeletes() {
		return t.read(ctx, m, current)
	}
	return source.NewProduced(&m.Info, func(ctx context.Context, emit func([]byte) error) error {
		row := make([]mapping.Cell, len(m.Columns))
		var line []byte
		return t.each(ctx, m, current, func(stored *record.Record) error {
			mapping.ReadRow(row, stored)
			// A row that is marked as deleted gets no digest, so that it is compared even if its key returns unchanged.
			if m.IsMarked(row) {
				row[m.Hash] = mapping.Null
			}
			line = m.AppendRow(line[:0], row)
			return emit(line)
		})
	}), nil
}

// each visits the rows of a selection.
func (t *Target) each(ctx context.Context, m *mapping.Mapping, which selection, visit func(*record.Record) error) error {
	rows, err := t.read(ctx, m, which)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // it was only read
	return m.EachRow(ctx, rows, func(row *record.Record, _ int64) error { return visit(row) })
}

// ReadLive fulfils target.Lake.
func (t *Target) ReadLive(m *mapping.Mapping, columns []int) source.Produce {
	return func(ctx context.Context, emit func([]byte) error) error {
		return t.each(ctx, m, selection{columns: columns}, func(row *record.Record) error { return emit(row.Raw) })
	}
}

// CountLive fulfils target.Lake.
func (t *Target) CountLive(ctx context.Context, m *mapping.Mapping) (count int64, _ error) {
	isKnown := m.To == mapping.None && !m.MarksDeletes()
	for _, file := range t.head.Files() {
		rows, isStated := file.Rows()
		isKnown = isKnown && isStated
		count += rows
	}
	if isKnown {
		return count, nil
	}
	count = 0
	err := t.each(ctx, m, selection{columns: m.Key[:1]}, func(*record.Record) error {
		count++
		return nil
	})
	return count, err
}

// eachVersion visits all rows, closed ones too, with NULL in all but some columns.
func (t *Target) eachVersion(ctx context.Context, m *mapping.Mapping, columns []int, visit func(row []mapping.Cell)) error {
	row := make([]mapping.Cell, len(m.Columns))
	return t.each(ctx, m, selection{columns: columns, takesClosed: true, takesMarked: true}, func(stored *record.Record) error {
		readCells(row, stored, columns)
		visit(row)
		return nil
	})
}

// Newest fulfils target.History.
func (t *Target) Newest(ctx context.Context, m *mapping.Mapping) (newest time.Time, _ error) {
	openFrom := m.OpenFrom()
	err := t.eachVersion(ctx, m, []int{m.From, m.To}, func(row []mapping.Cell) {
		newest = value.Later(newest, m.TimeIn(row, m.From))
		if ended := m.TimeIn(row, m.To); ended.Before(openFrom) {
			newest = value.Later(newest, ended)
		}
	})
	return newest, err
}

// LiveAt fulfils target.Past.
func (t *Target) LiveAt(_ context.Context, m *mapping.Mapping, at time.Time) (source.Table, error) {
	return source.NewProduced(&m.Info, func(ctx context.Context, emit func([]byte) error) error {
		emit = target.OnlyLiveAt(m, at, emit)
		row := make([]mapping.Cell, len(m.Columns))
		return t.each(ctx, m, selection{takesClosed: true, takesMarked: true}, func(stored *record.Record) error {
			if m.IsDeleted != mapping.None {
				readCells(row, stored, []int{m.IsDeleted})
			}
			if m.IsDeletedVersion(row) {
				return nil
			}
			return emit(stored.Raw)
		})
	}), nil
}

// Versions fulfils target.Past.
func (t *Target) Versions(ctx context.Context, m *mapping.Mapping, which target.Selection, _ time.Time) (source.Table, error) {
	return t.read(ctx, m, selection{keys: which.Keys, takesClosed: true, takesMarked: true})
}

// Observed fulfils target.Past.
func (t *Target) Observed(m *mapping.Mapping) observed.Store {
	return observed.Store{Shelf: t.shelfOf(m), Runs: m.Observed.Runs}
}

// highestSurrogate returns the highest that was ever given out.
func (t *Target) highestSurrogate(ctx context.Context, m *mapping.Mapping) (int64, error) {
	column := &m.Columns[m.Surrogate].Column
	highest := m.Settings.History.LastSurrogate
	isKnown := true
	for _, file := range t.head.Files() {
		bounds := file.BoundsOf(column.Name)
		greatest, err := strconv.ParseInt(bounds.Greatest, 10, 64)
		isKnown = isKnown && bounds.AreKnown && err == nil
		highest = max(highest, greatest)
	}
	if isKnown {
		return highest, nil
	}
	err := t.eachVersion(ctx, m, []int{m.Surrogate}, func(row []mapping.Cell) { highest = max(highest, row[m.Surrogate].Number(column)) })
	return highest, err
}
