package mysql

import (
	"database/sql/driver"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "year": 16, "mediumint": 24, "int": 32, "bigint": 64}

var timeKinds = map[string]table.Kind{"date": table.Date, "time": table.Time, "datetime": table.Timestamp, "timestamp": table.Instant}

// mostFixedDecimals is the greatest D of a DOUBLE(M,D). A greater scale stands for none.
const mostFixedDecimals = 30

func describeColumn(name, typeName string, unsigned bool, size, scale int) engine.Column {
	column := engine.Column{Column: source.Column{Name: name, Unsigned: unsigned}, Type: typeName}
	kind, isTime := timeKinds[typeName]
	switch {
	case integerBits[typeName] > 0:
		column.Kind = table.Integer
		column.Size = integerBits[typeName]
	case isTime:
		column.Kind = kind
		column.Scale = min(scale, 6)
	case typeName == "decimal":
		column.Kind = table.Decimal
		column.Size = size
		column.Scale = scale
	case typeName == "float":
		column.Kind = table.Float
		column.Size = 32
	case typeName == "double":
		column.Kind = table.Float
		column.Size = 64
		column.Rounds = scale > 0 && scale <= mostFixedDecimals
	case typeName == "bit" && size > 1:
		// As a string of digits it compares with PostgreSQL's bit(n).
		column.Size = size
		column.AltKinds = []table.Kind{table.Integer}
	case typeName == "bit" && size == 1:
		column.Kind = table.Boolean
	case typeName == "bit":
		column.Kind = table.Integer
		column.Size = 64
		column.Unsigned = true
	case typeName == "json":
		column.Kind = table.JSON
	case typeName == "uuid":
		column.Kind = table.UUID
		column.AltKinds = []table.Kind{table.Text}
	case typeName == "char" || typeName == "varchar":
		column.Size = size
	case strings.HasSuffix(typeName, "text") || strings.HasPrefix(typeName, "inet") || typeName == "enum" || typeName == "set" || typeName == "null":
	default:
		// Besides binary strings these are geometries and vectors, as the server stores them.
		column.Kind = table.Binary
	}
	return column
}

func formatValue(dst []byte, column *engine.Column, src driver.Value) []byte {
	text, _ := src.([]byte)
	switch column.Kind {
	case table.Float:
		if number, ok := src.(float64); ok {
			return value.AppendFloat(dst, number, column.Size)
		}
	case table.Boolean:
		start := len(dst)
		dst = engine.AppendPlain(dst, src)
		return strconv.AppendBool(dst[:start], string(dst[start:]) != "0")
	case table.Binary:
		return value.AppendBinary(dst, text)
	case table.Date, table.Time, table.Timestamp, table.Instant:
		return engine.AppendISOTime(dst, text, column.Kind)
	}
	return engine.AppendPlain(dst, src)
}
