package postgres

import (
	"bytes"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// These stand for whole classes of types.
const (
	typeArray = "array"
	typeOther = "other"
)

// knownTypes leaves out the types that are compared by their text, which all types have.
var knownTypes = map[string]source.Column{
	"bool": {Kind: table.Boolean},
	"int2": {Kind: table.Integer, Size: 16}, "int4": {Kind: table.Integer, Size: 32}, "int8": {Kind: table.Integer, Size: 64},
	"oid":     {Kind: table.Integer, Size: 32, Unsigned: true},
	"numeric": {Kind: table.Decimal}, "money": {Kind: table.Decimal},
	"float4": {Kind: table.Float, Size: 32}, "float8": {Kind: table.Float, Size: 64},
	"date": {Kind: table.Date}, "time": {Kind: table.Time}, "timetz": {Kind: table.Time},
	"timestamp": {Kind: table.Timestamp}, "timestamptz": {Kind: table.Instant}, "interval": {Kind: table.Interval},
	"uuid": {Kind: table.UUID}, "json": {Kind: table.JSON}, "jsonb": {Kind: table.JSON}, "bytea": {Kind: table.Binary},
}

func describeColumn(name, typeName string, modifier int) engine.Column {
	const (
		// The server adds the size of a header to the modifiers of some types.
		header       = 4
		microseconds = 6
	)
	column := engine.Column{Column: knownTypes[typeName], Type: typeName}
	column.Name = name
	switch typeName {
	case "numeric":
		// The scale is 11 bits with a sign.
		scale := ((modifier-header)&0x7ff ^ 0x400) - 0x400
		if modifier >= header && scale >= 0 {
			column.Size = max((modifier-header)>>16, scale)
			column.Scale = scale
		}
	case "varchar", "bpchar":
		column.Size = max(modifier-header, 0)
	case "time", "timetz", "timestamp", "timestamptz":
		column.Scale = modifier
		if modifier < 0 {
			column.Scale = microseconds
		}
	case "bit":
		if modifier == 1 {
			column.Kind = table.Boolean
			column.AltKinds = []table.Kind{table.Text}
		}
	case typeArray:
		column.AltKinds = []table.Kind{table.JSON}
	}
	return column
}

// formatterFor returns the function that converts a column's Output to the format of its kind, or nil if none
// is needed.
func formatterFor(column *engine.Column) func(dst, text []byte) []byte {
	switch {
	case column == nil:
	case column.Kind == table.Float:
		return func(dst, text []byte) []byte {
			number, _ := strconv.ParseFloat(string(text), column.Size)
			return value.AppendFloat(dst, number, column.Size)
		}
	case column.Kind == table.Date || column.Kind == table.Timestamp || column.Kind == table.Instant:
		return func(dst, text []byte) []byte { return appendDateTime(dst, text, column.Kind) }
	case column.Type == "timetz":
		return func(dst, text []byte) []byte {
			dst = append(dst, text...)
			if text[len(text)-len("+00")] != ':' {
				dst = append(dst, ":00"...)
			}
			return dst
		}
	}
	return nil
}

func appendDateTime(dst, text []byte, kind table.Kind) []byte {
	if bytes.HasSuffix(text, []byte("infinity")) {
		return append(dst, text...)
	}
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	if beforeChrist {
		// There is no year 0 between 1 BC and 1 AD.
		year, _ := strconv.Atoi(string(text[:4]))
		if year > 1 {
			dst = append(dst, '-')
		}
		dst = append(dst, strconv.Itoa(10000 + year - 1)[1:]...)
		text = text[4:]
	}
	return engine.AppendISOTime(dst, bytes.TrimSuffix(text, []byte("+00")), kind)
}

// rowWriter takes the output of COPY, which comes one row to a write.
type rowWriter struct {
	emit func([]byte) error
	// formatters is nil when no column needs one.
	formatters []func(dst, text []byte) []byte
	cells      *record.Record
	formatted  []byte
	err        error
}

func newRowWriter(columns []*engine.Column, emit func([]byte) error) *rowWriter {
	layout := source.TypedLayout(len(columns))
	w := &rowWriter{emit: emit, cells: record.New(&layout)}
	for i, column := range columns {
		if format := formatterFor(column); format != nil {
			if w.formatters == nil {
				w.formatters = make([]func(dst, text []byte) []byte, len(columns))
			}
			w.formatters[i] = format
		}
	}
	return w
}

func (w *rowWriter) Write(line []byte) (int, error) {
	row := bytes.TrimSuffix(line, []byte{'\n'})
	if w.formatters != nil {
		w.cells.Load(row)
		w.formatted = w.formatted[:0]
		copied := 0
		for i, format := range w.formatters {
			if format == nil {
				continue
			}
			// None of these types needs quotes. The cells between them are copied in one piece.
			if field := w.cells.Fields(i, i+1); len(field) > 0 {
				end := len(w.cells.Fields(0, i+1))
				w.formatted = format(append(w.formatted, row[copied:end-len(field)]...), field)
				copied = end
			}
		}
		w.formatted = append(w.formatted, row[copied:]...)
		row = w.formatted
	}
	w.err = w.emit(row)
	return len(line), w.err
}
