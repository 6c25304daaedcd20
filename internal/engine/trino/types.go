package trino

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const (
	typeZonedTime = "time with time zone"
	typeInstant   = "timestamp with time zone"
	// unbounded is the length of a varchar that declares none.
	unbounded = math.MaxInt32
)

// knownTypes leaves out arrays, maps and rows, which are read as JSON.
var knownTypes = map[string]source.Column{
	"varchar": {}, "char": {}, "ipaddress": {}, "unknown": {}, "boolean": {Kind: table.Boolean},
	"tinyint": {Kind: table.Integer, Size: 8}, "smallint": {Kind: table.Integer, Size: 16},
	"integer": {Kind: table.Integer, Size: 32}, "bigint": {Kind: table.Integer, Size: 64},
	"decimal": {Kind: table.Decimal}, "real": {Kind: table.Float, Size: 32}, "double": {Kind: table.Float, Size: 64},
	"date": {Kind: table.Date}, "time": {Kind: table.Time}, typeZonedTime: {Kind: table.Time},
	"timestamp": {Kind: table.Timestamp}, typeInstant: {Kind: table.Instant},
	"interval year to month": {Kind: table.Interval}, "interval day to second": {Kind: table.Interval},
	"uuid": {Kind: table.UUID}, "json": {Kind: table.JSON}, "varbinary": {Kind: table.Binary},
}

func isNested(column *engine.Column) bool { return strings.Contains(column.Type, "(") }

// describeColumn takes a type's name and its parameters, which a nested type has in its name.
func describeColumn(name, typeName string, precision, scale int) engine.Column {
	column := engine.Column{Column: knownTypes[typeName], Type: typeName, Declared: typeName}
	column.Name = strings.ToLower(name)
	base, zone, _ := strings.Cut(typeName, " ")
	switch {
	case isNested(&column):
		column.Kind = table.JSON
	case base == "decimal":
		column.Size = precision
		column.Scale = scale
		column.Declared = fmt.Sprintf("decimal(%d,%d)", precision, scale)
	case (base == "varchar" || base == "char") && precision != unbounded:
		column.Size = precision
		column.Declared = fmt.Sprintf("%s(%d)", base, precision)
	case base == "time" || base == "timestamp":
		column.Scale = precision
		column.Declared = strings.TrimSpace(fmt.Sprintf("%s(%d) %s", base, precision, zone))
	}
	return column
}

// appendFormatted converts a column's Output to the format of its kind.
func appendFormatted(dst []byte, column *engine.Column, text []byte) []byte {
	if column == nil {
		return append(dst, text...)
	}
	switch column.Kind {
	case table.Float:
		number, _ := strconv.ParseFloat(string(text), 64)
		return value.AppendFloat(dst, number, column.Size)
	case table.Date, table.Timestamp, table.Instant:
		return engine.AppendISOTime(dst, bytes.TrimPrefix(text, []byte("+")), column.Kind)
	case table.Time:
		clock := len(text)
		if column.Type == typeZonedTime {
			clock -= len("+00:00")
		}
		return append(engine.AppendISOTime(dst, text[:clock], column.Kind), text[clock:]...)
	case table.Interval:
		return appendInterval(dst, text)
	}
	return append(dst, text...)
}

// appendInterval takes years and months as in -1-2, or days and a time as in -3 04:05:06.700.
func appendInterval(dst, text []byte) []byte {
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	var parts []int64
	for digits := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		parts = append(parts, sign*engine.Number(string(digits)))
	}
	if len(parts) == 2 {
		return value.AppendInterval(dst, 12*parts[0]+parts[1], 0, 0)
	}
	return value.AppendInterval(dst, 0, parts[0], (((parts[1]*60+parts[2])*60+parts[3])*1000+parts[4])*1e6)
}
