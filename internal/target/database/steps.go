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
func (t *lockedTable) stagedStep(p *plan.Plan, op plan.Operation, statement func(condition string) string) step {
	return step{p.Actions.Whole(op), func(ctx context.Context, s plan.Span) error {
		var found int64
		for _, nulls := range slices.Sorted(maps.Keys(p.Actions.Nulls)) {
			condition := t.keyCondition(p.Mapping, "t.", nulls)
			if p.Settings.SCD == 2 {
				condition += " AND " + p.Settings.History.IsCurrent(t.dialect, "t.")
			}
			if s != p.Actions.Whole(op) {
				condition += fmt.Sprintf(" AND %[1]s >= %d AND %[1]s < %[3]d", t.operand("s.", numberColumn).SQL, s.From, s.To)
			}
			rows, err := t.writer.ExecCount(ctx, statement(condition))
			found += rows
			if err != nil {
				return err
			}
		}
		// MySQL does not count a row that a cascade took first. Such a table is read back.
		if op == plan.Remove && p.Cascades.ToItself && found < s.To-s.From {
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
func (t *lockedTable) updateFrom(p *plan.Plan, stage string, indexes []int) step {
	columns := engine.Quoted(t.dialect, p.Described(indexes))
	kept := engine.Quoted(t.dialect, p.Described(slices.DeleteFunc(p.All(), func(index int) bool {
		column := &p.Columns[index]
		return !column.AutoUpdated || column.IsSpare || slices.Contains(indexes, index)
	})))
	return t.stagedStep(p, plan.Update, func(condition string) string {
		if suppressor := t.writer.WriteAbilities().AutoUpdateSuppressor; suppressor != nil {
			return suppressor.UpdateKeepingSQL(t.from, stage, columns, kept, condition)
		}
		return t.writer.UpdateSQL(t.from, stage, columns, condition)
	})
}

func (w *tableWrite) steps(ctx context.Context, p *plan.Plan) (steps []step, err error) {
	counts := p.Actions.Counts
	if counts[plan.Remove] > 0 {
		stage, err := w.stage(ctx, p.Mapping, p.Actions, target.DeletesStage, plan.Remove, nil)
		if err != nil {
			return nil, err
		}
		steps = append(steps, w.stagedStep(p, plan.Remove, func(condition string) string { return w.writer.DeleteSQL(w.from, stage, condition) }))
	}
	if counts[plan.Update] > 0 {
		stage, err := w.stage(ctx, p.Mapping, p.Actions, target.UpdatesStage, plan.Update, p.Updated)
		if err != nil {
			return nil, err
		}
		steps = append(steps, w.updateFrom(p, stage, p.Updated))
	}
	inserts, err := w.insertSteps(ctx, p)
	return append(steps, inserts...), err
}

func isRejection(err error) bool {
	failed, ok := errors.AsType[*engine.ServerError](err)
	return ok && failed.Rejected
}

func isDuplicate(err error) bool {
	failed, ok := errors.AsType[*engine.ServerError](err)
	return ok && failed.Duplicate
}

// attempt leaves the transaction as it was if the target rejects a row.
func (t *lockedTable) attempt(ctx context.Context, s step, part plan.Span) error {
	savepoint := t.Syntax.SavepointSQL()
	if err := engine.ExecAll(ctx, t.writer, savepoint.Set); err != nil {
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
	if endErr := engine.ExecAll(ctx, t.writer, ending...); endErr != nil {
		// The rejection has ended the transaction, so there is no going on.
		return errors.New(cmp.Or(err, endErr).Error())
	}
	return err
}
