package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
)

// findRejectedRow adds to a rejection the key of the row that caused it, which engines do not report.
// If it cannot find the row, it returns the error as it is.
//
// It bisects the step, and leaves each half that passes in the table, so that a row which collides with an earlier
// one of the same step is still rejected. If row 5 of the rows 0 to 7 is bad, then 0-3 pass, 4-5 are rejected,
// 4 passes, and 5 is left. The caller must therefore not commit afterwards.
func (t *lockedTable) findRejectedRow(ctx context.Context, m *mapping.Mapping, actions *plan.Actions, failed step, rejection error) error {
	if !engine.IsRejection(rejection) {
		return rejection
	}
	row, err := t.bisect(ctx, failed)
	if err != nil {
		return rejection
	}
	rowErr := t.attempt(ctx, failed, row)
	if !engine.IsRejection(rowErr) {
		return rejection
	}
	rejected := plan.NewActions("")
	defer rejected.Close()
	var key string
	err = actions.Each(ctx, row, func(_ int64, a plan.Action) error {
		key = m.ShowKeyOf(a.Row)
		return rejected.Add(plan.AppendAction(nil, a.Op, a.Detail, a.Row), true)
	})
	if err != nil {
		return rejection
	}
	if slices.Contains(plan.Inserts, row.Op) && isDuplicate(rowErr) {
		colliding := t.findCollidingKey(ctx, m, rejected, row.Op)
		if colliding != "" && colliding != key {
			return fmt.Errorf("%s and %s are one key by the target's collation; give its key a binary collation, or compare with --ignore-case or --trim", colliding, key)
		}
	}
	return fmt.Errorf("%s: %w", key, rowErr)
}

// bisect runs a rejected step up to its first rejected row, and returns the span of that row.
func (t *lockedTable) bisect(ctx context.Context, failed step) (plan.Span, error) {
	rest := failed.Span
	for rest.To-rest.From > 1 {
		half := plan.Span{Op: rest.Op, From: rest.From, To: (rest.From + rest.To) / 2}
		err := t.attempt(ctx, failed, half)
		switch {
		case err == nil:
			rest.From = half.To
		case engine.IsRejection(err):
			rest = half
		default:
			return rest, err
		}
	}
	return rest, nil
}

// findCollidingKey names a stored key that equals that of a rejected insert by the
// table's collation, as "Ann" may equal "ann". It returns "" if it finds none.
func (t *lockedTable) findCollidingKey(ctx context.Context, m *mapping.Mapping, rejected *plan.Actions, op plan.Operation) (colliding string) {
	staged, err := t.stage(ctx, m, rejected, target.RejectedStage, op, nil)
	if err != nil {
		return ""
	}
	// It has one row, and so one part.
	part := staged.parts()[0]
	var list, conditions []string
	for _, key := range m.EngineColumns(m.Key) {
		list = append(list, t.dialect.Output(t.operand("t.", key)))
		conditions = append(conditions, t.operand("t.", key).SQL+" = "+t.operand("s.", key).SQL)
	}
	layout := source.TypedLayout(len(m.Key))
	cells := record.New(&layout)
	row := make([]mapping.Cell, len(m.Columns))
	query := fmt.Sprintf("SELECT %s FROM %s t, %s s WHERE %s", engine.Nest(list, "", ", ", ""), t.from, part.from, engine.Nest(conditions, "", " AND ", ""))
	// If the query fails, the caller reports the rejection without this detail.
	_ = part.writer.Query(ctx, t.Syntax.Limit(query, 1), m.EngineColumns(m.Key), func(raw []byte) error {
		cells.Load(raw)
		for i, index := range m.Key {
			text, isNull := cells.Cell(i)
			row[index] = mapping.Cell{Text: text, Set: !isNull}
		}
		colliding = m.ShowKey(row)
		return nil
	})
	return colliding
}
