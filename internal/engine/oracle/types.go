package oracle

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// The types whose names are long, without their sizes.
const (
	typeZoned      = "TIMESTAMP WITH TIME ZONE"
	typeLocal      = "TIMESTAMP WITH LOCAL TIME ZONE"
	typeMonths     = "INTERVAL YEAR TO MONTH"
	typeSeconds    = "INTERVAL DAY TO SECOND"
	typeSingle     = "BINARY_FLOAT"
	typeDouble     = "BINARY_DOUBLE"
	mostDigits     = 38
	longestVarchar = 4000
	// longestConverted characters fit in a VARCHAR2 or an NVARCHAR2, in any character set.
	longestConverted = 1300
)

var kinds = map[string]table.Kind{
	"VARCHAR2": table.Text, "NVARCHAR2": table.Text, "CHAR": table.Text, "NCHAR": table.Text,
	"CLOB": table.Text, "NCLOB": table.Text, "LONG": table.Text, "ROWID": table.Text, "UROWID": table.Text,
	"NUMBER": table.Decimal, "FLOAT": table.Decimal, typeSingle: table.Float, typeDouble: table.Float,
	"DATE": table.Timestamp, "TIMESTAMP": table.Timestamp, typeZoned: table.Instant, typeLocal: table.Instant,
	typeMonths: table.Interval, typeSeconds: table.Interval, "RAW": table.Binary, "BLOB": table.Binary, "LONG RAW": table.Binary,
	"BOOLEAN": table.Boolean, "JSON": table.JSON, "XMLTYPE": table.Text, "SDO_GEOMETRY": table.Text,
}

// serializers select as text the types that are read, but never written.
var serializers = map[string]string{
	"BOOLEAN": "CASE WHEN %[1]s THEN 'true' WHEN NOT %[1]s THEN 'false' END",
	"JSON":    "JSON_SERIALIZE(%s RETURNING CLOB)",
	"XMLTYPE": "XMLSERIALIZE(CONTENT %s AS CLOB NO INDENT)",
	// Well-known text lacks the coordinate system. TREAT reaches that without an alias for the table.
	"SDO_GEOMETRY": "CASE WHEN %[1]s IS NOT NULL THEN 'SRID=' || NVL(TREAT(%[1]s AS MDSYS.SDO_GEOMETRY).SDO_SRID, 0) || ';' || SDO_UTIL.TO_WKTGEOMETRY(%[1]s) END",
}

// declarationOf puts a type together from its row in ALL_TAB_COLS, where times and intervals have their sizes already.
func declarationOf(name, precision, scale, length, characters, unit string) string {
	switch {
	case name == "NUMBER" && scale != "":
		return fmt.Sprintf("NUMBER(%s,%s)", cmp.Or(precision, "38"), scale)
	case name == "FLOAT":
		return "FLOAT(" + precision + ")"
	case name == "RAW":
		return "RAW(" + length + ")"
	case name == "NCHAR" || name == "NVARCHAR2":
		return name + "(" + characters + ")"
	case name == "CHAR" || name == "VARCHAR2":
		if unit == "C" {
			return name + "(" + characters + " CHAR)"
		}
		return name + "(" + characters + " BYTE)"
	}
	return name
}

// driverTypes has the driver's names, in which NCHAR is any text of varying length. It gives no scale for times.
var driverTypes = map[string]string{
	"NCHAR": "VARCHAR2", "OCIClobLocator": "CLOB", "OCIBlobLocator": "BLOB", "LongRaw": "LONG RAW", "IBFloat": typeSingle, "IBDouble": typeDouble,
	"TimeStampDTY": "TIMESTAMP(9)", "TIMESTAMP": "TIMESTAMP(9)", "TimeStampTZ_DTY": "TIMESTAMP(9) WITH TIME ZONE", "TimeStampTZ": "TIMESTAMP(9) WITH TIME ZONE",
	"TimeStampLTZ_DTY": "TIMESTAMP(9) WITH LOCAL TIME ZONE", "TimeStampeLTZ": "TIMESTAMP(9) WITH LOCAL TIME ZONE",
	"IntervalYM_DTY": "INTERVAL YEAR(9) TO MONTH", "IntervalDS_DTY": "INTERVAL DAY(9) TO SECOND(9)", "RAW": "RAW(2000)",
}

func declarationFromDriver(described *sql.ColumnType) string {
	name := cmp.Or(driverTypes[described.DatabaseTypeName()], described.DatabaseTypeName())
	if length, isText := described.Length(); isText {
		return fmt.Sprintf("%s(%d CHAR)", name, length)
	}
	// A scale is a byte, which is above 127 if it is negative or not fixed.
	if precision, scale, isNumber := described.DecimalSize(); isNumber && scale <= 127 {
		return fmt.Sprintf("NUMBER(%d,%d)", cmp.Or(precision, mostDigits), scale)
	}
	return name
}

// splitType takes a declaration apart into a name, its first number and its last.
func splitType(declared string) (name string, first, last int) {
	for count := 0; ; {
		before, rest, found := strings.Cut(declared, "(")
		name += before
		if !found {
			return name, first, last
		}
		var numbers string
		numbers, declared, _ = strings.Cut(rest, ")")
		for number := range strings.SplitSeq(strings.TrimRight(numbers, " BYTECHAR"), ",") {
			last, _ = strconv.Atoi(number)
			if count == 0 {
				first = last
			}
			count++
		}
	}
}

func isNational(c *engine.Column) bool { return c.Kind == table.Text && c.Type[0] == 'N' }

func (d dialect) describe(name, declared string) engine.Column {
	typeName, size, scale := splitType(declared)
	kind, known := kinds[typeName]
	if !known {
		return engine.UnreadableColumn(name, declared)
	}
	column := engine.Column{Column: source.Column{Name: name, Kind: kind}, Type: typeName, Declared: declared}
	switch {
	case typeName == "NUMBER" && size > 0 && size <= 18 && scale == 0:
		column.Kind = table.Integer
		column.Size = 64
		if size <= 9 {
			column.Size = 32
		}
		column.Digits = size
	case typeName == "NUMBER" && size > 0:
		column.Size = max(size, size-scale, scale)
		column.Scale = max(scale, 0)
	case typeName == typeSingle:
		column.Size = 32
	case typeName == typeDouble:
		column.Size = 64
	case kind == table.Timestamp || kind == table.Instant || typeName == typeSeconds:
		column.Scale = scale
	case strings.Contains(typeName, "CHAR"):
		column.Size = size
		// A blank is all padding, and so is read as empty text.
		column.KeepsEmpty = typeName == "CHAR" || typeName == "NCHAR"
		column.Opaque = size > longestConverted && isNational(&column) == d.utf8
	case kind == table.JSON, typeName != "RAW" && (kind == table.Text || kind == table.Binary):
		column.Opaque = true
	}
	return column
}

func formatValue(dst []byte, column *engine.Column, src driver.Value) []byte {
	switch src := src.(type) {
	case float32:
		return value.AppendFloat(dst, float64(src), 32)
	case []byte:
		return value.AppendBinary(dst, src)
	case string:
		if column.KeepsEmpty && src == " " {
			return dst
		}
		return formatText(dst, column, src)
	}
	return engine.AppendPlain(dst, src)
}

// formatText formats what arrives as a string: a number from the driver, or a time or an interval from Output.
func formatText(dst []byte, column *engine.Column, text string) []byte {
	switch column.Kind {
	case table.Decimal:
		_, fraction, pointed := strings.Cut(text, ".")
		dst = append(dst, text...)
		if !pointed && column.Scale > 0 {
			dst = append(dst, '.')
		}
		for range column.Scale - len(fraction) {
			dst = append(dst, '0')
		}
		return dst
	case table.Timestamp, table.Instant:
		// Oracle has no year 0, so its -1 is 1 BC.
		if year, isBC := strings.CutPrefix(text, "-"); isBC && len(year) > 4 {
			number, _ := strconv.Atoi(year[:4])
			text = fmt.Sprintf("%.4d%s", 1-number, year[4:])
		}
		var room [40]byte
		return engine.AppendISOTime(dst, append(room[:0], text...), column.Kind)
	case table.Interval:
		return formatInterval(dst, column, text)
	}
	return append(dst, text...)
}

// formatInterval reads +01-02 or +01 02:03:04.500000.
func formatInterval(dst []byte, column *engine.Column, text string) []byte {
	whole, fraction, _ := strings.Cut(text, ".")
	var parts [4]int64
	for i, digits := range strings.FieldsFunc(whole, func(r rune) bool { return r < '0' || r > '9' }) {
		parts[i%4], _ = strconv.ParseInt(digits, 10, 64)
	}
	sign := int64(1)
	if strings.HasPrefix(text, "-") {
		sign = -1
	}
	if column.Type == typeMonths {
		return value.AppendInterval(dst, sign*(parts[0]*12+parts[1]), 0, 0)
	}
	nanoseconds, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	return value.AppendInterval(dst, 0, sign*parts[0], sign*((parts[1]*3600+parts[2]*60+parts[3])*1e9+nanoseconds))
}
