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
func (d *lockedTable) ended(l *mapping.Mapping, prefix string) string {
	return fmt.Sprintf("CASE WHEN NOT %s THEN %s END", l.Settings.History.IsCurrent(d.dialect, prefix), d.operand(prefix, &l.Columns[l.To].Column).SQL)
}

// latest selects the highest of some times, which have the type of a column.
func (d *lockedTable) latest(l *mapping.Mapping, place int, times string) string {
	return d.dialect.Output(engine.Operand{Column: &l.Columns[place].Column, SQL: "MAX(" + times + ")"})
}

func (d *lockedTable) Newest(ctx context.Context, l *mapping.Mapping) (newest time.Time, err error) {
	if !d.Exists {
		return newest, nil
	}
	began := d.latest(l, l.From, d.dialect.Quote(l.Settings.History.From))
	ended := d.latest(l, l.To, d.ended(l, ""))
	return target.LatestOf(ctx, d.writer, fmt.Sprintf("SELECT %s, %s FROM %s", began, ended, d.from))
}

// LooksUp is false in a dry run, which may create nothing, and for many keys, which are found sooner by reading all.
func (d *lockedTable) LooksUp(keys int64) bool {
	return d.Exists && !d.dryRun && (keys < 10_000 || keys < d.Table.Rows/3)
}

func (d *lockedTable) Lookup(ctx context.Context, l *mapping.Mapping, which target.Selection) (source.Table, error) {
	if !d.Exists || which.Keys != nil && which.Keys.Count() == 0 {
		return source.NewProduced(&l.Info, source.NoRows), nil
	}
	var list []string
	var places []int
	for i := range l.Columns {
		own := &l.Columns[i]
		if own.Missing || which.DigestsOnly && !own.IsKey && i != l.Hash {
			continue
		}
		output := d.dialect.Output(d.operand("", &own.Column))
		if which.DigestsOnly && i == l.Hash && l.DeletedAt != mapping.None && !l.Columns[l.DeletedAt].Missing {
			// A flagged row has to be looked at, whatever its digest.
			output = fmt.Sprintf("CASE WHEN %s IS NULL THEN %s END", d.dialect.Quote(l.Columns[l.DeletedAt].Name), output)
		}
		list = append(list, output)
		places = append(places, i)
	}
	conditions := []string{"1 = 1"}
	query := d.queryAll
	if keys := which.Keys; keys != nil && d.LooksUp(keys.Count()) {
		wanted, err := d.stage(ctx, l, keys.Actions, cmp.Or(which.Stage, target.WantedStage), plan.Remove, nil)
		if err != nil {
			return nil, l.Info.ErrorAt(0, err)
		}
		conditions = nil
		query = d.writer.Query
		for _, nulls := range slices.Sorted(maps.Keys(keys.Actions.Nulls)) {
			conditions = append(conditions, "EXISTS (SELECT 1 FROM "+wanted+" s WHERE "+d.match(l, d.from+".", nulls)+")")
		}
	}
	return source.NewProduced(&l.Info, func(ctx context.Context, emit func([]byte) error) error {
		for _, condition := range conditions {
			if l.Settings.SCD == 2 {
				condition += " AND " + l.Settings.History.IsCurrent(d.dialect, "")
			}
			if err := query(ctx, d.Table.Select(list, condition), l.Described(places), source.Widen(len(l.Columns), places, emit)); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// queryAll is the writer's Query, for a scan of the whole table.
func (d *lockedTable) queryAll(ctx context.Context, query string, columns []*engine.Column, emit func([]byte) error) error {
	if reader := d.writer.WriteAbilities().LockedTableReader; reader != nil && !d.dryRun {
		return reader.QueryLocked(ctx, d.Table, query, columns, emit)
	}
	return d.writer.Query(ctx, query, columns, emit)
}

func (d *lockedTable) LiveRows(l *mapping.Mapping) *engine.Table {
	live := *d.Table
	live.Columns = nil
	for _, own := range l.Columns {
		live.Columns = append(live.Columns, own.Column)
	}
	nothing := func(string) bool { return false }
	if l.Settings.SCD == 2 {
		live.Narrow(nothing, l.Settings.History.IsCurrent(d.dialect, ""))
	}
	if l.DeletedAt != mapping.None && !l.Columns[l.DeletedAt].Missing {
		live.Narrow(nothing, d.dialect.Quote(l.Columns[l.DeletedAt].Name)+" IS NULL")
	}
	return &live
}
