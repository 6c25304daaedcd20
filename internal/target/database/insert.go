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
type past struct {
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
	pasts []past
	// lastSurrogate is the highest in the table.
	lastSurrogate int64
	row           *record.Record
	arena, fitted []byte
}

func (d *tableWrite) insertSteps(ctx context.Context, r *plan.Plan) (steps []step, err error) {
	n := &inserter{Plan: r, database: d.lockedTable, row: record.New(&r.Info.Layout)}
	if r.Surrogate != mapping.None && r.Actions.Counts[plan.Insert]+r.Actions.Counts[plan.Reopen] > 0 {
		own := &r.Columns[r.Surrogate].Column
		if !engine.IsNumber(own.Kind) {
			return nil, fmt.Errorf("its column %q is not a number; give --surrogate-key one that is, or leave it out", own.Name)
		}
		highest, err := engine.One(ctx, d.writer, "SELECT COALESCE(MAX("+d.dialect.Quote(own.Name)+"), 0) FROM "+d.from, 1)
		if err != nil {
			return nil, err
		}
		n.lastSurrogate = mapping.Cell{Text: []byte(highest[0])}.Number(&mapping.PlainColumn)
	}
	if err := d.checkScope(ctx, r); err != nil {
		return nil, err
	}
	if r.Actions.Counts[plan.Reopen] > 0 {
		if err := n.readPasts(ctx); err != nil {
			return nil, err
		}
	}
	// Later calls are for the steps that remedies derive from the run's.
	if d.inserter == nil {
		d.inserter = n
	}
	for _, op := range []plan.Operation{plan.Insert, plan.Reopen} {
		if r.Actions.Counts[op] > 0 {
			steps = append(steps, step{r.Actions.Whole(op), n.load})
		}
	}
	return steps, nil
}

func (n *inserter) readPasts(ctx context.Context) error {
	l := n.Mapping
	d := n.database
	stage, err := d.stage(ctx, l, n.Actions, target.ReopenedStage, plan.Reopen, nil)
	if err != nil {
		return err
	}
	version := "0"
	if l.Version != mapping.None {
		version = "t." + d.dialect.Quote(l.Settings.History.Version)
	}
	for _, nulls := range slices.Sorted(maps.Keys(n.Actions.Nulls)) {
		query := fmt.Sprintf("SELECT %[1]s, MAX(%s), %s, SUM(CASE WHEN %s THEN 1 ELSE 0 END) FROM %s s JOIN %s t ON %s GROUP BY %[1]s",
			d.operand("s.", numberColumn).SQL, version, d.latest(l, l.To, d.ended(l, "t.")), l.Settings.History.IsCurrent(d.dialect, "t."), stage, d.from, d.match(l, "t.", nulls))
		err := engine.Each(ctx, d.writer, query, 4, func(cells []string) error {
			ended, _ := value.ParseTime([]byte(cells[2]))
			switch {
			case cells[3] != "0":
				return errors.New("a key that is new within --where has a current version outside it; widen --where")
			case ended.After(mapping.Later(n.Now, n.Run.AsOf).AddDate(10, 0, 0)):
				return fmt.Errorf("it has versions that end on %s, which looks like an open end; say so with --open-end", ended.Format(time.DateOnly))
			}
			n.pasts = append(n.pasts, past{engine.Number(cells[0]), engine.Number(cells[1]), ended})
			return nil
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(n.pasts, func(a, b past) int { return cmp.Compare(a.number, b.number) })
	return nil
}

// rows gives the completed rows of some actions.
func (n *inserter) rows(s plan.Span) func(context.Context, func([]byte) error) error {
	l := n.Mapping
	return func(ctx context.Context, emit func([]byte) error) error {
		var line []byte
		return n.Actions.Each(ctx, s, func(number int64, a plan.Action) (err error) {
			i, found := slices.BinarySearchFunc(n.pasts, number, func(p past, number int64) int { return cmp.Compare(p.number, number) })
			var earlier past
			if s.Op == plan.Reopen {
				number += n.Actions.Counts[plan.Insert]
				if found {
					earlier = n.pasts[i]
				}
			}
			if earlier == (past{}) && l.Surrogate == mapping.None {
				return emit(a.Row)
			}
			if line, err = n.complete(line[:0], a.Row, earlier, n.lastSurrogate+number+1); err != nil {
				return err
			}
			return emit(line[1:])
		})
	}
}

// complete appends a row after a comma, with its version after those of its past.
func (n *inserter) complete(dst, raw []byte, earlier past, surrogate int64) (_ []byte, err error) {
	l := n.Mapping
	n.row.Load(raw)
	for place := range l.Columns {
		own := &l.Columns[place].Column
		text, isNull := n.row.Cell(place)
		stated := mapping.Cell{Text: text, Set: !isNull}
		changed := mapping.Null
		n.arena = n.arena[:0]
		switch {
		case place == l.Surrogate:
			changed = mapping.NumberCell(&n.arena, own, surrogate)
		case place == l.Version:
			changed = mapping.NumberCell(&n.arena, own, earlier.version+stated.Number(own))
		case (place == l.From || place == l.To) && isBefore(stated.Time(own), earlier.ended):
			if err := n.refuseLate(stated.Time(own), earlier.ended); err != nil {
				return nil, fmt.Errorf("%s: %w", keyOf(l, raw), err)
			}
			changed = mapping.TimeCell(&n.arena, own, earlier.ended)
		}
		dst = append(dst, ',')
		if !changed.Set {
			dst = append(dst, n.row.Fields(place, place+1)...)
		} else if n.fitted, err = n.database.writer.Fit(n.fitted[:0], own, changed.Text); err != nil {
			return nil, fmt.Errorf("column %q: %s %w", own.Name, changed.Show(own), err)
		} else {
			dst = record.AppendCell(dst, n.fitted, false)
		}
	}
	return dst, nil
}

// refuseLate fails for a key that returns at a stated time before it was deleted.
func (n *inserter) refuseLate(at, ended time.Time) error {
	if isClock := n.Run.AsOf.IsZero() && at.Equal(n.TimeOf(time.Time{})); isClock {
		return nil
	}
	return n.Order.LateForVersion(n.Mapping, at, ended)
}

// isBefore is false for the zero time, which stands for NULL and for infinity.
func isBefore(at, other time.Time) bool { return !at.IsZero() && at.Before(other) }

// load inserts rows. Those with nothing in the spare columns do not name them, and so get their
// defaults, unless they follow a version: that had its NULLs on purpose.
func (n *inserter) load(ctx context.Context, s plan.Span) error {
	l := n.Mapping
	d := n.database
	needed := len(l.Columns)
	for spare := n.Spare(); slices.Contains(spare, needed-1); {
		needed--
	}
	followsVersions := s.Op == plan.Insert && l.Settings.SCD == 2
	if needed == len(l.Columns) || followsVersions {
		return d.writer.Load(ctx, d.from, l.Described(l.All()), n.rows(s))
	}
	row := record.New(&l.Info.Layout)
	for _, width := range []int{needed, len(l.Columns)} {
		err := d.writer.Load(ctx, d.from, l.Described(l.All()[:width]), func(ctx context.Context, emit func([]byte) error) error {
			return n.rows(s)(ctx, func(raw []byte) error {
				row.Load(raw)
				if isBare := len(row.Fields(needed, len(l.Columns))) < len(l.Columns)-needed; isBare != (width == needed) {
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
