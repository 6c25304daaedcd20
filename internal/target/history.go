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
func AdoptOpenEnd(ctx context.Context, m *mapping.Mapping, t *Table) (*mapping.Mapping, error) {
	count := countOpenEnds
	if t.Lake != nil {
		count = t.readOpenEnds
	}
	var usual string
	var most int64
	err := count(ctx, m, value.Later(m.Now, m.Run.AsOf).AddDate(10, 0, 0), func(end string, versions int64) {
		if versions > most || versions == most && end > usual {
			most = versions
			usual = end
		}
	})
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

// countOpenEnds counts the versions by their end, of those that have none or one from a far time on. NULL is "".
func countOpenEnds(ctx context.Context, m *mapping.Mapping, far time.Time, found func(end string, versions int64)) error {
	t := m.Target.Table
	dialect := t.Session.Dialect()
	end := engine.Operand{Column: &m.Columns[m.To].Column, SQL: dialect.Quote(m.Settings.History.To)}
	query := fmt.Sprintf("SELECT %s, COUNT(*) FROM %s WHERE %[3]s IS NULL OR %[3]s >= %s GROUP BY %[3]s",
		dialect.Output(end), t.From, end.SQL, dialect.Traits().TimeLiteral(far.Format(time.DateOnly)))
	layout := source.TypedLayout(2)
	row := record.New(&layout)
	return t.Session.Query(ctx, query, []*engine.Column{end.Column, nil}, func(raw []byte) error {
		var cells [2]mapping.Cell
		row.Load(raw)
		mapping.ReadRow(cells[:], row)
		text := ""
		if cells[0].Set {
			text = string(cells[0].Plain(end.Column))
		}
		found(text, cells[1].Number(&mapping.PlainColumn))
		return nil
	})
}

// readOpenEnds is countOpenEnds without SQL.
func (t *Table) readOpenEnds(ctx context.Context, m *mapping.Mapping, far time.Time, found func(end string, versions int64)) error {
	versions, err := t.Past.Versions(ctx, m, Selection{}, time.Time{})
	if err != nil {
		return err
	}
	defer versions.Close() //nolint:errcheck // it was only read
	counts := map[string]int64{}
	err = m.EachRow(ctx, versions, func(row *record.Record, _ int64) error {
		end, _ := row.Cell(m.To)
		if at, err := value.ParseTime(end); err != nil || !at.Before(far) {
			counts[string(end)]++
		}
		return nil
	})
	for end, count := range counts {
		found(end, count)
	}
	return err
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

// OnlyLiveAt passes on the versions that Past.LiveAt is to give, of those that are not for a delete.
func OnlyLiveAt(m *mapping.Mapping, at time.Time, emit func([]byte) error) func([]byte) error {
	cells := record.New(&m.Info.Layout)
	row := make([]mapping.Cell, len(m.Columns))
	hasPassed := func(index int) bool {
		shown := m.TimeIn(row, index)
		return !shown.IsZero() && !shown.After(at)
	}
	var unflagged []byte
	return func(raw []byte) error {
		cells.Load(raw)
		mapping.ReadRow(row, cells)
		switch {
		case m.TimeIn(row, m.From).After(at) || hasPassed(m.To) || hasPassed(m.DeletedAt):
			return nil
		case !m.HasFlagColumn() || !row[m.DeletedAt].Set:
			return emit(raw)
		}
		row[m.DeletedAt] = mapping.Null
		unflagged = m.AppendRow(unflagged[:0], row)
		return emit(unflagged)
	}
}
