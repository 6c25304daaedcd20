package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// endedSQL is the time at which a version was closed, or NULL for a current one.
func (t *lockedTable) endedSQL(m *mapping.Mapping, prefix string) string {
	return fmt.Sprintf("CASE WHEN NOT %s THEN %s END", m.Settings.History.IsCurrent(t.dialect, prefix), t.operand(prefix, &m.Columns[m.To].Column).SQL)
}

// maxSQL is the maximum of an expression that has the type of a column.
func (t *lockedTable) maxSQL(m *mapping.Mapping, index int, times string) string {
	return t.dialect.Output(engine.Operand{Column: &m.Columns[index].Column, SQL: "MAX(" + times + ")"})
}

// Newest fulfils target.History.
func (t *lockedTable) Newest(ctx context.Context, m *mapping.Mapping) (newest time.Time, err error) {
	if !t.Exists {
		return newest, nil
	}
	began := t.maxSQL(m, m.From, t.dialect.Quote(m.Settings.History.From))
	ended := t.maxSQL(m, m.To, t.endedSQL(m, ""))
	return target.LatestOf(ctx, t.writer, fmt.Sprintf("SELECT %s, %s FROM %s", began, ended, t.from))
}

// LooksUpByKey is false in a dry run, which may not create a staging table, and for so many keys that a full scan is faster.
// For keys that fit in arrays the server chooses between the two, by fresher statistics.
func (t *lockedTable) LooksUpByKey(keys int64) bool {
	fitArrays := keys <= mostArrayRows && t.writer.WriteAbilities().ArrayBinder != nil
	return t.Exists && !t.dryRun && (fitArrays || keys < 10_000 || keys < t.Table.Rows/3)
}

// Lookup fulfils target.Rows.
func (t *lockedTable) Lookup(ctx context.Context, m *mapping.Mapping, which target.Selection) (source.Table, error) {
	if !t.Exists || which.Keys != nil && which.Keys.Count() == 0 {
		return source.NewProduced(&m.Info, source.NoRows), nil
	}
	list, indexes := t.selectList(m, which.DigestsOnly)
	if which.Keys != nil {
		return t.lookup(ctx, m, which, indexes, t.selectCurrent(m, list, "1 = 1"), func(keys stagePart) string { return t.lookupSQL(m, list, keys) })
	}
	info := &m.Info
	if which.DataOnly {
		info = dataInfo(m)
		selected, _ := slices.BinarySearch(indexes, len(info.Columns))
		list = list[:selected]
		indexes = indexes[:selected]
	}
	query := t.queryAll
	if m.Settings.History.IsIndexed {
		// queryAll would read every page.
		query = t.writer.Query
	}
	return source.NewProduced(info, func(ctx context.Context, emit func([]byte) error) error {
		return query(ctx, t.selectCurrent(m, list, "1 = 1"), m.EngineColumns(indexes), source.Widen(len(info.Columns), indexes, emit))
	}), nil
}

// dataInfo describes the mapping's rows up to the last column that the source fills.
func dataInfo(m *mapping.Mapping) *source.Info {
	count := len(m.Columns)
	for m.Columns[count-1].SourceIndex == mapping.None {
		count--
	}
	info := m.Info
	info.Columns = info.Columns[:count]
	info.Layout.Columns = count
	return &info
}

// lookup runs either a query of all keys, or one for each part of the selected ones. Both select the columns of the indexes.
func (t *lockedTable) lookup(ctx context.Context, m *mapping.Mapping, which target.Selection, indexes []int, ofAll string, ofKeys func(stagePart) string) (source.Table, error) {
	columns := m.EngineColumns(indexes)
	keys := which.Keys
	if keys == nil || !t.LooksUpByKey(keys.Count()) {
		return source.NewProduced(&m.Info, func(ctx context.Context, emit func([]byte) error) error {
			return t.queryAll(ctx, ofAll, columns, source.Widen(len(m.Columns), indexes, emit))
		}), nil
	}
	wanted, err := t.stage(ctx, m, keys.Actions, cmp.Or(which.Stage, target.WantedStage), plan.Remove, nil)
	if err != nil {
		return nil, m.Info.ErrorAt(0, err)
	}
	return source.NewProduced(&m.Info, func(ctx context.Context, emit func([]byte) error) error {
		for _, part := range wanted.parts() {
			if err := part.writer.Query(ctx, ofKeys(part), columns, source.Widen(len(m.Columns), indexes, emit)); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// lookupSQL selects the current rows of some keys.
func (t *lockedTable) lookupSQL(m *mapping.Mapping, list []string, keys stagePart) string {
	if t.looksUpBackwards(m, keys) {
		return t.currentVersionsSQL(m, list, keys)
	}
	return t.selectCurrent(m, list, t.hasKeySQL(keys))
}

func (t *lockedTable) hasKeySQL(keys stagePart) string {
	return "EXISTS (SELECT 1 FROM " + keys.from + " s WHERE " + keys.keyCondition(t.from+".") + ")"
}

// unmarkedSQL is the condition for the rows that are not marked as deleted, or "" if none is.
func (t *lockedTable) unmarkedSQL(m *mapping.Mapping) string {
	var conditions []string
	if m.HasFlagColumn() {
		conditions = append(conditions, t.dialect.Quote(m.Columns[m.DeletedAt].Name)+" IS NULL")
	}
	if m.IsDeleted != mapping.None {
		conditions = append(conditions, state.IsNotDeleted(t.dialect, &m.Columns[m.IsDeleted].Column))
	}
	return strings.Join(conditions, " AND ")
}

func (t *lockedTable) selectCurrent(m *mapping.Mapping, list []string, condition string) string {
	if m.Settings.SCD == 2 {
		condition += " AND " + m.Settings.History.IsCurrent(t.dialect, "")
	}
	return t.Table.Select(list, condition)
}

// selectList returns the expressions that a lookup selects, and the index of each one's column.
func (t *lockedTable) selectList(m *mapping.Mapping, digestsOnly bool) (list []string, indexes []int) {
	for i := range m.Columns {
		column := &m.Columns[i]
		if column.Missing || digestsOnly && !column.IsKey && i != m.Hash {
			continue
		}
		output := t.dialect.Output(t.operand("", &column.Column))
		if digestsOnly && i == m.Hash && t.unmarkedSQL(m) != "" {
			// A row that is flagged as deleted gets no digest, so that it is compared even if its key returns unchanged.
			output = fmt.Sprintf("CASE WHEN %s THEN %s END", t.unmarkedSQL(m), output)
		}
		list = append(list, output)
		indexes = append(indexes, i)
	}
	return list, indexes
}

// queryAll is the writer's Query, for a scan of the whole table.
func (t *lockedTable) queryAll(ctx context.Context, query string, columns []*engine.Column, emit func([]byte) error) error {
	if reader := t.writer.WriteAbilities().LockedTableReader; reader != nil && !t.dryRun {
		return reader.QueryLocked(ctx, t.Table, query, columns, emit)
	}
	return t.writer.Query(ctx, query, columns, emit)
}

// LiveRows fulfils target.Database.
func (t *lockedTable) LiveRows(m *mapping.Mapping) *engine.Table {
	live := *t.Table
	live.Columns = nil
	for _, column := range m.Columns {
		live.Columns = append(live.Columns, column.Column)
	}
	nothing := func(string) bool { return false }
	if m.Settings.SCD == 2 {
		live.Narrow(nothing, m.Settings.History.IsCurrent(t.dialect, ""))
	}
	if unmarked := t.unmarkedSQL(m); unmarked != "" {
		live.Narrow(nothing, unmarked)
	}
	return &live
}
