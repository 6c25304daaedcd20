package oracle

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"

	goora "github.com/sijms/go-ora/v2"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// A batch is sent when it reaches either limit.
const (
	batchRows  = 2000
	batchBytes = 1 << 20
)

// placeholders make the server parse each value from text, so that the driver cannot round it or shift its
// zone.
var placeholders = map[string]string{
	"NUMBER": "TO_NUMBER(:%d)", "FLOAT": "TO_NUMBER(:%d)", typeSingle: "TO_BINARY_FLOAT(:%d)", typeDouble: "TO_BINARY_DOUBLE(:%d)",
	"DATE": "TO_DATE(:%d, 'YYYY-MM-DD HH24:MI:SS')", "TIMESTAMP": "TO_TIMESTAMP(:%d, 'YYYY-MM-DD HH24:MI:SS.FF')",
	typeZoned: "TO_TIMESTAMP_TZ(:%d, 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM')", typeLocal: "TO_TIMESTAMP_TZ(:%d, 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM')",
	typeMonths: "TO_YMINTERVAL(:%d)", typeSeconds: "TO_DSINTERVAL(:%d)",
}

func placeholder(column *engine.Column, number int) string {
	if format, converts := placeholders[column.Type]; converts {
		return fmt.Sprintf(format, number)
	}
	return fmt.Sprint(":", number)
}

// loader inserts rows by array binds. It keeps a batch as rows, so that the arrays
// cannot differ in length: the driver would cut them to the shortest.
type loader struct {
	*writer
	head    string
	columns []*engine.Column
	// batch has "" for NULL, which is what that means to Oracle.
	batch [][]string
	bytes int
}

func (w *writer) Load(ctx context.Context, into string, columns []*engine.Column, rows source.Produce) error {
	w.recordIdentity(into, columns)
	l := &loader{writer: w}
	order := bindOrder(columns)
	for _, i := range order {
		l.columns = append(l.columns, columns[i])
	}
	l.head = "INSERT INTO " + into + " (" + strings.Join(engine.Quoted(w.dialect, l.columns), ", ") + ") VALUES ("
	layout := source.TypedLayout(len(columns))
	cells := record.New(&layout)
	err := rows(ctx, func(raw []byte) error {
		cells.Load(raw)
		row := make([]string, len(columns))
		alone := false
		for i, column := range l.columns {
			text, _ := cells.Cell(order[i])
			row[i] = string(text)
			alone = alone || needsLocator(column, row[i])
		}
		if alone || len(l.batch) >= batchRows || l.bytes >= batchBytes {
			if err := l.flush(ctx); err != nil {
				return err
			}
		}
		if alone {
			return l.insertAlone(ctx, row)
		}
		l.batch = append(l.batch, row)
		l.bytes = l.bytes + len(raw) + 16*len(row)
		return nil
	})
	if err != nil {
		return err
	}
	return l.flush(ctx)
}

// bindOrder puts LOBs and LONGs last, because Oracle refuses long text that is bound after one (ORA-24816).
func bindOrder(columns []*engine.Column) []int {
	var first, last []int
	for i, column := range columns {
		if strings.HasSuffix(column.Type, "LOB") || strings.HasPrefix(column.Type, "LONG") {
			last = append(last, i)
		} else {
			first = append(first, i)
		}
	}
	return append(first, last...)
}

// needsLocator reports whether a value cannot be in an array. The driver types a
// whole array by its last value, and a long one has another type than a short one.
func needsLocator(column *engine.Column, text string) bool {
	if strings.HasSuffix(column.Type, "LOB") {
		return len(text) > longestRaw || column.Type == "BLOB" && text == `\x`
	}
	if column.Kind == table.Binary {
		return len(text) > len(`\x`)+2*longestRaw
	}
	return len(text) > longestVarchar
}

func (l *loader) flush(ctx context.Context) error {
	if len(l.batch) == 0 {
		return nil
	}
	var values []string
	var arrays []any
	for i, column := range l.columns {
		values = append(values, placeholder(column, i+1))
		switch {
		case column.Kind == table.Binary:
			arrays = append(arrays, arrayOf(l.batch, i, unhex))
		case isNational(column):
			arrays = append(arrays, arrayOf(l.batch, i, func(text string) goora.NVarChar { return goora.NVarChar(text) }))
		default:
			arrays = append(arrays, arrayOf(l.batch, i, func(text string) string { return text }))
		}
	}
	sent := int64(len(l.batch))
	l.batch = l.batch[:0]
	l.bytes = 0
	return l.insert(ctx, values, arrays, sent)
}

func arrayOf[T any](rows [][]string, column int, convert func(string) T) []T {
	array := make([]T, len(rows))
	for i, row := range rows {
		array[i] = convert(row[column])
	}
	return array
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.TrimPrefix(text, `\x`)) // a Binary cell is always valid hex
	return data
}

func (l *loader) insertAlone(ctx context.Context, row []string) error {
	var values []string
	var arguments []any
	for i, column := range l.columns {
		var argument any = row[i]
		switch {
		case row[i] == "":
			values = append(values, "NULL")
			continue
		case column.Type == "BLOB" && row[i] == `\x`:
			values = append(values, "EMPTY_BLOB()")
			continue
		case column.Type == "BLOB":
			argument = goora.Blob{Data: unhex(row[i])}
		case column.Type == "CLOB":
			argument = goora.Clob{String: row[i], Valid: true}
		case column.Type == "NCLOB":
			argument = goora.NClob{String: row[i], Valid: true}
		case column.Kind == table.Binary:
			argument = unhex(row[i])
		case isNational(column):
			argument = goora.NVarChar(row[i])
		}
		arguments = append(arguments, argument)
		values = append(values, placeholder(column, len(arguments)))
	}
	return l.insert(ctx, values, arguments, 1)
}

func (l *loader) insert(ctx context.Context, values []string, arguments []any, sent int64) error {
	inserted, err := l.run(ctx, l.head+strings.Join(values, ", ")+")", arguments...)
	if err == nil && inserted != sent {
		err = fmt.Errorf("the server inserted %d of %d rows, so nothing was written; check the table's triggers", inserted, sent)
	}
	return err
}
