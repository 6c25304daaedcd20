package write

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
)

// checkScope fails if a mirror already has a key that is to be inserted, in a row that --where hides.
// A history finds such a key when it reads the key's past.
func (d *database) checkScope(ctx context.Context, r *decide.Decisions) error {
	if !d.IsScoped || r.Settings.SCD == 2 || r.Actions.Counts[decide.Insert] == 0 {
		return nil
	}
	key, err := d.findStaged(ctx, r, scopedStage, decide.Insert)
	if err != nil || key == "" {
		return err
	}
	return fmt.Errorf("%s is new within --where, but has a row outside it; widen --where", key)
}

// findStaged names a key among an operation's actions that has a row in the table, or returns "".
func (d *database) findStaged(ctx context.Context, r *decide.Decisions, name string, op decide.Operation) (string, error) {
	stage, err := d.stage(ctx, r.Layout, r.Actions, name, op, nil)
	if err != nil {
		return "", err
	}
	for _, nulls := range slices.Sorted(maps.Keys(r.Actions.Nulls)) {
		query := fmt.Sprintf("SELECT %s FROM %s s JOIN %s t ON %s", d.operand("s.", numberColumn).SQL, stage, d.from, d.match(r.Layout, "t.", nulls))
		found, err := engine.All(ctx, d.writer, d.Syntax.Limit(query, 1), 1)
		if err != nil {
			return "", err
		}
		if len(found) > 0 {
			return keyAt(ctx, r.Layout, r.Actions, op, engine.Number(found[0][0]))
		}
	}
	return "", nil
}

// keyAt names the key of an action, given its number.
func keyAt(ctx context.Context, l *layout.Layout, from *decide.Actions, op decide.Operation, number int64) (key string, err error) {
	err = from.Each(ctx, decide.Span{Op: op, From: number, To: number + 1}, func(_ int64, a decide.Action) error {
		key = keyOf(l, a.Row)
		return nil
	})
	return key, err
}

// keyOf names the key of an action's row.
func keyOf(l *layout.Layout, raw []byte) string {
	cells := record.New(&l.Info.Layout)
	cells.Load(raw)
	row := make([]layout.Cell, len(l.Columns))
	layout.ReadRow(row, cells)
	return l.ShowKey(row)
}
