package sqlite

import (
	"context"
	"database/sql/driver"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Load says OR ABORT, to overrule a table that is declared to ignore or replace on a conflict.
func (w *writer) Load(ctx context.Context, table string, columns []*engine.Column, rows source.Produce) error {
	insert := "INSERT OR ABORT INTO " + table + " (" + strings.Join(engine.Quoted(dialect{}, columns), ", ") + ") VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	return explain(ctx, w.conn.Raw(func(conn any) error {
		statement, err := conn.(driver.Conn).Prepare(insert)
		if err != nil {
			return err
		}
		defer statement.Close() //nolint:errcheck // it has run or failed by then
		layout := source.TypedLayout(len(columns))
		cells := record.New(&layout)
		arguments := make([]driver.NamedValue, len(columns))
		// A context that can be cancelled would cost a goroutine for each row.
		uncancelled := context.WithoutCancel(ctx)
		return rows(ctx, func(row []byte) error {
			cells.Load(row)
			for i, column := range columns {
				arguments[i] = driver.NamedValue{Ordinal: i + 1}
				if text, null := cells.Cell(i); !null {
					arguments[i].Value = bind(column, text)
				}
			}
			_, err := statement.(driver.StmtExecContext).ExecContext(uncancelled, arguments)
			return err
		})
	}))
}
