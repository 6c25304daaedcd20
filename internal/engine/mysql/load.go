package mysql

import (
	"bytes"
	"context"
	"encoding/hex"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Load inserts many rows a statement. LOAD DATA is often switched off, and turns errors into warnings.
func (w writer) Load(ctx context.Context, table string, columns []*engine.Column, rows source.Produce) error {
	const statementSize = 1 << 20
	head := "INSERT INTO " + table + " (" + strings.Join(engine.Quoted(w.dialect, columns), ", ") + ") VALUES "
	layout := source.TypedLayout(len(columns))
	cells, statement := record.New(&layout), []byte(head)
	flush := func() (err error) {
		if len(statement) > len(head) {
			_, err = w.Write(ctx, string(statement[:len(statement)-1]))
		}
		statement = statement[:len(head)]
		return err
	}
	err := rows(ctx, func(row []byte) error {
		if len(statement)+len(row) > statementSize {
			if err := flush(); err != nil {
				return err
			}
		}
		cells.Load(row)
		statement = append(statement, '(')
		for i, column := range columns {
			text, null := cells.Cell(i)
			statement = append(appendLiteral(statement, column, text, null), ',')
		}
		statement = append(statement[:len(statement)-1], "),"...)
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// appendLiteral takes what Fit gave, which has checked the digits of whatever is not quoted.
func appendLiteral(dst []byte, column *engine.Column, text []byte, null bool) []byte {
	switch {
	case null:
		return append(dst, "NULL"...)
	case column.Kind == table.Binary:
		return append(append(append(dst, "x'"...), text[len(`\x`):]...), '\'')
	case column.Type == "bit" && column.Kind != table.Integer:
		return append(append(append(dst, "b'"...), text...), '\'')
	case column.Kind == table.Integer:
		return append(dst, text...)
	case bytes.ContainsAny(text, "'\\\x00"):
		return append(hex.AppendEncode(append(dst, "_utf8mb4 x'"...), text), '\'')
	}
	return append(append(append(dst, '\''), text...), '\'')
}
