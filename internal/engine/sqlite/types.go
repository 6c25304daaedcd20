package sqlite

import (
	"database/sql/driver"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// declaredKinds are tried in order against a column's declared type.
var declaredKinds = []struct {
	word string
	kind table.Kind
}{
	{"BOOL", table.Boolean}, {"INTERVAL", table.Interval}, {"INT", table.Integer},
	{"TIMESTAMPTZ", table.Instant}, {"WITH TIME ZONE", table.Instant}, {"TIMESTAMP", table.Timestamp}, {"DATETIME", table.Timestamp},
	{"DATE", table.Date}, {"TIME", table.Time}, {"UUID", table.UUID}, {"JSON", table.JSON},
	{"DEC", table.Decimal}, {"NUM", table.Decimal}, {"REAL", table.Float}, {"FLOA", table.Float}, {"DOUBLE", table.Float}, {"BLOB", table.Binary},
}

// describeColumn takes the declared type as no more than a hint: any cell may be of any kind.
func describeColumn(name, declared string) engine.Column {
	column := engine.Column{Column: source.Column{Name: name, Mixed: true, Untyped: true}, Type: strings.ToUpper(declared), Declared: declared}
	column.Storage = source.Converted
	if affinityOf(column.Type) == noAffinity {
		column.Storage = source.Plain
	} else if column.Type == taggedType {
		column.Storage = source.AsGiven
	}
	for _, candidate := range declaredKinds {
		if strings.Contains(column.Type, candidate.word) {
			column.Kind = candidate.kind
			break
		}
	}
	if column.Kind == table.Integer || column.Kind == table.Float {
		column.Size = 64
	}
	return column
}

func formatValue(dst []byte, column *engine.Column, src driver.Value) []byte {
	if !column.Mixed || column.Type == taggedType {
		return engine.AppendPlain(dst, src)
	}
	kind := kindOf(src)
	if number, ok := src.(int64); ok && column.Kind == table.Boolean && (number == 0 || number == 1) {
		return strconv.AppendBool(source.AppendMixed(dst, table.Boolean, nil), number == 1)
	}
	return appendValue(source.AppendMixed(dst, kind, nil), src)
}

func kindOf(src driver.Value) table.Kind {
	switch src.(type) {
	case int64:
		return table.Integer
	case float64:
		return table.Float
	case []byte:
		return table.Binary
	}
	return table.Text
}

func appendValue(dst []byte, src driver.Value) []byte {
	if blob, ok := src.([]byte); ok {
		return value.AppendBinary(dst, blob)
	}
	return engine.AppendPlain(dst, src)
}
