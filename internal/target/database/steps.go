package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
)

// step carries out some of the actions of one operation.
type step struct {
	plan.Span
	run func(context.Context, plan.Span) error
}

// joined returns a step that runs a statement on a stage, and checks that it found a row for each action.
func (d *lockedTable) joined(r *plan.Plan, op plan.Operation, statement func(condition string) string) step {
	return step{r.Actions.Whole(op), func(ctx context.Context, s plan.Span) error {
		var found int64
		for _, nulls := range slices.Sorted(maps.Keys(r.Actions.Nulls)) {
			condition := d.match(r.Mapping, "t.", nulls)
			if r.Settings.SCD == 2 {
				condition += " AND " + r.Settings.History.IsCurrent(d.dialect, "t.")
			}
			if s != r.Actions.Whole(op) {
				condition += fmt.Sprintf(" AND %[1]s >= %d AND %[1]s < %[3]d", d.operand("s.", numberColumn).SQL, s.From, s.To)
			}
			rows, err := d.writer.ExecCount(ctx, statement(condition))
			found += rows
			if err != nil {
				return err
			}
		}
		// MySQL does not count a row that a cascade took first. Such a table is read back.
		if op == plan.Remove && r.Cascades.ToItself && found < s.To-s.From {
			return nil
		}
		if found != s.To-s.From {
			return fmt.Errorf("a statement changed %s where %s were expected, so nothing was written; "+
				"check for other writers, for triggers, and for keys that repeat outside --where", display.Counted(found, "row"), display.Count(s.To-s.From))
		}
		return nil
	}}
}

// updateFrom sets some columns. Those of the others that the source fills stay as they are, even if they update themselves.
func (d *lockedTable) updateFrom(r *plan.Plan, stage string, places []int) step {
	columns := engine.Quoted(d.dialect, r.Described(places))
	kept := engine.Quoted(d.dialect, r.Described(slices.DeleteFunc(r.All(), func(place int) bool {
		own := &r.Columns[place]
		return !own.AutoUpdated || own.IsSpare || slices.Contains(places, place)
	})))
	return d.joined(r, plan.Update, func(condition string) string {
		if keeper := d.writer.WriteAbilities().AutoUpdateSuppressor; keeper != nil {
			return keeper.UpdateKeepingSQL(d.from, stage, columns, kept, condition)
		}
		return d.writer.UpdateSQL(d.from, stage, columns, condition)
	})
}

func (d *tableWrite) steps(ctx context.Context, r *plan.Plan) (steps []step, err error) {
	counts := r.Actions.Counts
	if counts[plan.Remove] > 0 {
		stage, err := d.stage(ctx, r.Mapping, r.Actions, target.DeletesStage, plan.Remove, nil)
		if err != nil {
			return nil, err
		}
		steps = append(steps, d.joined(r, plan.Remove, func(condition string) string { return d.writer.DeleteSQL(d.from, stage, condition) }))
	}
	if counts[plan.Update] > 0 {
		stage, err := d.stage(ctx, r.Mapping, r.Actions, target.UpdatesStage, plan.Update, r.Updated)
		if err != nil {
			return nil, err
		}
		steps = append(steps, d.updateFrom(r, stage, r.Updated))
	}
	inserts, err := d.insertSteps(ctx, r)
	return append(steps, inserts...), err
}

func isRejection(err error) bool {
	failed, ok := errors.AsType[*engine.ServerError](err)
	return ok && failed.Rejected
}

func isRepeat(err error) bool {
	failed, ok := errors.AsType[*engine.ServerError](err)
	return ok && failed.Duplicate
}

// attempt leaves the transaction as it was if the target rejects a row.
func (d *lockedTable) attempt(ctx context.Context, s step, part plan.Span) error {
	savepoint := d.Syntax.SavepointSQL()
	if err := engine.ExecAll(ctx, d.writer, savepoint.Set); err != nil {
		return err
	}
	err := s.run(ctx, part)
	if err != nil && !isRejection(err) {
		return err
	}
	ending := []string{savepoint.Rollback, savepoint.Release}
	if err == nil {
		ending = ending[1:]
	}
	if endErr := engine.ExecAll(ctx, d.writer, ending...); endErr != nil {
		// The rejection has ended the transaction, so there is no going on.
		return errors.New(cmp.Or(err, endErr).Error())
	}
	return err
}
