package engine

import (
	"database/sql/driver"
	"fmt"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// AppendPlain appends a number, text or time from a driver as it is.
func AppendPlain(dst []byte, src driver.Value) []byte {
	switch src := src.(type) {
	case []byte:
		return append(dst, src...)
	case string:
		return append(dst, src...)
	case int64:
		return strconv.AppendInt(dst, src, 10)
	case float64:
		return value.AppendFloat(dst, src, 64)
	case time.Time:
		return value.AppendInstant(dst, src)
	}
	return fmt.Append(dst, src)
}

// AppendISOTime converts a date or a time from SQL's format to ISO 8601. It appends 2026-01-05 10:00:00.500 as
// 2026-01-05T10:00:00.5, followed by Z for an Instant.
func AppendISOTime(dst, text []byte, kind table.Kind) []byte {
	fraction := false
	for _, b := range text {
		fraction = fraction || b == '.'
		if b == ' ' {
			b = 'T'
		}
		dst = append(dst, b)
	}
	for fraction && (dst[len(dst)-1] == '0' || dst[len(dst)-1] == '.') {
		fraction = dst[len(dst)-1] != '.'
		dst = dst[:len(dst)-1]
	}
	if kind == table.Instant {
		dst = append(dst, 'Z')
	}
	return dst
}

// AppendBit appends the boolean true as 1, and false as 0.
func AppendBit(dst, boolean []byte) []byte {
	if boolean[0] == 't' {
		return append(dst, '1')
	}
	return append(dst, '0')
}
