package database

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
)

// task is a step on one of a transaction's tables.
type task struct {
	step
	write *tableWrite
	// of has the actions that the step is of.
	of *plan.Plan
	// rejection is why its last attempt failed.
	rejection error
}

// writeRows carries out the plans' actions, in their usual order unless a constraint wants another.
func (tx *transaction) writeRows(ctx context.Context, writing []*tableWrite) error {
	order := tx.tasksOfTiedTables
	if len(tx.keys) == 0 {
		order = tasksOfUntiedTables
	}
	tasks, err := order(ctx, writing)
	if err != nil {
		return err
	}
	if err := tx.runTasks(ctx, tasks); err != nil {
		return err
	}
	for _, w := range writing {
		if err := tx.writer.AfterLoad(ctx, w.from, w.plan.Described(w.plan.All()), false); err != nil {
			return w.failed(err)
		}
	}
	return nil
}

// tasksOfUntiedTables deletes first, which frees unique values for the updates and the inserts.
func tasksOfUntiedTables(ctx context.Context, writing []*tableWrite) (tasks []task, err error) {
	for _, w := range writing {
		steps, err := w.steps(ctx, w.plan)
		if err != nil {
			return nil, w.failed(err)
		}
		if w.plan.Cascades.ToKeptRows {
			steps = append(steps[1:], w.withoutSelfCascades(w.plan, steps[0]))
		}
		for _, next := range steps {
			tasks = append(tasks, task{step: next, write: w, of: w.plan})
		}
	}
	return tasks, nil
}

// tasksOfTiedTables updates and inserts with parents first, and then deletes with
// children first, so that a child can move off a parent that goes.
func (tx *transaction) tasksOfTiedTables(ctx context.Context, writing []*tableWrite) ([]task, error) {
	var upserts, deletes []task
	for _, w := range writing {
		steps, err := w.steps(ctx, w.plan)
		if err != nil {
			return nil, w.failed(err)
		}
		for _, next := range steps {
			if next.Op != plan.Remove {
				upserts = append(upserts, task{step: next, write: w, of: w.plan})
				continue
			}
			if next, err = tx.withoutCascades(ctx, w, next); err != nil {
				return nil, w.failed(err)
			}
			deletes = append(deletes, task{step: next, write: w, of: w.plan})
		}
	}
	slices.Reverse(deletes)
	return append(upserts, deletes...), nil
}

// runTasks tries a step that a constraint rejects again after the others.
func (tx *transaction) runTasks(ctx context.Context, pending []task) error {
	r := resolver{transaction: tx, used: map[attempted]bool{}}
	defer r.close()
	for ; len(pending) > 0; pending = r.waiting {
		r.waiting = nil
		for _, next := range pending {
			next.rejection = next.write.attempt(ctx, next.step, next.Span)
			if isRejection(next.rejection) {
				r.waiting = append(r.waiting, next)
			} else if next.rejection != nil {
				return next.write.failed(next.rejection)
			}
		}
		if len(r.waiting) < len(pending) {
			continue
		}
		rejected, err := r.applyRemedy(ctx)
		if err != nil && rejected != nil {
			return rejected.failed(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutCascades has a delete rejected while rows of the tied tables refer to its
// rows. The engine would delete or change those, though their source still has them.
func (tx *transaction) withoutCascades(ctx context.Context, w *tableWrite, deletion step) (step, error) {
	keys := slices.DeleteFunc(slices.Clone(tx.keys), func(key engine.ForeignKey) bool {
		return key.Parent != w.Name || !key.Cascades || tx.named(key.Child) == nil
	})
	if len(keys) == 0 {
		return deletion, nil
	}
	p := w.plan
	stage, err := w.stage(ctx, p.Mapping, p.Actions, target.DeletesStage, plan.Remove, nil)
	return step{deletion.Span, func(ctx context.Context, s plan.Span) error {
		for _, key := range keys {
			var refers []string
			for i, name := range key.Columns {
				refers = append(refers, "c."+w.dialect.Quote(name)+" = t."+w.dialect.Quote(key.Referenced[i]))
			}
			for _, nulls := range slices.Sorted(maps.Keys(p.Actions.Nulls)) {
				query := fmt.Sprintf("SELECT 1 FROM %s s JOIN %s t ON %s JOIN %s c ON %s WHERE %[6]s >= %d AND %[6]s < %[8]d",
					stage, w.from, w.keyCondition(p.Mapping, "t.", nulls), tx.named(key.Child).from, strings.Join(refers, " AND "),
					w.operand("s.", numberColumn).SQL, s.From, s.To)
				found, err := engine.All(ctx, w.writer, w.Syntax.Limit(query, 1), 1)
				if err != nil {
					return err
				}
				if len(found) > 0 {
					return engine.Rejection(fmt.Sprintf("it is to be deleted, but rows of %s that stay refer to it, and would be changed by the cascade", key.Child.Name), false, nil)
				}
			}
		}
		return deletion.run(ctx, s)
	}}, err
}
