package write

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// blame adds to a rejection the key of its row, which engines do not tell. It
// halves the step until one row is left, keeping each half that passes; the
// run is undone afterwards in any case.
func (d *database) blame(ctx context.Context, l *layout.Layout, from *decide.Actions, failed step, rejection error) error {
	if !isRejection(rejection) {
		return rejection
	}
	suspects := failed.Span
	for suspects.To-suspects.From > 1 {
		half := decide.Span{Op: suspects.Op, From: suspects.From, To: (suspects.From + suspects.To) / 2}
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
	culprit := decide.NewActions("")
	defer culprit.Close()
	var key string
	err := from.Each(ctx, suspects, func(_ int64, a decide.Action) error {
		key = keyOf(l, a.Row)
		return culprit.Add(decide.AppendAction(nil, a.Op, a.Detail, a.Row), true)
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
func (d *database) twinOf(ctx context.Context, l *layout.Layout, culprit *decide.Actions, op decide.Operation, rejection error) (twin string) {
	if !isRepeat(rejection) || op != decide.Insert && op != decide.Reopen {
		return ""
	}
	stage, err := d.stage(ctx, l, culprit, culpritStage, op, nil)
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
	row := make([]layout.Cell, len(l.Columns))
	query := fmt.Sprintf("SELECT %s FROM %s t, %s s WHERE %s", engine.Nest(list, "", ", ", ""), d.from, stage, engine.Nest(conditions, "", " AND ", ""))
	_ = d.writer.Query(ctx, d.Syntax.Limit(query, 1), l.Described(l.Key), func(raw []byte) error {
		cells.Load(raw)
		for i, place := range l.Key {
			text, isNull := cells.Cell(i)
			row[place] = layout.Cell{Text: text, Set: !isNull}
		}
		twin = l.ShowKey(row)
		return nil
	})
	return twin
}
