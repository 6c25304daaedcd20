package database

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
)

// checkScope fails if a mirror already has a key that is to be inserted, in a row that --where hides.
// For a history, readClosedVersions makes that check.
func (t *lockedTable) checkScope(ctx context.Context, p *plan.Plan) error {
	if !t.IsScoped || p.IsKeyless() || p.Settings.SCD == 2 || p.Actions.Counts[plan.Insert] == 0 {
		return nil
	}
	key, err := t.findStaged(ctx, p, target.ScopedStage, plan.Insert)
	if err != nil || key == "" {
		return err
	}
	return fmt.Errorf("%s is new within --where, but has a row outside it; widen --where", key)
}

// findStaged names a key among an operation's actions that has a row in the table, or returns "".
func (t *lockedTable) findStaged(ctx context.Context, p *plan.Plan, name string, op plan.Operation) (string, error) {
	staged, err := t.stage(ctx, p.Mapping, p.Actions, name, op, nil)
	if err != nil {
		return "", err
	}
	for _, part := range staged.parts() {
		query := fmt.Sprintf("SELECT %s FROM %s s JOIN %s t ON %s", t.operand("s.", numberColumn).SQL, part.from, t.from, part.keyCondition("t."))
		found, err := engine.All(ctx, part.writer, t.Syntax.Limit(query, 1), 1)
		if err != nil {
			return "", err
		}
		if len(found) > 0 {
			return keyAt(ctx, p.Mapping, p.Actions, op, engine.Number(found[0][0]))
		}
	}
	return "", nil
}

// keyAt names the key of an action, given its number.
func keyAt(ctx context.Context, m *mapping.Mapping, actions *plan.Actions, op plan.Operation, number int64) (key string, err error) {
	err = actions.Each(ctx, plan.Span{Op: op, From: number, To: number + 1}, func(_ int64, a plan.Action) error {
		key = m.ShowKeyOf(a.Row)
		return nil
	})
	return key, err
}
