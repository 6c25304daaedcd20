package target

import (
	"context"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
)

// AdoptOpenEnd returns a mapping whose new versions end as the current ones do, for a history that others have filled.
func AdoptOpenEnd(ctx context.Context, m *mapping.Mapping) (*mapping.Mapping, error) {
	usual, err := usualOpenEnd(ctx, m)
	if err != nil {
		return nil, err
	}
	var asTime string
	if parsed, err := value.ParseTime([]byte(usual)); err == nil {
		asTime = string(value.AppendTimestamp(nil, parsed))
	}
	history := m.Settings.History
	if history.OpenEnd == "" || history.OpenEnd == asTime {
		history.OpenEnd = asTime
		history.OpenCell = usual
	}
	return m.WithHistory(history), nil
}

// usualOpenEnd returns the most frequent end among the versions that have none, or one over ten years ahead. NULL is "".
func usualOpenEnd(ctx context.Context, m *mapping.Mapping) (usual string, err error) {
	t := m.Target.Table
	dialect := t.Session.Dialect()
	end := engine.Operand{Column: &m.Columns[m.To].Column, SQL: dialect.Quote(m.Settings.History.To)}
	far := dialect.Traits().TimeLiteral(value.Later(m.Now, m.Run.AsOf).AddDate(10, 0, 0).Format(time.DateOnly))
	query := fmt.Sprintf("SELECT %s, COUNT(*) FROM %s WHERE %[3]s IS NULL OR %[3]s >= %s GROUP BY %[3]s", dialect.Output(end), t.From, end.SQL, far)
	layout := source.TypedLayout(2)
	row := record.New(&layout)
	var most int64
	err = t.Session.Query(ctx, query, []*engine.Column{end.Column, nil}, func(raw []byte) error {
		var cells [2]mapping.Cell
		row.Load(raw)
		mapping.ReadRow(cells[:], row)
		count := cells[1].Number(&mapping.PlainColumn)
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

// LatestOf returns the later of the two times that a query selects, or the zero time. It serves History.Newest.
func LatestOf(ctx context.Context, session engine.Session, query string) (latest time.Time, err error) {
	times, err := engine.One(ctx, session, query, 2)
	for _, text := range times {
		at, _ := value.ParseTime([]byte(text))
		latest = value.Later(latest, at)
	}
	return latest, err
}
