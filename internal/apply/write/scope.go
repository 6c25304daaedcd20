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
	stage, err := d.stage(ctx, r.Layout, r.Actions, scopedStage, decide.Insert, nil)
	if err != nil {
		return err
	}
	for _, nulls := range slices.Sorted(maps.Keys(r.Actions.Nulls)) {
		query := fmt.Sprintf("SELECT %s FROM %s s JOIN %s t ON %s", d.operand("s.", numberColumn).SQL, stage, d.from, d.match(r.Layout, "t.", nulls))
		found, err := engine.All(ctx, d.writer, d.Syntax.Limit(query, 1), 1)
		if err != nil {
			return err
		}
		if len(found) > 0 {
			return outOfScope(ctx, r, engine.Number(found[0][0]))
		}
	}
	return nil
}

// outOfScope returns the error for an insert, given its number.
func outOfScope(ctx context.Context, r *decide.Decisions, number int64) error {
	return r.Actions.Each(ctx, decide.Span{Op: decide.Insert, From: number, To: number + 1}, func(_ int64, a decide.Action) error {
		return fmt.Errorf("%s is new within --where, but has a row outside it; widen --where", keyOf(r.Layout, a.Row))
	})
}

// keyOf names the key of an action's row.
func keyOf(l *layout.Layout, raw []byte) string {
	cells := record.New(&l.Info.Layout)
	cells.Load(raw)
	row := make([]layout.Cell, len(l.Columns))
	layout.ReadRow(row, cells)
	return l.ShowKey(row)
}
