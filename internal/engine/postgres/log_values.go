package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// formatters returns, for each column, a function from the type's text form, which the log has,
// to the text that Session.Query returns. It is nil where the two are the same.
func (l *changeLog) formatters(ctx context.Context) ([]func(dst, text []byte) []byte, error) {
	formatters := make([]func(dst, text []byte) []byte, len(l.table.Columns))
	for i := range formatters {
		switch column := &l.table.Columns[i]; {
		case column.Kind == table.Boolean:
			formatters[i] = func(dst, text []byte) []byte {
				return strconv.AppendBool(dst, string(text) == "t" || string(text) == "1")
			}
		case column.Type == "bpchar":
			formatters[i] = func(dst, text []byte) []byte { return append(dst, bytes.TrimRight(text, " ")...) }
		case column.Type == "money":
			scale, err := engine.One(ctx, l.session, "SELECT scale(0::money::numeric)", 1)
			if err != nil {
				return nil, err
			}
			formatters[i] = moneyFormatter(int(engine.Number(scale[0])))
		default:
			formatters[i] = formatterFor(column)
		}
	}
	return formatters, nil
}

// moneyFormatter uses only the digits and the sign of an amount, so that it works in any locale.
func moneyFormatter(scale int) func(dst, text []byte) []byte {
	var digits []byte
	return func(dst, text []byte) []byte {
		digits = digits[:0]
		if bytes.ContainsAny(text, "-(−") {
			digits = append(digits, '-')
		}
		for _, b := range text {
			if '0' <= b && b <= '9' {
				digits = append(digits, b)
			}
		}
		return value.AppendScaled(dst, digits, scale)
	}
}

// formula computes a generated column, which the log leaves out, by a query on the row's other cells.
type formula struct {
	session   *session
	statement string
	column    int
	inputs    []int
	arguments [][]byte
}

func (l *changeLog) formulas(ctx context.Context) (map[int]*formula, error) {
	columns := l.table.Columns
	s := l.session
	if !slices.ContainsFunc(columns, func(column engine.Column) bool { return column.Generated }) {
		return nil, nil
	}
	// Before version 15, pg_depend records the inputs for the column. Since then it records them for its default.
	rows, err := engine.All(ctx, s, `SELECT g.attname, pg_get_expr(adbin, adrelid), i.attname, nullif(i.attcollation, 0)::regcollation
		FROM pg_attribute g JOIN pg_attrdef d ON adrelid = g.attrelid AND adnum = g.attnum
		LEFT JOIN pg_attribute i ON i.attrelid = g.attrelid AND i.attnum > 0 AND i.attnum <> g.attnum AND i.attnum IN (
			SELECT refobjsubid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = g.attrelid
				AND (classid, objid, objsubid) IN (('pg_attrdef'::regclass, d.oid, 0), ('pg_class'::regclass, g.attrelid, g.attnum)))
		WHERE g.attrelid = `+l.oid()+` AND g.attgenerated <> '' ORDER BY g.attnum`, 4)
	if err != nil {
		return nil, err
	}
	indexOf := func(name string) int {
		return slices.IndexFunc(columns, func(column engine.Column) bool { return column.Name == name })
	}
	formulas := map[int]*formula{}
	for len(rows) > 0 {
		name := rows[0][0]
		expression := rows[0][1]
		f := &formula{session: s, statement: fmt.Sprint("formula", len(formulas)), column: indexOf(name)}
		var list []string
		for ; len(rows) > 0 && rows[0][0] == name; rows = rows[1:] {
			input := indexOf(rows[0][2])
			collation := rows[0][3]
			if input >= 0 {
				f.inputs = append(f.inputs, input)
				if collation != "" {
					collation = " COLLATE " + collation
				}
				list = append(list, fmt.Sprintf("$%d::%s%s AS %s", len(f.inputs), columns[input].Declared, collation, s.dialect.Quote(columns[input].Name)))
			}
		}
		query := fmt.Sprintf("SELECT (%s)::%s FROM (SELECT %s) inputs", expression, columns[f.column].Declared, strings.Join(list, ", "))
		if _, err := s.conn.Prepare(ctx, f.statement, query, nil); err != nil {
			return nil, s.explain(ctx, err)
		}
		formulas[f.column] = f
	}
	return formulas, nil
}

// evaluate fills in the column. If all its inputs are unsent they are unchanged, and it stays unsent too.
// If only some are, it cannot be computed, and known is false.
func (f *formula) evaluate(ctx context.Context, cells []cell) (known bool, err error) {
	f.arguments = f.arguments[:0]
	for _, input := range f.inputs {
		if cells[input].state != cellUnsent {
			f.arguments = append(f.arguments, cells[input].text)
		}
	}
	if len(f.arguments) < len(f.inputs) {
		return len(f.arguments) == 0, nil
	}
	result := f.session.conn.ExecPrepared(ctx, f.statement, f.arguments, nil, nil).Read()
	if result.Err != nil {
		return false, f.session.explain(ctx, result.Err)
	}
	cells[f.column] = cell{cellText, result.Rows[0][0]}
	if result.Rows[0][0] == nil {
		cells[f.column].state = cellNull
	}
	return true, nil
}
