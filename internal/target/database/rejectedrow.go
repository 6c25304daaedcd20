package database

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
)

// blame adds to a rejection the key of its row, which engines do not tell. It
// halves the step until one row is left, keeping each half that passes; the
// run is undone afterwards in any case.
func (t *lockedTable) findRejectedRow(ctx context.Context, m *mapping.Mapping, from *plan.Actions, failed step, rejection error) error {
	if !isRejection(rejection) {
		return rejection
	}
	suspects := failed.Span
	for suspects.To-suspects.From > 1 {
		half := plan.Span{Op: suspects.Op, From: suspects.From, To: (suspects.From + suspects.To) / 2}
		switch err := t.attempt(ctx, failed, half); {
		case err == nil:
			suspects.From = half.To
		case isRejection(err):
			suspects = half
		default:
			return rejection
		}
	}
	rowErr := t.attempt(ctx, failed, suspects)
	if !isRejection(rowErr) {
		return rejection
	}
	rejected := plan.NewActions("")
	defer rejected.Close()
	var key string
	err := from.Each(ctx, suspects, func(_ int64, a plan.Action) error {
		key = keyOf(m, a.Row)
		return rejected.Add(plan.AppendAction(nil, a.Op, a.Detail, a.Row), true)
	})
	if err != nil {
		return rejection
	}
	if colliding := t.findCollidingKey(ctx, m, rejected, suspects.Op, rowErr); colliding != "" && colliding != key {
		return fmt.Errorf("%s and %s are one key by the target's collation; give its key a binary collation, or compare with --ignore-case or --trim", colliding, key)
	}
	return fmt.Errorf("%s: %w", key, rowErr)
}

// twinOf names a key in the table that the engine takes for that of a rejected insert, or returns "".
func (t *lockedTable) findCollidingKey(ctx context.Context, m *mapping.Mapping, rejected *plan.Actions, op plan.Operation, rejection error) (colliding string) {
	if !isDuplicate(rejection) || op != plan.Insert && op != plan.Reopen {
		return ""
	}
	stage, err := t.stage(ctx, m, rejected, target.RejectedStage, op, nil)
	if err != nil {
		return ""
	}
	var list, conditions []string
	for _, key := range m.Described(m.Key) {
		list = append(list, t.dialect.Output(t.operand("t.", key)))
		conditions = append(conditions, t.operand("t.", key).SQL+" = "+t.operand("s.", key).SQL)
	}
	layout := source.TypedLayout(len(m.Key))
	cells := record.New(&layout)
	row := make([]mapping.Cell, len(m.Columns))
	query := fmt.Sprintf("SELECT %s FROM %s t, %s s WHERE %s", engine.Nest(list, "", ", ", ""), t.from, stage, engine.Nest(conditions, "", " AND ", ""))
	_ = t.writer.Query(ctx, t.Syntax.Limit(query, 1), m.Described(m.Key), func(raw []byte) error {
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
