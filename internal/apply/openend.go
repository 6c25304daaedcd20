package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
)

// adoptOpenEnd has new versions end as the current ones do, in a history that others have filled.
func adoptOpenEnd(ctx context.Context, l *layout.Layout) error {
	if l.Settings.SCD != 2 {
		return nil
	}
	history := &l.Settings.History
	if l.Found.Exists && (l.Stored == nil || l.Stored.Upgraded || l.Reset) {
		usual, err := usualOpenEnd(ctx, l)
		if err != nil {
			return l.Info.ErrorAt(0, err)
		}
		var asTime string
		if parsed, err := value.ParseTime([]byte(usual)); err == nil {
			asTime = string(value.AppendTimestamp(nil, parsed))
		}
		if history.OpenEnd == "" || history.OpenEnd == asTime {
			history.OpenEnd = asTime
			history.OpenCell = usual
		}
	}
	if l.Columns[l.To].NotNull && !l.OpenEndCell().Set {
		return l.Info.ErrorAt(0, fmt.Errorf("its column %q cannot be NULL; say what stands there in a current version, as in --open-end 9999-12-31", history.To))
	}
	return nil
}

// usualOpenEnd returns the most frequent end among the versions that have none, or one over ten years ahead. NULL is "".
func usualOpenEnd(ctx context.Context, l *layout.Layout) (usual string, err error) {
	t := l.Found.Table
	dialect := t.Session.Dialect()
	end := engine.Operand{Column: &l.Columns[l.To].Column, SQL: dialect.Quote(l.Settings.History.To)}
	far := dialect.Traits().TimeLiteral(layout.Later(l.Now, l.AsOf).AddDate(10, 0, 0).Format(time.DateOnly))
	query := fmt.Sprintf("SELECT %s, COUNT(*) FROM %s WHERE %[3]s IS NULL OR %[3]s >= %s GROUP BY %[3]s", dialect.Output(end), t.From, end.SQL, far)
	spelling := source.TypedLayout(2)
	row := record.New(&spelling)
	var most int64
	err = t.Session.Query(ctx, query, []*engine.Column{end.Column, nil}, func(raw []byte) error {
		var cells [2]layout.Cell
		row.Load(raw)
		layout.ReadRow(cells[:], row)
		count := cells[1].Number(&layout.PlainColumn)
		text := ""
		if cells[0].Set {
			text = string(cells[0].Plain(end.Column))
		}
		if count > most || count == most && text > usual {
			most = count
			usual = text
		}
		return nil
	})
	return usual, err
}
