package sqlserver

import (
	"database/sql/driver"
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// types has what a type's name alone determines. Sizes in parentheses are added by describe.
var types = map[string]source.Column{
	"bit": {Kind: table.Boolean}, "tinyint": {Kind: table.Integer, Size: 8, Unsigned: true},
	"smallint": {Kind: table.Integer, Size: 16}, "int": {Kind: table.Integer, Size: 32}, "bigint": {Kind: table.Integer, Size: 64},
	"decimal": {Kind: table.Decimal}, "numeric": {Kind: table.Decimal},
	"money": {Kind: table.Decimal, Size: 19, Scale: 4}, "smallmoney": {Kind: table.Decimal, Size: 10, Scale: 4},
	"real": {Kind: table.Float, Size: 32}, "float": {Kind: table.Float, Size: 64},
	"date": {Kind: table.Date}, "time": {Kind: table.Time}, "datetimeoffset": {Kind: table.Instant},
	"smalldatetime": {Kind: table.Timestamp}, "datetime": {Kind: table.Timestamp, Scale: 3}, "datetime2": {Kind: table.Timestamp},
	"char": {}, "varchar": {}, "text": {}, "nchar": {}, "nvarchar": {}, "ntext": {}, "xml": {}, "uniqueidentifier": {Kind: table.UUID},
	"binary": {Kind: table.Binary}, "varbinary": {Kind: table.Binary}, "image": {Kind: table.Binary}, "timestamp": {Kind: table.Binary},
	"hierarchyid": {}, "geometry": {Kind: table.Binary}, "geography": {Kind: table.Binary},
}

// splitType takes a declaration apart. The size max is 0.
func splitType(declared string) (name string, size, scale int) {
	name, numbers, _ := strings.Cut(strings.TrimSuffix(declared, ")"), "(")
	first, second, _ := strings.Cut(numbers, ",")
	return name, int(engine.Number(first)), int(engine.Number(second))
}

func describe(name, declared string) engine.Column {
	typeName, size, scale := splitType(declared)
	known, found := types[typeName]
	if !found {
		return engine.UnreadableColumn(name, declared)
	}
	column := engine.Column{Column: known, Type: typeName, Declared: declared}
	column.Name = name
	switch typeName {
	case "decimal", "numeric", "char", "varchar", "nchar", "nvarchar":
		column.Size = size
		column.Scale = scale
	case "time", "datetime2", "datetimeoffset":
		column.Scale = size
	case "datetime":
		column.Step = 10 * time.Millisecond
	case "smalldatetime":
		column.Step = time.Minute
	case "timestamp":
		// This is rowversion. A copy of it is plain bytes.
		column.Declared = "binary(8)"
		column.Generated = true
		column.WriteStamp = true
	case "uniqueidentifier":
		column.AltKinds = []table.Kind{table.Text}
	}
	return column
}

// isUnicode reports whether a column stores raw UTF-16 code units, which may include half of a surrogate pair.
func isUnicode(c *engine.Column) bool {
	return c.Type == "nvarchar" || c.Type == "nchar" || c.Type == "ntext"
}

func formatValue(dst []byte, column *engine.Column, src driver.Value) []byte {
	switch src := src.(type) {
	case time.Time:
		return formatTime(dst, column.Kind, src)
	case float64:
		return value.AppendFloat(dst, src, column.Size)
	case int64:
		if column.Kind == table.Boolean {
			return strconv.AppendBool(dst, src != 0)
		}
	case []byte:
		if column.Kind == table.Binary {
			return value.AppendBinary(dst, src)
		}
		if isUnicode(column) {
			return engine.AppendUTF16(dst, src, binary.LittleEndian)
		}
	}
	return engine.AppendPlain(dst, src)
}

func formatTime(dst []byte, kind table.Kind, moment time.Time) []byte {
	switch kind {
	case table.Date:
		return value.AppendDate(dst, moment)
	case table.Time:
		year, month, day := moment.Date()
		return value.AppendTime(dst, moment.Sub(time.Date(year, month, day, 0, 0, 0, 0, moment.Location())))
	case table.Instant:
		return value.AppendInstant(dst, moment)
	}
	return value.AppendTimestamp(dst, moment)
}
