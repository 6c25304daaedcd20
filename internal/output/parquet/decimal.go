package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	pq "github.com/parquet-go/parquet-go"
)

// The precisions of a decimal in 32, 64 and 128 bits. Few readers take more.
const (
	int32Digits = 9
	int64Digits = 18
	mostDigits  = 38
)

// digits counts those before and after a decimal's point.
type digits struct{ whole, scale int }

func (d *digits) widen(other digits) {
	d.whole = max(d.whole, other.whole)
	d.scale = max(d.scale, other.scale)
}

func splitDecimal(text []byte) (negative bool, whole, fraction []byte) {
	text, negative = bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ = bytes.Cut(text, []byte("."))
	return negative, bytes.TrimLeft(whole, "0"), fraction
}

// countDigits returns more than mostDigits for NaN and the infinities, so that their column becomes text.
func countDigits(text []byte) digits {
	_, whole, fraction := splitDecimal(text)
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	if len(text) == 0 || bytes.ContainsFunc(whole, notDigit) || bytes.ContainsFunc(fraction, notDigit) {
		return digits{whole: mostDigits + 1}
	}
	return digits{len(whole), len(fraction)}
}

// decimalEncoding does not check its values: d must cover all of them.
func decimalEncoding(d digits) encoding {
	if d.whole+d.scale <= int64Digits {
		return decimalOf(int64Digits, d.scale)
	}
	return decimalOf(mostDigits, d.scale)
}

func decimalOf(precision, scale int) encoding {
	if precision <= int32Digits {
		return encoding{pq.Decimal(scale, precision, pq.Int32Type), func(text []byte, _ *arena) (pq.Value, bool) {
			_, low := unscaled(text, scale)
			return pq.Int32Value(int32(low)), true
		}}
	}
	if precision <= int64Digits {
		return encoding{pq.Decimal(scale, precision, pq.Int64Type), func(text []byte, _ *arena) (pq.Value, bool) {
			_, low := unscaled(text, scale)
			return pq.Int64Value(int64(low)), true
		}}
	}
	return encoding{pq.Decimal(scale, precision, pq.FixedLenByteArrayType(16)), func(text []byte, a *arena) (pq.Value, bool) {
		high, low := unscaled(text, scale)
		grown := binary.BigEndian.AppendUint64(*a, high)
		grown = binary.BigEndian.AppendUint64(grown, low)
		return pq.FixedLenByteArrayValue(a.keep(grown)), true
	}}
}

// unscaled returns a decimal times ten to the power of scale, in two's complement.
func unscaled(text []byte, scale int) (high, low uint64) {
	negative, whole, fraction := splitDecimal(text)
	for i := range len(whole) + scale {
		digit := byte('0')
		if i < len(whole) {
			digit = whole[i]
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)]
		}
		overflow, product := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(product, uint64(digit-'0'), 0)
		high = high*10 + overflow + carry
	}
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	return high, low
}
