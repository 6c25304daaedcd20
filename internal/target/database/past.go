package database

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Observed fulfils target.Past.
func (t *lockedTable) Observed(m *mapping.Mapping) observed.Store {
	return observed.Store{Shelf: t.observedTable(), Runs: m.Observed.Runs}
}

func (t *lockedTable) observedTable() observed.Table {
	return observed.Table{Session: t.writer, Target: t.Name}
}

// comparesTimes reports whether SQL compares a history's times exactly. As text they may be in any format.
func comparesTimes(m *mapping.Mapping) bool {
	for _, column := range m.EngineColumns(m.TimeColumns()) {
		if column.Mixed || value.Family(column.Kind) != table.Timestamp || column.Step > 0 {
			return false
		}
	}
	return true
}

func (t *lockedTable) timeLiteral(at time.Time) string {
	return t.dialect.Traits().TimeLiteral(at.UTC().Format(time.DateTime + ".999999"))
}

// LiveAt fulfils target.Past.
func (t *lockedTable) LiveAt(_ context.Context, m *mapping.Mapping, at time.Time) (source.Table, error) {
	list, indexes := t.selectList(m, false)
	conditions := []string{"1 = 1"}
	if m.IsDeleted != mapping.None {
		conditions = append(conditions, state.IsNotDeleted(t.dialect, &m.Columns[m.IsDeleted].Column))
	}
	if comparesTimes(m) {
		conditions = append(conditions, t.compareSQL(m, m.From, "<=", at), t.compareSQL(m, m.To, ">", at))
	}
	query := t.Table.Select(list, strings.Join(conditions, " AND "))
	return source.NewProduced(&m.Info, func(ctx context.Context, emit func([]byte) error) error {
		if !comparesTimes(m) || m.HasFlagColumn() {
			emit = target.OnlyLiveAt(m, at, emit)
		}
		return t.queryAll(ctx, query, m.EngineColumns(indexes), source.Widen(len(m.Columns), indexes, emit))
	}), nil
}

// compareSQL is the condition that a column of times is NULL, or stands in some relation to a time.
func (t *lockedTable) compareSQL(m *mapping.Mapping, index int, operator string, at time.Time) string {
	return fmt.Sprintf("(%[1]s IS NULL OR %[1]s %s %s)", t.dialect.Quote(m.Columns[index].Name), operator, t.timeLiteral(at))
}

// Versions fulfils target.Past.
func (t *lockedTable) Versions(ctx context.Context, m *mapping.Mapping, which target.Selection, since time.Time) (source.Table, error) {
	if !t.Exists || which.Keys != nil && which.Keys.Count() == 0 {
		return source.NewProduced(&m.Info, source.NoRows), nil
	}
	list, indexes := t.selectList(m, false)
	isRecent := "1 = 1"
	if !since.IsZero() && comparesTimes(m) {
		times := []string{t.dialect.Quote(m.Columns[m.From].Name), t.endedSQL(m, "")}
		if m.HasFlagColumn() {
			times = append(times, t.dialect.Quote(m.Columns[m.DeletedAt].Name))
		}
		notBefore := " >= " + t.timeLiteral(since)
		isRecent = "(" + strings.Join(times, notBefore+" OR ") + notBefore + ")"
	}
	unscoped := *t.Table
	unscoped.Where = ""
	ofKeys := func(keys stagePart) string { return unscoped.Select(list, isRecent+" AND "+t.hasKeySQL(keys)) }
	return t.lookup(ctx, m, which, indexes, unscoped.Select(list, isRecent), ofKeys)
}

// saveObservations appends a plan's to those beside its history.
func (w *tableWrite) saveObservations(ctx context.Context) error {
	p := w.plan
	if p.Observations.IsEmpty() {
		return nil
	}
	err := w.observedTable().DropAfter(ctx, p.Observed.Runs)
	if err == nil {
		err = p.SaveObservations(ctx, w.observedTable())
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", state.ObservedTable, err)
	}
	return nil
}
