package parquet

import (
	"bytes"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// encodingFor returns the type of a column whose Kind, Size and Scale are declared. A decimal has at most 38 digits.
func encodingFor(c *source.Column) encoding {
	switch c.Kind {
	case table.Integer:
		return integerEncoding(c.Size, c.Unsigned)
	case table.Decimal:
		return decimalOf(c.Size, c.Scale)
	case table.Float:
		return floatEncoding(c.Size)
	case table.Time:
		return timeEncoding(unitFor(max(c.Scale, 6)))
	case table.Timestamp, table.Instant:
		return timestampEncoding(unitFor(c.Scale), c.Kind)
	case table.Boolean, table.Date, table.UUID, table.JSON, table.Binary:
		return encodingsOf(c.Kind)[0]
	}
	return textEncoding()
}

func unitFor(secondDigits int) pq.TimeUnit {
	switch {
	case secondDigits > 6:
		return pq.Nanosecond
	case secondDigits > 3:
		return pq.Microsecond
	}
	return pq.Millisecond
}

func integerEncoding(bits int, isUnsigned bool) encoding {
	node := pq.Int(bits)
	if isUnsigned {
		node = pq.Uint(bits)
	}
	return encoding{node, func(text []byte, _ *arena) (pq.Value, bool) {
		n, err := strconv.ParseInt(string(text), 10, bits)
		if isUnsigned {
			var unsigned uint64
			unsigned, err = strconv.ParseUint(string(text), 10, bits)
			n = int64(unsigned)
		}
		if bits <= 32 {
			return pq.Int32Value(int32(n)), err == nil
		}
		return pq.Int64Value(n), err == nil
	}}
}

// Fit is mapping.Storage.Fit for a column that an Encoder writes.
func Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	if column.Kind == table.Text {
		return append(dst, text...), nil
	}
	if err := engine.CheckSize(column, text); err != nil {
		return dst, err
	}
	if err := engine.CheckCalendar(column, text); err != nil {
		return dst, err
	}
	fits := true
	switch column.Kind {
	case table.Decimal:
		// This has no exponent, within the digits that a decimal has.
		dst = value.AppendCanonical(dst, table.Decimal, text)
		if bytes.Equal(text, []byte("NaN")) {
			return dst, engine.FitError(column, "is no number")
		}
		return dst, nil
	case table.Date:
		_, fits = parseTime(time.DateOnly, text)
	case table.Time:
		_, fits = parseTime(time.TimeOnly, text)
	case table.Timestamp, table.Instant:
		_, fits = ticksOf(text, unitFor(column.Scale).Duration(), column.Kind)
	}
	if !fits {
		return dst, engine.FitError(column, "is out of range")
	}
	return append(dst, text...), nil
}
