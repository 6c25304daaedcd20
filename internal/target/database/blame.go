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
func (d *lockedTable) blame(ctx context.Context, l *mapping.Mapping, from *plan.Actions, failed step, rejection error) error {
	if !isRejection(rejection) {
		return rejection
	}
	suspects := failed.Span
	for suspects.To-suspects.From > 1 {
		half := plan.Span{Op: suspects.Op, From: suspects.From, To: (suspects.From + suspects.To) / 2}
		switch err := d.attempt(ctx, failed, half); {
		case err == nil:
			suspects.From = half.To
		case isRejection(err):
			suspects = half
		default:
			return rejection
		}
	}
	own := d.attempt(ctx, failed, suspects)
	if !isRejection(own) {
		return rejection
	}
	culprit := plan.NewActions("")
	defer culprit.Close()
	var key string
	err := from.Each(ctx, suspects, func(_ int64, a plan.Action) error {
		key = keyOf(l, a.Row)
		return culprit.Add(plan.AppendAction(nil, a.Op, a.Detail, a.Row), true)
	})
	if err != nil {
		return rejection
	}
	if twin := d.twinOf(ctx, l, culprit, suspects.Op, own); twin != "" && twin != key {
		return fmt.Errorf("%s and %s are one key by the target's collation; give its key a binary collation, or compare with --ignore-case or --trim", twin, key)
	}
	return fmt.Errorf("%s: %w", key, own)
}

// twinOf names a key in the table that the engine takes for that of a rejected insert, or returns "".
func (d *lockedTable) twinOf(ctx context.Context, l *mapping.Mapping, culprit *plan.Actions, op plan.Operation, rejection error) (twin string) {
	if !isRepeat(rejection) || op != plan.Insert && op != plan.Reopen {
		return ""
	}
	stage, err := d.stage(ctx, l, culprit, target.CulpritStage, op, nil)
	if err != nil {
		return ""
	}
	var list, conditions []string
	for _, key := range l.Described(l.Key) {
		list = append(list, d.dialect.Output(d.operand("t.", key)))
		conditions = append(conditions, d.operand("t.", key).SQL+" = "+d.operand("s.", key).SQL)
	}
	spelling := source.TypedLayout(len(l.Key))
	cells := record.New(&spelling)
	row := make([]mapping.Cell, len(l.Columns))
	query := fmt.Sprintf("SELECT %s FROM %s t, %s s WHERE %s", engine.Nest(list, "", ", ", ""), d.from, stage, engine.Nest(conditions, "", " AND ", ""))
	_ = d.writer.Query(ctx, d.Syntax.Limit(query, 1), l.Described(l.Key), func(raw []byte) error {
		cells.Load(raw)
		for i, place := range l.Key {
			text, isNull := cells.Cell(i)
			row[place] = mapping.Cell{Text: text, Set: !isNull}
		}
		twin = l.ShowKey(row)
		return nil
	})
	return twin
}
