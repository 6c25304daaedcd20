package sqlite

import (
	"bytes"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// declaredTypes has the type to create for each kind. The word TEXT in a type keeps SQLite from converting its
// values to floats.
var declaredTypes = map[table.Kind]string{
	table.Text: "TEXT", table.Boolean: "BOOLEAN", table.Integer: "INTEGER", table.Decimal: "DECIMAL TEXT", table.Float: "REAL",
	table.Date: "DATE", table.Time: "TIME", table.Timestamp: "TIMESTAMP", table.Instant: "TIMESTAMPTZ", table.Interval: "INTERVAL",
	table.UUID: "UUID", table.JSON: "JSON TEXT", table.Binary: "BLOB",
}

// taggedType is that of a column whose cells are stored as source.AppendMixed makes them.
const taggedType = "ROWDRIFT_TAGGED TEXT"

// floatDigits is how many decimal digits always survive in a float.
const floatDigits = 15

func (*writer) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	for i, origin := range origins {
		declared := declaredTypes[origin.Kind]
		switch {
		case origin.Tagged:
			declared = taggedType
		case origin.Engine == dialect{}.Traits().Name && origin.Declared != "ANY":
			declared = origin.Declared
		case origin.Mixed && (origin.Kind == table.Text || origin.Kind == table.Decimal):
			// Without a type, each cell keeps its own.
			declared = ""
		case origin.Kind == table.Integer && origin.Unsigned && origin.Size == 64:
			declared = declaredTypes[table.Decimal]
		case origin.Kind == table.Decimal && origin.Size > 0 && origin.Size <= floatDigits:
			declared = fmt.Sprintf("DECIMAL(%d,%d)", origin.Size, origin.Scale)
		}
		columns[i] = describeColumn(origin.Name, declared)
	}
	return columns
}

type affinity uint8

const (
	noAffinity affinity = iota
	textAffinity
	realAffinity
	numericAffinity
)

// affinityOf follows SQLite's rules, in their order. It takes ANY as a STRICT table does; see resolveAnyType.
func affinityOf(declared string) affinity {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
	}
	switch {
	case declared == "TEXT":
		return textAffinity
	case has("INT"):
		return numericAffinity
	case has("CHAR", "CLOB", "TEXT"):
		return textAffinity
	case has("BLOB") || declared == "" || declared == "ANY":
		return noAffinity
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite looks for only these letters
		return realAffinity
	}
	return numericAffinity
}

// Fit does to a value what the column's affinity would, but fails where that would round.
func (*writer) Fit(dst []byte, column *engine.Column, cell []byte) ([]byte, error) {
	if !column.Mixed {
		return append(dst, cell...), engine.CheckSize(column, cell)
	}
	kind, text := source.CutMixed(cell)
	stores := affinityOf(column.Type)
	switch {
	case kind == table.Binary, column.Type == taggedType:
		return append(dst, cell...), nil
	case stores == textAffinity:
		return source.AppendMixed(dst, table.Text, text), nil
	case !engine.IsNumber(kind) && (stores == noAffinity || !looksNumeric(text)), string(text) == "NaN":
		return source.AppendMixed(dst, table.Text, text), nil
	case kind == table.Float && (stores != numericAffinity || bytes.ContainsAny(text, ".eI")):
		return append(dst, cell...), nil
	}
	var room, shortest [48]byte
	number, err := value.Read(room[:0], table.Boolean, text, value.Style{Decimal: value.DecimalPoint})
	if kind != table.Boolean {
		number, err = value.Read(room[:0], table.Decimal, text, value.Style{Decimal: value.DecimalPoint})
	}
	_, rangeErr := strconv.ParseInt(string(number), 10, 64)
	if err == nil && rangeErr == nil && stores != realAffinity {
		return source.AppendMixed(dst, table.Integer, number), nil
	}
	float, floatErr := value.Parse(shortest[:0], table.Float, number, value.Style{Decimal: value.DecimalPoint})
	if err == nil && floatErr == nil {
		return source.AppendMixed(dst, table.Float, float), nil
	}
	if stores == noAffinity {
		return source.AppendMixed(dst, table.Text, text), nil
	}
	return dst, engine.FitError(column, "would be rounded to a float")
}

// looksNumeric reports whether a numeric column would convert the text.
func looksNumeric(text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || len(bytes.Trim(text, "0123456789+-.eE")) > 0 || bytes.ContainsAny(text, "_xX") {
		return false
	}
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil || strings.Contains(err.Error(), "range")
}

// bind converts a cell from Fit to the driver's value.
func bind(column *engine.Column, cell []byte) driver.Value {
	if column.Type == taggedType {
		return string(cell)
	}
	kind := table.Integer
	text := cell
	if column.Mixed {
		kind, text = source.CutMixed(cell)
	}
	switch kind {
	case table.Integer:
		number, _ := strconv.ParseInt(string(text), 10, 64)
		return number
	case table.Float:
		number, _ := strconv.ParseFloat(string(text), 64)
		return number
	case table.Binary:
		blob, _ := hex.AppendDecode([]byte{}, text[len(`\x`):])
		return blob
	}
	return string(text)
}
