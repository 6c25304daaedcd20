package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// step carries out some of the actions of one operation.
type step struct {
	decide.Span
	run func(context.Context, decide.Span) error
}

// joined returns a step that runs a statement on a stage, and checks that it found a row for each action.
func (d *database) joined(r *decide.Decisions, op decide.Operation, statement func(condition string) string) step {
	return step{r.Actions.Whole(op), func(ctx context.Context, s decide.Span) error {
		var found int64
		for _, nulls := range slices.Sorted(maps.Keys(r.Actions.Nulls)) {
			condition := d.match(r.Layout, "t.", nulls)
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
		if op == decide.Remove && d.cascadesToItself && found < s.To-s.From {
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
func (d *database) updateFrom(r *decide.Decisions, stage string, places []int) step {
	columns := engine.Quoted(d.dialect, r.Described(places))
	kept := engine.Quoted(d.dialect, r.Described(slices.DeleteFunc(r.All(), func(place int) bool {
		own := &r.Columns[place]
		return !own.AutoUpdated || own.IsSpare || slices.Contains(places, place)
	})))
	return d.joined(r, decide.Update, func(condition string) string {
		if keeper := d.writer.WriteAbilities().AutoUpdateSuppressor; keeper != nil {
			return keeper.UpdateKeepingSQL(d.from, stage, columns, kept, condition)
		}
		return d.writer.UpdateSQL(d.from, stage, columns, condition)
	})
}

func (d *database) steps(ctx context.Context, r *decide.Decisions) (steps []step, err error) {
	counts := r.Actions.Counts
	if counts[decide.Remove] > 0 {
		stage, err := d.stage(ctx, r.Layout, r.Actions, deletesStage, decide.Remove, nil)
		if err != nil {
			return nil, err
		}
		steps = append(steps, d.joined(r, decide.Remove, func(condition string) string { return d.writer.DeleteSQL(d.from, stage, condition) }))
	}
	if counts[decide.Update] > 0 {
		stage, err := d.stage(ctx, r.Layout, r.Actions, updatesStage, decide.Update, r.Touched())
		if err != nil {
			return nil, err
		}
		steps = append(steps, d.updateFrom(r, stage, r.Touched()))
	}
	inserts, err := d.insertSteps(ctx, r)
	return append(steps, inserts...), err
}

// carryOut deletes, updates and inserts, in that order unless a constraint wants another.
func (d *database) carryOut(ctx context.Context, r *decide.Decisions) error {
	steps, err := d.steps(ctx, r)
	if err != nil {
		return err
	}
	if d.cascadesToKept {
		steps = append(steps[1:], d.sparingOwnRows(r, steps[0]))
	}
	alone := &member{database: d, decided: r}
	var tasks []task
	for _, next := range steps {
		tasks = append(tasks, task{step: next, member: alone, of: r})
	}
	group := &Tied{writer: d.writer, members: []*member{alone}}
	_, err = group.runTasks(ctx, tasks, group.members)
	return err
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
func (d *database) attempt(ctx context.Context, s step, part decide.Span) error {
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
