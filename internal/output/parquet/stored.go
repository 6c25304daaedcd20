package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/engine"
	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// Parquet has several ways to store most types. A file that is written anew keeps each column's part of the schema
// exactly, so its values are encoded as that part says, and not as encodingFor would choose.

// The values of engine.Column.Type that FitField tells apart.
const (
	typeInt96 = "INT96"
	typeNull  = "NULL"
)

// FieldFor returns the field that NewWriter would make of a column.
func FieldFor(column source.Column) stored.Column {
	return stored.Column{Column: column, Element: describe(column.Name, encodingFor(&column).node)}
}

// ColumnOf describes a field for FitField. It fails for one that cannot be written as it is stored.
func ColumnOf(field stored.Column) (engine.Column, error) {
	column := engine.Column{Column: field.Column, Declared: declare(&field), NotNull: field.Element.Repetition.V == format.Required}
	switch {
	case field.IsNested:
		return column, fmt.Errorf("column %q is a list, a struct or a map, which rowdrift cannot write", field.Name)
	case encoderOf(&field) == nil:
		return column, fmt.Errorf("column %q is %s stored as %s, which rowdrift cannot write", field.Name, column.Declared, field.Element.Type.V)
	case holdsOnlyNulls(&field):
		column.Type = typeNull
	case field.Element.Type.V == format.Int96:
		column.Type = typeInt96
	case field.Kind == table.Binary:
		column.Size = int(field.Element.Length.V)
	}
	return column, nil
}

func holdsOnlyNulls(field *stored.Column) bool {
	_, isNullType := field.Element.Logical.Value.(*format.NullType)
	return isNullType
}

// declare names a field's type for messages.
func declare(field *stored.Column) string {
	switch field.Kind {
	case table.Integer, table.Float:
		name := "int"
		if field.Kind == table.Float {
			name = "float"
		} else if field.Unsigned {
			name = "uint"
		}
		return fmt.Sprint(name, field.Size)
	case table.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", field.Size, field.Scale)
	case table.Time, table.Timestamp, table.Instant:
		return fmt.Sprintf("%s(%d)", field.Kind, field.Scale)
	case table.Binary:
		if field.Element.Length.Valid {
			return fmt.Sprintf("binary(%d)", field.Element.Length.V)
		}
	}
	return field.Kind.String()
}

// FitField is Fit for a column of ColumnOf. It also takes the infinities of dates and timestamps.
func FitField(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	switch {
	case column.Type == typeNull:
		return dst, errors.New("cannot be stored, since the target's column has the type NULL; change its type, or delete the file")
	case column.Type == typeInt96:
		if _, fits := encodeInt96(text, nil); !fits {
			return dst, engine.FitError(column, "is out of range")
		}
	case column.Kind == table.Binary && column.Size > 0:
		if len(text) != len(`\x`)+2*column.Size {
			return dst, engine.FitError(column, "has the wrong length")
		}
	case hasInfinities(column.Kind) && infinitySign(text) != 0:
	default:
		return Fit(dst, column, text)
	}
	return append(dst, text...), nil
}

// NewFieldEncoder is NewEncoder for fields that ColumnOf has accepted.
func NewFieldEncoder(fields []stored.Column) *Encoder { return newEncoder(pagesOf(fields)) }

// NewFileWriter is NewWriter for files of a definition, whose fields ColumnOf has accepted.
func NewFileWriter(definition stored.Definition, limits spill.Limits) *Writer {
	w := newWriter(pagesOf(definition.Fields), limits)
	w.name = definition.Name
	w.metadata = definition.Metadata
	return w
}

func pagesOf(fields []stored.Column) []page {
	pages := make([]page, len(fields))
	for i := range fields {
		pages[i] = page{element: fields[i].Element, encode: encoderOf(&fields[i]), isText: fields[i].Kind == table.Text && !holdsOnlyNulls(&fields[i]), isUnsigned: fields[i].Unsigned}
	}
	return pages
}

// encoderOf returns nil for a field that cannot be written.
func encoderOf(field *stored.Column) encodeFunc {
	physical := field.Element.Type.V
	switch {
	case holdsOnlyNulls(field):
		return func([]byte, *arena) (pq.Value, bool) { return pq.Value{}, false }
	case physical == format.Int96:
		return encodeInt96
	case field.Kind == table.Decimal:
		return decimalEncoder(field)
	case field.Kind == table.Time:
		return timeEncoder(field)
	case field.Kind == table.Binary && physical == format.FixedLenByteArray:
		return func(text []byte, a *arena) (pq.Value, bool) {
			value, fits := encodeBinary(text, a)
			return pq.FixedLenByteArrayValue(value.ByteArray()), fits && len(value.ByteArray()) == int(field.Element.Length.V)
		}
	case field.Kind == table.Integer && field.Size != 8 && field.Size != 16 && field.Size != 32 && field.Size != 64, field.Kind == table.Interval:
		return nil
	}
	usual := encodingFor(&field.Column)
	switch {
	case *usual.node.Type().PhysicalType() != physical:
		return nil
	case hasInfinities(field.Kind):
		return withInfinities(usual.encode, physical)
	}
	return usual.encode
}

func hasInfinities(kind table.Kind) bool {
	return kind == table.Date || kind == table.Timestamp || kind == table.Instant
}

func infinitySign(text []byte) int64 {
	switch string(text) {
	case "infinity":
		return 1
	case "-infinity":
		return -1
	}
	return 0
}

// withInfinities stores those as the extremes of the integer, as DuckDB does and the reader expects.
func withInfinities(encode encodeFunc, physical format.Type) encodeFunc {
	return func(text []byte, a *arena) (pq.Value, bool) {
		sign := infinitySign(text)
		switch {
		case sign == 0:
			return encode(text, a)
		case physical == format.Int32:
			return pq.Int32Value(int32(sign * math.MaxInt32)), true
		}
		return pq.Int64Value(sign * math.MaxInt64), true
	}
}

// encodeInt96 gives the nanoseconds of the day, and then the Julian day.
func encodeInt96(text []byte, _ *arena) (pq.Value, bool) {
	const julianEpoch = 2440588
	t, fits := parseTime(zoneless, text)
	midnight := t.Truncate(24 * time.Hour)
	elapsed := uint64(t.Sub(midnight))
	return pq.Int96Value(deprecated.Int96{uint32(elapsed), uint32(elapsed >> 32), uint32(midnight.Unix()/secondsPerDay + julianEpoch)}), fits
}

func timeEncoder(field *stored.Column) encodeFunc {
	encode := timeEncoding(unitFor(field.Scale)).encode
	if field.Element.Type.V == format.Int64 {
		return encode
	}
	return func(text []byte, a *arena) (pq.Value, bool) {
		ticks, fits := encode(text, a)
		return pq.Int32Value(int32(ticks.Int64())), fits && ticks.Int64() <= math.MaxInt32
	}
}

// decimalEncoder checks each value, since a file may hold more digits than it declares.
func decimalEncoder(field *stored.Column) encodeFunc {
	const widest = 16
	physical := field.Element.Type.V
	width := map[format.Type]int{format.Int32: 4, format.Int64: 8, format.ByteArray: widest, format.FixedLenByteArray: int(field.Element.Length.V)}[physical]
	if field.Size > mostDigits || field.Scale > field.Size || width > widest {
		return nil
	}
	return func(text []byte, a *arena) (pq.Value, bool) {
		needed := countDigits(text)
		high, low := unscaled(text, field.Scale)
		full := a.keep(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(*a, high), low))
		shortest := withoutSignBytes(full)
		fits := needed.scale <= field.Scale && needed.whole+field.Scale <= mostDigits && len(shortest) <= width
		switch physical {
		case format.Int32:
			return pq.Int32Value(int32(low)), fits
		case format.Int64:
			return pq.Int64Value(int64(low)), fits
		case format.ByteArray:
			return pq.ByteArrayValue(shortest), fits
		}
		return pq.FixedLenByteArrayValue(full[widest-width:]), fits
	}
}

// withoutSignBytes shortens a big-endian integer in two's complement as far as it can be.
func withoutSignBytes(integer []byte) []byte {
	for len(integer) > 1 && int8(integer[0]) == int8(integer[1])>>7 {
		integer = integer[1:]
	}
	return integer
}
