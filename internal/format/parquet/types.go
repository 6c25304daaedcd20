package parquet

import (
	"errors"
	"fmt"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// valueType says what a leaf's values mean.
type valueType struct {
	source.Column
	// appendText appends the standard form of a value that is given as the plain encoding stores it. It is nil for
	// text and JSON, which need no formatting.
	appendText func(dst, stored []byte) []byte
}

var errUnsupported = errors.New("has a type that cannot be compared")

const maxDigits = 1000

func unsupported(e element, column string) error {
	name := "unknown to this version"
	if logical := logicalType(e); logical != nil {
		name = logical.String()
		if e.Type.Valid {
			name += " stored as " + e.Type.V.String()
		}
	}
	return fmt.Errorf("column %q %w (%s); leave it out with --ignore, or write it as text, JSON or binary", column, errUnsupported, name)
}

func newLeaf(e element, column string) (*leaf, error) {
	l := &leaf{column: column, physical: e.Type.V}
	widths := [...]int{format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8, format.FixedLenByteArray: int(e.Length)}
	if l.physical < 0 || int(l.physical) >= len(widths) || l.physical == format.FixedLenByteArray && e.Length <= 0 {
		return nil, errSchema
	}
	l.width = widths[l.physical]
	var ok bool
	logical := logicalType(e)
	switch {
	case logical != nil:
		ok = l.takeLogical(logical)
	case e.Converted.Valid:
		l.Kind = table.Interval
		l.Scale = 3
		l.appendText = appendInterval
		ok = e.Converted.V == deprecated.Interval && l.width == 12
	default:
		l.takePhysical()
		ok = e.Logical == nil
	}
	if !ok {
		return nil, unsupported(e, column)
	}
	l.stored = l.Column
	return l, nil
}

// logicalType also translates the annotations of older files.
func logicalType(e element) format.LogicalTypeValue {
	if e.Logical != nil && e.Logical.Value != nil {
		return e.Logical.Value
	}
	if !e.Converted.Valid {
		return nil
	}
	milli := format.TimeUnit{Value: &format.MilliSeconds{}}
	micro := format.TimeUnit{Value: &format.MicroSeconds{}}
	old := e.Converted.V
	switch old {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Map:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale, Precision: e.Precision}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: milli}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micro}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: milli}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micro}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (old - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (old - deprecated.Int8), IsSigned: true}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.Bson:
		return &format.BsonType{}
	}
	return nil
}

func (l *leaf) takePhysical() {
	switch l.physical {
	case format.Boolean:
		l.Kind = table.Boolean
		l.appendText = appendBoolean
	case format.Int32, format.Int64:
		l.Kind = table.Integer
		l.Size = 8 * l.width
		l.appendText = appendSigned
	case format.Int96:
		l.Kind = table.Timestamp
		l.Scale = 9
		l.appendText = appendInt96
	case format.Float, format.Double:
		l.Kind = table.Float
		l.Size = 8 * l.width
		l.appendText = appendFloat
	default:
		l.Kind = table.Binary
		l.appendText = value.AppendBinary
	}
}

// takeLogical reports whether the type is known, and fits the way it is stored.
func (l *leaf) takeLogical(logical format.LogicalTypeValue) bool {
	isInteger := l.physical == format.Int32 || l.physical == format.Int64
	isBytes := l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType:
		return isBytes
	case *format.JsonType:
		l.Kind = table.JSON
		return isBytes
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		l.takePhysical()
		return isBytes
	case *format.NullType:
		// There are only NULLs, which compare with a column of any type.
		l.takePhysical()
		l.Column = source.Column{Untyped: true}
		return true
	case *format.UUIDType:
		l.Kind = table.UUID
		l.appendText = func(dst, stored []byte) []byte { return value.AppendUUID(dst, [16]byte(stored)) }
		return l.width == 16
	case *format.Float16Type:
		l.Kind = table.Float
		l.Size = 16
		l.appendText = appendFloat16
		return l.width == 2
	case *format.IntType:
		l.Kind = table.Integer
		l.Size = int(t.BitWidth)
		l.Unsigned = !t.IsSigned
		l.appendText = appendSigned
		if l.Unsigned {
			l.appendText = appendUnsigned
		}
		return isInteger
	case *format.DecimalType:
		l.Kind = table.Decimal
		l.Size = int(t.Precision)
		l.Scale = int(t.Scale)
		l.appendText = decimalFormatter(isBytes, int(t.Scale))
		return (isInteger || isBytes) && t.Scale >= 0 && max(t.Scale, t.Precision) <= maxDigits
	case *format.DateType:
		l.Kind = table.Date
		l.appendText = appendDate
		return l.physical == format.Int32
	case *format.TimeType:
		unit := l.takeUnit(t.Unit)
		l.Kind = table.Time
		l.appendText = timeFormatter(unit)
		return isInteger && unit > 0
	case *format.TimestampType:
		unit := l.takeUnit(t.Unit)
		l.Kind = table.Timestamp
		if t.IsAdjustedToUTC {
			l.Kind = table.Instant
		}
		l.appendText = timestampFormatter(unit, l.Kind)
		return l.physical == format.Int64 && unit > 0
	}
	return false
}

// takeUnit returns 0 for a unit that is unknown.
func (l *leaf) takeUnit(unit format.TimeUnit) time.Duration {
	if unit.Value == nil {
		return 0
	}
	for part := unit.Value.Duration(); part < time.Second; part *= 10 {
		l.Scale++
	}
	return unit.Value.Duration()
}

func (t *valueType) isText() bool { return t.appendText == nil && t.Kind == table.Text }
