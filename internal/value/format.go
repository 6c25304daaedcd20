// Package value formats, parses and normalises the values of each table.Kind.
//
// A value has three forms:
//
//   - Untyped text is whatever a person or a program wrote.
//   - The standard form is the one that table.Kind documents, in which typed tables and all output have their cells.
//     [Parse] makes it from untyped text, and [AppendFloat] and its like from Go values.
//   - The canonical form is shared by all equal values of a [Family], so that comparing values is comparing bytes.
//     [Read] makes it from untyped text, and [AppendCanonical] from the standard form.
//
// For example:
//
//	kind      untyped      standard     canonical
//	Decimal   1,200.50     1200.50      1200.5
//	Boolean   yes          true         1
//	Date      5 Jan 2026   2026-01-05   2026-01-05T00:00:00
package value

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"
)

const (
	notANumber = "NaN"
	infinity   = "Infinity"
)

// AppendFloat appends the shortest text that parses back to f as a float of 32 or 64 bits. It has an exponent only
// below 1e-6 and from 1e21.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	small := 1e-6
	large := 1e21
	if bits == 32 {
		small = float64(float32(small))
		large = float64(float32(large))
	}
	switch {
	case math.IsNaN(f):
		return append(dst, notANumber...)
	case math.IsInf(f, 0):
		return append(appendSign(dst, f < 0), infinity...)
	case size == 0 || small <= size && size < large:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	// strconv pads an exponent to two digits.
	if n := len(dst); dst[n-3] == '-' && dst[n-2] == '0' {
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst
}

// AppendScaled appends the Decimal that is an integer, given as digits after an
// optional minus sign, divided by ten to the power of scale.
func AppendScaled(dst, unscaled []byte, scale int) []byte {
	digits, negative := bytes.CutPrefix(unscaled, []byte("-"))
	digits = trimLeadingZeros(digits)
	dst = appendSign(dst, negative && len(digits) > 0)
	whole := len(digits) - scale
	switch {
	case scale <= 0 && len(digits) == 0:
		return append(dst, '0')
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	default:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
}

// AppendDate appends the day that t shows in its own location.
func AppendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	return appendDay(dst, year, int(month), day)
}

// AppendTimestamp appends the day and time that t shows in its own location.
func AppendTimestamp(dst []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	dst = appendClock(append(AppendDate(dst, t), 'T'), uint64(hour), minute, second)
	return appendNanoseconds(dst, uint64(t.Nanosecond()))
}

// AppendInstant appends t in UTC.
func AppendInstant(dst []byte, t time.Time) []byte {
	return append(AppendTimestamp(dst, t.UTC()), 'Z')
}

// AppendTime appends the Time that lies d after midnight.
func AppendTime(dst []byte, d time.Duration) []byte {
	size := magnitude(int64(d))
	seconds := size / 1e9
	dst = appendClock(appendSign(dst, d < 0), seconds/3600, int(seconds/60%60), int(seconds%60))
	return appendNanoseconds(dst, size%1e9)
}

// AppendInterval appends an Interval. Its three parts do not convert into each other.
func AppendInterval(dst []byte, months, days, nanoseconds int64) []byte {
	return interval{months: months, days: days, seconds: nanoseconds / 1e9, nanoseconds: nanoseconds % 1e9}.append(dst)
}

// AppendBinary appends \x and two hex digits for each byte.
func AppendBinary(dst, data []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), data) }

// AppendUUID appends the UUID whose bytes are id, most significant first.
func AppendUUID(dst []byte, id [16]byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for at := 4; at < 10; at += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[at:at+2])
	}
	return hex.AppendEncode(append(dst, '-'), id[10:])
}

func appendDay(dst []byte, year, month, day int) []byte {
	size := magnitude(int64(year))
	dst = appendTwo(appendPadded(appendSign(dst, year < 0), size/100), int(size%100))
	return appendTwo(append(appendTwo(append(dst, '-'), month), '-'), day)
}

func appendClock(dst []byte, hour uint64, minute, second int) []byte {
	return appendTwo(append(appendTwo(append(appendPadded(dst, hour), ':'), minute), ':'), second)
}

// appendNanoseconds appends a fraction of a second without trailing zeros.
func appendNanoseconds(dst []byte, nanoseconds uint64) []byte {
	if nanoseconds == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, 1e9+nanoseconds, 10)
	dst[point] = '.'
	return trimTrailingZeros(dst)
}

// appendPadded appends at least two digits.
func appendPadded(dst []byte, n uint64) []byte {
	if n < 100 {
		return appendTwo(dst, int(n))
	}
	return strconv.AppendUint(dst, n, 10)
}

func appendTwo(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendSign(dst []byte, negative bool) []byte {
	if negative {
		return append(dst, '-')
	}
	return dst
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func trimLeadingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

func trimTrailingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}
