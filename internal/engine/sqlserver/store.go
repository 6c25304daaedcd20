package sqlserver

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const (
	// A clustered index entry holds 900 bytes, of which some are left for its other columns.
	keyBytes = 840
	// longestUnicode is the most UTF-16 units of an nvarchar that is not max.
	longestUnicode = 4000
)

func (w *writer) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	room := keyBytes / engine.LongKeys(origins)
	for i, origin := range origins {
		declared := declare(origin, room)
		if origin.Engine == w.dialect.Traits().Name && origin.Declared != "" && origin.Kind != table.Text && origin.Type != "image" && !strings.HasSuffix(origin.Declared, "(max)") {
			declared = origin.Declared
		}
		columns[i] = describe(origin.Name, declared)
		if columns[i].Kind == table.Text && origin.Key {
			columns[i].Collation = exactCollation
			columns[i].Declared = declared + " COLLATE " + exactCollation
		}
	}
	return columns
}

// declare chooses a type for a column. A key column gets at most room bytes.
func declare(origin engine.Origin, room int) string {
	kind := origin.Kind
	switch {
	case kind == table.Boolean:
		return "bit"
	case kind == table.Integer && origin.Size > 0 && origin.Size <= 32 && (!origin.Unsigned || origin.Size < 32):
		return "int"
	case kind == table.Integer && origin.Unsigned && origin.Size > 32:
		return "decimal(20,0)"
	case kind == table.Integer:
		return "bigint"
	case kind == table.Decimal && origin.Size > 0 && origin.Size <= 38:
		return fmt.Sprintf("decimal(%d,%d)", origin.Size, origin.Scale)
	case kind == table.Decimal:
		return "decimal(38,12)"
	case kind == table.Float && origin.Size == 32:
		return "real"
	case kind == table.Float:
		return "float"
	case kind == table.Date:
		return "date"
	case kind == table.Time && origin.Type != "timetz":
		return "time(7)"
	case kind == table.Timestamp:
		return "datetime2(7)"
	case kind == table.Instant:
		return "datetimeoffset(7)"
	case kind == table.UUID:
		return "uniqueidentifier"
	case kind == table.Time || kind == table.Interval:
		return "nvarchar(64)"
	case kind == table.Binary && origin.Key:
		return fmt.Sprintf("varbinary(%d)", room)
	case kind == table.Binary:
		return "varbinary(max)"
	}
	units := origin.Size
	if origin.Engine != (dialect{}).Traits().Name {
		// Another engine's character may take two UTF-16 units.
		units *= 2
	}
	if origin.Key {
		units = min(cmp.Or(units, room), room/2)
	}
	if units == 0 || units > longestUnicode {
		return "nvarchar(max)"
	}
	return fmt.Sprintf("nvarchar(%d)", units)
}

func (*writer) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	if err := cmp.Or(engine.CheckSize(column, text), engine.CheckCalendar(column, text)); err != nil {
		return dst, err
	}
	if problem := problemOf(column, text); problem != "" {
		return dst, engine.FitError(column, problem)
	}
	switch column.Kind {
	case table.Boolean, table.Decimal:
		return value.AppendCanonical(dst, column.Kind, text), nil
	case table.Instant:
		return append(append(dst, bytes.TrimSuffix(text, []byte("Z"))...), "+00:00"...), nil
	}
	return append(dst, text...), nil
}

// problemOf describes a value that the server would silently change, or would reject by aborting the
// transaction. It is empty for a value that fits.
func problemOf(column *engine.Column, text []byte) string {
	switch column.Kind {
	case table.Decimal:
		if string(text) == "NaN" {
			return "is not a finite number"
		}
	case table.Float:
		// The server has no subnormal numbers.
		least := 0x1p-1022
		if column.Size == 32 {
			least = 0x1p-126
		}
		number, _ := strconv.ParseFloat(string(text), column.Size)
		if number != 0 && !(math.Abs(number) >= least) || math.IsInf(number, 0) {
			return "is out of range"
		}
	case table.Time:
		if bytes.ContainsAny(text, "+-Z") || bytes.IndexByte(text, ':') != 2 || string(text) >= "24" {
			return "is not a time of day"
		}
	case table.Date, table.Timestamp, table.Instant:
		return problemOfDateTime(column.Type, text)
	case table.Binary:
		_, size, _ := splitType(column.Declared)
		if column.Type == "binary" && len(text) != len(`\x`)+2*size || size > 0 && len(text) > len(`\x`)+2*size {
			return "has the wrong length"
		}
		if column.Trims && bytes.HasSuffix(text, []byte("00")) {
			return "ends in a zero byte, which a column made under ANSI_PADDING OFF drops"
		}
	case table.Text:
		return problemOfText(column, text)
	}
	return ""
}

func problemOfDateTime(typeName string, text []byte) string {
	first := "0001-01-01"
	last := "9999-12-31"
	day, clock, _ := bytes.Cut(text, []byte("T"))
	_, fraction, _ := bytes.Cut(clock, []byte("."))
	switch typeName {
	case "datetime":
		first = "1753-01-01"
		if len(fraction) == 3 && fraction[2] != '3' && fraction[2] != '7' {
			return "would be rounded to a 300th of a second"
		}
	case "smalldatetime":
		first = "1900-01-01"
		last = "2079-06-06"
		if !bytes.HasSuffix(clock, []byte(":00")) {
			return "would be rounded to a minute"
		}
	}
	if len(day) != len(first) || string(day) < first || string(day) > last || bytes.Contains(day, []byte("-00")) {
		return "is out of range"
	}
	return ""
}

func problemOfText(column *engine.Column, text []byte) string {
	if (column.Type == "char" || column.Type == "nchar") && bytes.HasSuffix(text, []byte(" ")) {
		return "ends in a space, which counts as padding"
	}
	if column.Trims && bytes.HasSuffix(text, []byte(" ")) {
		return "ends in a space, which a column made under ANSI_PADDING OFF drops"
	}
	if column.Size == 0 || len(text) <= column.Size {
		return ""
	}
	if column.Type[0] != 'n' && strings.HasSuffix(column.Collation, "_UTF8") || len(utf16.Encode(bytes.Runes(text))) > column.Size {
		return "is too long"
	}
	return ""
}
