package database

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
)

// ended is when a version was closed, or NULL.
func (t *lockedTable) ended(m *mapping.Mapping, prefix string) string {
	return fmt.Sprintf("CASE WHEN NOT %s THEN %s END", m.Settings.History.IsCurrent(t.dialect, prefix), t.operand(prefix, &m.Columns[m.To].Column).SQL)
}

// latest selects the highest of some times, which have the type of a column.
func (t *lockedTable) latest(m *mapping.Mapping, index int, times string) string {
	return t.dialect.Output(engine.Operand{Column: &m.Columns[index].Column, SQL: "MAX(" + times + ")"})
}

func (t *lockedTable) Newest(ctx context.Context, m *mapping.Mapping) (newest time.Time, err error) {
	if !t.Exists {
		return newest, nil
	}
	began := t.latest(m, m.From, t.dialect.Quote(m.Settings.History.From))
	ended := t.latest(m, m.To, t.ended(m, ""))
	return target.LatestOf(ctx, t.writer, fmt.Sprintf("SELECT %s, %s FROM %s", began, ended, t.from))
}

// LooksUp is false in a dry run, which may create nothing, and for many keys, which are found sooner by reading all.
func (t *lockedTable) LooksUp(keys int64) bool {
	return t.Exists && !t.dryRun && (keys < 10_000 || keys < t.Table.Rows/3)
}

func (t *lockedTable) Lookup(ctx context.Context, m *mapping.Mapping, which target.Selection) (source.Table, error) {
	if !t.Exists || which.Keys != nil && which.Keys.Count() == 0 {
		return source.NewProduced(&m.Info, source.NoRows), nil
	}
	var list []string
	var indexes []int
	for i := range m.Columns {
		column := &m.Columns[i]
		if column.Missing || which.DigestsOnly && !column.IsKey && i != m.Hash {
			continue
		}
		output := t.dialect.Output(t.operand("", &column.Column))
		if which.DigestsOnly && i == m.Hash && m.DeletedAt != mapping.None && !m.Columns[m.DeletedAt].Missing {
			// A flagged row has to be looked at, whatever its digest.
			output = fmt.Sprintf("CASE WHEN %s IS NULL THEN %s END", t.dialect.Quote(m.Columns[m.DeletedAt].Name), output)
		}
		list = append(list, output)
		indexes = append(indexes, i)
	}
	conditions := []string{"1 = 1"}
	query := t.queryAll
	if keys := which.Keys; keys != nil && t.LooksUp(keys.Count()) {
		wanted, err := t.stage(ctx, m, keys.Actions, cmp.Or(which.Stage, target.WantedStage), plan.Remove, nil)
		if err != nil {
			return nil, m.Info.ErrorAt(0, err)
		}
		conditions = nil
		query = t.writer.Query
		for _, nulls := range slices.Sorted(maps.Keys(keys.Actions.Nulls)) {
			conditions = append(conditions, "EXISTS (SELECT 1 FROM "+wanted+" s WHERE "+t.keyCondition(m, t.from+".", nulls)+")")
		}
	}
	return source.NewProduced(&m.Info, func(ctx context.Context, emit func([]byte) error) error {
		for _, condition := range conditions {
			if m.Settings.SCD == 2 {
				condition += " AND " + m.Settings.History.IsCurrent(t.dialect, "")
			}
			if err := query(ctx, t.Table.Select(list, condition), m.Described(indexes), source.Widen(len(m.Columns), indexes, emit)); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// queryAll is the writer's Query, for a scan of the whole table.
func (t *lockedTable) queryAll(ctx context.Context, query string, columns []*engine.Column, emit func([]byte) error) error {
	if reader := t.writer.WriteAbilities().LockedTableReader; reader != nil && !t.dryRun {
		return reader.QueryLocked(ctx, t.Table, query, columns, emit)
	}
	return t.writer.Query(ctx, query, columns, emit)
}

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
	if m.DeletedAt != mapping.None && !m.Columns[m.DeletedAt].Missing {
		live.Narrow(nothing, t.dialect.Quote(m.Columns[m.DeletedAt].Name)+" IS NULL")
	}
	return &live
}
