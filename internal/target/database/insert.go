package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// past is what the closed versions of a key that returns come to.
type closedVersions struct {
	// number is that of the action.
	number, version int64
	ended           time.Time
}

// inserter loads new rows straight into the table. It completes what only the
// table as a whole can tell: a surrogate key, and what follows from a key's past.
type inserter struct {
	*plan.Plan
	database *lockedTable
	// pasts is in the order of the actions' numbers.
	closed []closedVersions
	// lastSurrogate is the highest in the table.
	lastSurrogate int64
	row           *record.Record
	arena, fitted []byte
}

func (w *tableWrite) insertSteps(ctx context.Context, p *plan.Plan) (steps []step, err error) {
	n := &inserter{Plan: p, database: w.lockedTable, row: record.New(&p.Info.Layout)}
	if p.Surrogate != mapping.None && p.Actions.Counts[plan.Insert]+p.Actions.Counts[plan.Reopen] > 0 {
		column := &p.Columns[p.Surrogate].Column
		if !engine.IsNumber(column.Kind) {
			return nil, fmt.Errorf("its column %q is not a number; give --surrogate-key one that is, or leave it out", column.Name)
		}
		highest, err := engine.One(ctx, w.writer, "SELECT COALESCE(MAX("+w.dialect.Quote(column.Name)+"), 0) FROM "+w.from, 1)
		if err != nil {
			return nil, err
		}
		n.lastSurrogate = mapping.Cell{Text: []byte(highest[0])}.Number(&mapping.PlainColumn)
	}
	if err := w.checkScope(ctx, p); err != nil {
		return nil, err
	}
	if p.Actions.Counts[plan.Reopen] > 0 {
		if err := n.readClosedVersions(ctx); err != nil {
			return nil, err
		}
	}
	// Later calls are for the steps that remedies derive from the run's.
	if w.inserter == nil {
		w.inserter = n
	}
	for _, op := range []plan.Operation{plan.Insert, plan.Reopen} {
		if p.Actions.Counts[op] > 0 {
			steps = append(steps, step{p.Actions.Whole(op), n.load})
		}
	}
	return steps, nil
}

func (ins *inserter) readClosedVersions(ctx context.Context) error {
	m := ins.Mapping
	t := ins.database
	stage, err := t.stage(ctx, m, ins.Actions, target.ReopenedStage, plan.Reopen, nil)
	if err != nil {
		return err
	}
	version := "0"
	if m.Version != mapping.None {
		version = "t." + t.dialect.Quote(m.Settings.History.Version)
	}
	for _, nulls := range slices.Sorted(maps.Keys(ins.Actions.Nulls)) {
		query := fmt.Sprintf("SELECT %[1]s, MAX(%s), %s, SUM(CASE WHEN %s THEN 1 ELSE 0 END) FROM %s s JOIN %s t ON %s GROUP BY %[1]s",
			t.operand("s.", numberColumn).SQL, version, t.latest(m, m.To, t.ended(m, "t.")), m.Settings.History.IsCurrent(t.dialect, "t."), stage, t.from, t.keyCondition(m, "t.", nulls))
		err := engine.Each(ctx, t.writer, query, 4, func(cells []string) error {
			ended, _ := value.ParseTime([]byte(cells[2]))
			switch {
			case cells[3] != "0":
				return errors.New("a key that is new within --where has a current version outside it; widen --where")
			case ended.After(mapping.Later(ins.Now, ins.Run.AsOf).AddDate(10, 0, 0)):
				return fmt.Errorf("it has versions that end on %s, which looks like an open end; say so with --open-end", ended.Format(time.DateOnly))
			}
			ins.closed = append(ins.closed, closedVersions{engine.Number(cells[0]), engine.Number(cells[1]), ended})
			return nil
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(ins.closed, func(a, b closedVersions) int { return cmp.Compare(a.number, b.number) })
	return nil
}

// rows gives the completed rows of some actions.
func (ins *inserter) rows(s plan.Span) func(context.Context, func([]byte) error) error {
	m := ins.Mapping
	return func(ctx context.Context, emit func([]byte) error) error {
		var line []byte
		return ins.Actions.Each(ctx, s, func(number int64, a plan.Action) (err error) {
			i, found := slices.BinarySearchFunc(ins.closed, number, func(p closedVersions, number int64) int { return cmp.Compare(p.number, number) })
			var earlier closedVersions
			if s.Op == plan.Reopen {
				number += ins.Actions.Counts[plan.Insert]
				if found {
					earlier = ins.closed[i]
				}
			}
			if earlier == (closedVersions{}) && m.Surrogate == mapping.None {
				return emit(a.Row)
			}
			if line, err = ins.complete(line[:0], a.Row, earlier, ins.lastSurrogate+number+1); err != nil {
				return err
			}
			return emit(line[1:])
		})
	}
}

// complete appends a row after a comma, with its version after those of its past.
func (ins *inserter) complete(dst, raw []byte, earlier closedVersions, surrogate int64) (_ []byte, err error) {
	m := ins.Mapping
	ins.row.Load(raw)
	for index := range m.Columns {
		column := &m.Columns[index].Column
		text, isNull := ins.row.Cell(index)
		planned := mapping.Cell{Text: text, Set: !isNull}
		changed := mapping.Null
		ins.arena = ins.arena[:0]
		switch {
		case index == m.Surrogate:
			changed = mapping.NumberCell(&ins.arena, column, surrogate)
		case index == m.Version:
			changed = mapping.NumberCell(&ins.arena, column, earlier.version+planned.Number(column))
		case (index == m.From || index == m.To) && isBefore(planned.Time(column), earlier.ended):
			if err := ins.refuseLate(planned.Time(column), earlier.ended); err != nil {
				return nil, fmt.Errorf("%s: %w", keyOf(m, raw), err)
			}
			changed = mapping.TimeCell(&ins.arena, column, earlier.ended)
		}
		dst = append(dst, ',')
		if !changed.Set {
			dst = append(dst, ins.row.Fields(index, index+1)...)
		} else if ins.fitted, err = ins.database.writer.Fit(ins.fitted[:0], column, changed.Text); err != nil {
			return nil, fmt.Errorf("column %q: %s %w", column.Name, changed.Show(column), err)
		} else {
			dst = record.AppendCell(dst, ins.fitted, false)
		}
	}
	return dst, nil
}

// refuseLate fails for a key that returns at a stated time before it was deleted.
func (ins *inserter) refuseLate(at, ended time.Time) error {
	if isClock := ins.Run.AsOf.IsZero() && at.Equal(ins.TimeOf(time.Time{})); isClock {
		return nil
	}
	return ins.Order.LateForVersion(ins.Mapping, at, ended)
}

// isBefore is false for the zero time, which stands for NULL and for infinity.
func isBefore(at, other time.Time) bool { return !at.IsZero() && at.Before(other) }

// load inserts rows. Those with nothing in the spare columns do not name them, and so get their
// defaults, unless they follow a version: that had its NULLs on purpose.
func (ins *inserter) load(ctx context.Context, s plan.Span) error {
	m := ins.Mapping
	t := ins.database
	needed := len(m.Columns)
	for spare := ins.Spare(); slices.Contains(spare, needed-1); {
		needed--
	}
	followsVersions := s.Op == plan.Insert && m.Settings.SCD == 2
	if needed == len(m.Columns) || followsVersions {
		return t.writer.Load(ctx, t.from, m.Described(m.All()), ins.rows(s))
	}
	row := record.New(&m.Info.Layout)
	for _, width := range []int{needed, len(m.Columns)} {
		err := t.writer.Load(ctx, t.from, m.Described(m.All()[:width]), func(ctx context.Context, emit func([]byte) error) error {
			return ins.rows(s)(ctx, func(raw []byte) error {
				row.Load(raw)
				if isBare := len(row.Fields(needed, len(m.Columns))) < len(m.Columns)-needed; isBare != (width == needed) {
					return nil
				}
				return emit(row.Fields(0, width))
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
