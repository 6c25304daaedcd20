package write

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// task is a step on one of the tied tables.
type task struct {
	step
	member *member
	// of has the actions that the step is of.
	of *decide.Decisions
	// rejection is why its last attempt failed.
	rejection error
}

// carryOut updates and inserts with parents first, and then deletes with children
// first, so that a child can move off a parent that goes.
func (t *Tied) carryOut(ctx context.Context, writing []*member) (*member, error) {
	var pending, deletes []task
	for _, m := range writing {
		steps, err := m.steps(ctx, m.decided)
		if err != nil {
			return m, err
		}
		for _, next := range steps {
			if next.Op != decide.Remove {
				pending = append(pending, task{step: next, member: m, of: m.decided})
				continue
			}
			if next, err = t.withoutCascades(ctx, m, next); err != nil {
				return m, err
			}
			deletes = append(deletes, task{step: next, member: m, of: m.decided})
		}
	}
	slices.Reverse(deletes)
	return t.runTasks(ctx, append(pending, deletes...), writing)
}

// runTasks tries a step that a constraint rejects again after the others. It returns the table at fault, if one is.
func (t *Tied) runTasks(ctx context.Context, pending []task, writing []*member) (*member, error) {
	knot := knot{Tied: t, used: map[attempted]bool{}}
	defer knot.close()
	for ; len(pending) > 0; pending = knot.waiting {
		knot.waiting = nil
		for _, next := range pending {
			next.rejection = next.member.attempt(ctx, next.step, next.Span)
			if isRejection(next.rejection) {
				knot.waiting = append(knot.waiting, next)
			} else if next.rejection != nil {
				return next.member, next.rejection
			}
		}
		if len(knot.waiting) == len(pending) {
			if culprit, err := knot.loosen(ctx); err != nil {
				return culprit, err
			}
		}
	}
	for _, m := range writing {
		if err := t.writer.AfterLoad(ctx, m.from, m.decided.Described(m.decided.All()), false); err != nil {
			return m, err
		}
	}
	return nil, nil
}

// withoutCascades has a delete rejected while rows of the tied tables refer to its
// rows. The engine would delete or change those, though their source still has them.
func (t *Tied) withoutCascades(ctx context.Context, m *member, deletion step) (step, error) {
	keys := slices.DeleteFunc(slices.Clone(t.keys), func(key engine.ForeignKey) bool {
		return key.Parent != m.Name || !key.Cascades || t.named(key.Child) == nil
	})
	if len(keys) == 0 {
		return deletion, nil
	}
	r := m.decided
	stage, err := m.stage(ctx, r.Layout, r.Actions, deletesStage, decide.Remove, nil)
	return step{deletion.Span, func(ctx context.Context, s decide.Span) error {
		for _, key := range keys {
			var refers []string
			for i, name := range key.Columns {
				refers = append(refers, "c."+m.dialect.Quote(name)+" = t."+m.dialect.Quote(key.Referenced[i]))
			}
			for _, nulls := range slices.Sorted(maps.Keys(r.Actions.Nulls)) {
				query := fmt.Sprintf("SELECT 1 FROM %s s JOIN %s t ON %s JOIN %s c ON %s WHERE %[6]s >= %d AND %[6]s < %[8]d",
					stage, m.from, m.match(r.Layout, "t.", nulls), t.named(key.Child).from, strings.Join(refers, " AND "),
					m.operand("s.", numberColumn).SQL, s.From, s.To)
				found, err := engine.All(ctx, m.writer, m.Syntax.Limit(query, 1), 1)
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
