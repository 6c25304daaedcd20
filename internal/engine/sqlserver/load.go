package sqlserver

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Load bulk-copies the rows into a temporary table of Unicode text, and inserts them from there. A direct bulk
// copy would put UTF-8 into a varchar whatever its code page, renumber an identity column, and skip constraints
// and triggers.
func (w *writer) Load(ctx context.Context, into string, columns []*engine.Column, rows source.Produce) error {
	w.loads++
	bulk := fmt.Sprint("#rowdrift_load_", w.loads)
	var names, definitions, values []string
	for i, column := range columns {
		name := fmt.Sprint("c", i+1)
		names = append(names, name)
		definitions = append(definitions, name+" "+transferType(column))
		values = append(values, converted(name, column))
	}
	if err := w.Exec(ctx, w.CreateTableSQL(bulk, definitions)); err != nil {
		return err
	}
	sent, err := w.copyIn(ctx, mssql.CopyIn(bulk, mssql.BulkOptions{KeepNulls: true, Tablock: true}, names...), columns, rows)
	if err != nil || sent == 0 {
		return err
	}
	for i, column := range columns {
		if err := w.checkConversion(ctx, bulk, names[i], column); err != nil {
			return err
		}
	}
	var before, after string
	if !strings.HasPrefix(into, "#") && slices.ContainsFunc(columns, func(c *engine.Column) bool { return c.AutoIncrement }) {
		before = "SET IDENTITY_INSERT " + into + " ON"
		after = "SET IDENTITY_INSERT " + into + " OFF"
	}
	if err := engine.ExecAll(ctx, w, before); err != nil {
		return err
	}
	inserted, err := w.ExecCount(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", into, strings.Join(engine.Quoted(w.dialect, columns), ", "), strings.Join(values, ", "), bulk))
	if err == nil && inserted != sent {
		err = fmt.Errorf("the server inserted %d of %d rows, so nothing was written; check the table's triggers, and its indexes for IGNORE_DUP_KEY", inserted, sent)
	}
	return cmp.Or(err, engine.ExecAll(ctx, w, after))
}

// transferType is the column's type in that temporary table.
func transferType(column *engine.Column) string {
	switch column.Kind {
	case table.Float:
		return "float"
	case table.Binary:
		return "varbinary(max)"
	case table.Text:
		return "nvarchar(max) COLLATE DATABASE_DEFAULT"
	}
	return "nvarchar(64)"
}

// converted is the SQL that converts a transferred value for its column. It never casts to a type with a
// length, which would silently truncate.
func converted(name string, column *engine.Column) string {
	switch {
	case column.Type == "char" || column.Type == "varchar" || column.Type == "text":
		return cast(name+" COLLATE "+cmp.Or(column.Collation, "DATABASE_DEFAULT"), "varchar(max)")
	case column.Type == "hierarchyid" || column.Type == "geometry" || column.Type == "geography":
	case column.Kind == table.Binary || column.Kind == table.Text && column.Type != "xml" && column.Type != "uniqueidentifier":
		return name
	}
	return cast(name, column.Declared)
}

// checkConversion rejects text that a code page or the xml type would change.
func (w *writer) checkConversion(ctx context.Context, bulk, name string, column *engine.Column) error {
	stored := converted(name, column)
	if column.Kind != table.Text || stored == name {
		return nil
	}
	changed, err := engine.All(ctx, w, "SELECT TOP 1 1 FROM "+bulk+" WHERE "+hashOf(name)+" <> "+hashOf(cast(stored, "nvarchar(max)")), 1)
	if err == nil && len(changed) > 0 {
		err = engine.Rejection(fmt.Sprintf("column %q, as %s, would store other characters than it is given", column.Name, strings.TrimSpace(column.Declared+" "+column.Collation)), false, nil)
	}
	return err
}

func (w *writer) copyIn(ctx context.Context, statement string, columns []*engine.Column, rows source.Produce) (sent int64, err error) {
	copying, err := w.Conn.PrepareContext(ctx, statement)
	if err != nil {
		return 0, w.Failure(ctx, err)
	}
	defer copying.Close() //nolint:errcheck // the driver does nothing there
	layout := source.TypedLayout(len(columns))
	cells := record.New(&layout)
	arguments := make([]any, len(columns))
	err = rows(ctx, func(row []byte) error {
		cells.Load(row)
		for i, column := range columns {
			arguments[i] = nil
			if text, null := cells.Cell(i); !null {
				arguments[i] = argument(column, text)
			}
		}
		sent++
		_, err := copying.ExecContext(ctx, arguments...)
		return w.Failure(ctx, err)
	})
	// A call without values ends the copy. Until then the connection takes no statement.
	_, endErr := copying.ExecContext(ctx)
	return sent, cmp.Or(err, w.Failure(ctx, endErr))
}

// argument takes a value that Fit has passed.
func argument(column *engine.Column, text []byte) any {
	switch column.Kind {
	case table.Float:
		number, _ := strconv.ParseFloat(string(text), column.Size)
		return number
	case table.Binary:
		// To the driver a nil slice is NULL.
		data, _ := hex.AppendDecode([]byte{}, text[len(`\x`):])
		return data
	}
	return string(text)
}
