package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const secondsPerDay = 24 * 60 * 60

func signed(stored []byte) int64 {
	if len(stored) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(stored)))
	}
	return int64(binary.LittleEndian.Uint64(stored))
}

func appendBoolean(dst, stored []byte) []byte { return strconv.AppendBool(dst, stored[0] != 0) }

func appendSigned(dst, stored []byte) []byte { return appendInt(dst, signed(stored)) }

func appendUnsigned(dst, stored []byte) []byte {
	return appendUint(dst, uint64(signed(stored))&(math.MaxUint64>>(64-8*len(stored))))
}

func appendFloat(dst, stored []byte) []byte {
	if len(stored) == 4 {
		return value.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(stored))), 32)
	}
	return value.AppendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(stored)), 64)
}

// appendFloat16 finds the fewest digits that are nearer to the value than to its neighbours.
func appendFloat16(dst, stored []byte) []byte {
	const infinity = 0x7c00
	bits := binary.LittleEndian.Uint16(stored)
	sign := 1 - 2*float64(bits>>15)
	bits &= 0x7fff
	switch {
	case bits > infinity:
		return value.AppendFloat(dst, math.NaN(), 64)
	case bits == infinity:
		return value.AppendFloat(dst, math.Inf(int(sign)), 64)
	case bits == 0:
		return value.AppendFloat(dst, math.Copysign(0, sign), 64)
	}
	exact := float16(bits)
	low := (float16(bits-1) + exact) / 2
	high := (exact + float16(bits+1)) / 2
	var room [24]byte
	for digits := 0; ; digits++ {
		short, _ := strconv.ParseFloat(string(strconv.AppendFloat(room[:0], exact, 'e', digits, 64)), 64)
		if low < short && short < high {
			return value.AppendFloat(dst, sign*short, 64)
		}
	}
}

func float16(bits uint16) float64 {
	if exponent := int(bits >> 10); exponent > 0 {
		return math.Ldexp(float64(1<<10|bits&0x3ff), exponent-25)
	}
	return math.Ldexp(float64(bits), -24)
}

func decimalFormatter(isBytes bool, scale int) func(dst, stored []byte) []byte {
	if isBytes {
		return func(dst, stored []byte) []byte { return appendTwosComplement(dst, stored, scale) }
	}
	return func(dst, stored []byte) []byte { return appendDecimal(dst, signed(stored), scale) }
}

// appendTwosComplement is appendDecimal for a big-endian integer of any length.
func appendTwosComplement(dst, stored []byte, scale int) []byte {
	for len(stored) > 8 && int8(stored[0]) == int8(stored[1])>>7 {
		stored = stored[1:]
	}
	if len(stored) > 8 {
		n := new(big.Int).SetBytes(stored)
		if int8(stored[0]) < 0 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
		var room [48]byte
		return value.AppendScaled(dst, n.Append(room[:0], 10), scale)
	}
	var n int64
	for i, b := range stored {
		n = n<<8 | int64(b)
		if i == 0 {
			n = int64(int8(b))
		}
	}
	return appendDecimal(dst, n, scale)
}

// appendInfinity follows DuckDB, which stores infinities as the extremes of the integer.
func appendInfinity(dst []byte, n int64) []byte {
	if n < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendDate(dst, stored []byte) []byte {
	days := signed(stored)
	if days == math.MaxInt32 || days == -math.MaxInt32 {
		return appendInfinity(dst, days)
	}
	return value.AppendDate(dst, time.Unix(days*secondsPerDay, 0).UTC())
}

func timeFormatter(unit time.Duration) func(dst, stored []byte) []byte {
	return func(dst, stored []byte) []byte { return value.AppendTime(dst, time.Duration(signed(stored))*unit) }
}

// timestampFormatter takes the kind Timestamp or Instant.
func timestampFormatter(unit time.Duration, kind table.Kind) func(dst, stored []byte) []byte {
	return func(dst, stored []byte) []byte {
		n := signed(stored)
		// Dividing by a constant is several times as fast.
		switch {
		case n == math.MaxInt64 || n == -math.MaxInt64:
			return appendInfinity(dst, n)
		case unit == time.Millisecond:
			dst = appendTimestamp(dst, n/1e3, n%1e3*1e6)
		case unit == time.Microsecond:
			dst = appendTimestamp(dst, n/1e6, n%1e6*1e3)
		default:
			dst = appendTimestamp(dst, n/1e9, n%1e9)
		}
		if kind == table.Instant {
			dst = append(dst, 'Z')
		}
		return dst
	}
}

// int96 reads the nanoseconds of the day, and then the Julian day.
func int96(stored []byte) time.Time {
	const julianEpoch = 2440588
	return time.Unix((signed(stored[8:])-julianEpoch)*secondsPerDay, signed(stored[:8])).UTC()
}

func appendInt96(dst, stored []byte) []byte { return value.AppendTimestamp(dst, int96(stored)) }

func appendInterval(dst, stored []byte) []byte {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(stored[4*i:])) }
	return value.AppendInterval(dst, part(0), part(1), part(2)*int64(time.Millisecond))
}
