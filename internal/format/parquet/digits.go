package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
)

// This file formats the usual integers, decimals and timestamps eight digits at a time, and leaves the others to
// strconv and package value, whose results it must match.

// zeroDigits turns each byte of a word from a number into its digit.
const zeroDigits = 0x3030303030303030

// eightDigits returns the digits of a number below 1e8 as a byte each, from 0 to 9, with the first in the lowest.
func eightDigits(n uint64) uint64 {
	// Each step halves every lane of the word, dividing by a multiplication and a shift.
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	return splitPairs(hundreds | (fours-100*hundreds)<<16)
}

// splitPairs is the last step of eightDigits, for four numbers below 100.
func splitPairs(pairs uint64) uint64 {
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-10*tens)<<8
}

// appendWord appends the first bytes of a word.
func appendWord(dst []byte, word uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+size]
}

func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e16 {
		return strconv.AppendUint(dst, n, 10)
	}
	first := n
	if n >= 1e8 {
		first = n / 1e8
	}
	digits := eightDigits(first)
	// The last digit stays even if it is 0.
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	dst = appendWord(dst, (digits|zeroDigits)>>(8*zeros), 8-zeros)
	if n >= 1e8 {
		dst = appendWord(dst, eightDigits(n%1e8)|zeroDigits, 8)
	}
	return dst
}

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendUint(append(dst, '-'), -uint64(n))
	}
	return appendUint(dst, uint64(n))
}

// appendDecimal appends an integer that is divided by ten to the power of scale.
func appendDecimal(dst []byte, n int64, scale int) []byte {
	start := len(dst)
	if n < 0 {
		start++
	}
	text := appendInt(dst, n)
	switch {
	case scale == 0:
		return text
	case scale >= len(text)-start:
		var room [24]byte
		return value.AppendScaled(dst, append(room[:0], text[len(dst):]...), scale)
	}
	text = append(text, '.')
	for at := len(text) - 1; at >= len(text)-scale; at-- {
		text[at] = text[at-1]
	}
	text[len(text)-1-scale] = '.'
	return text
}

// appendTimestamp appends the time that lies some seconds and nanoseconds after 1970, as UTC shows it.
func appendTimestamp(dst []byte, seconds, nanoseconds int64) []byte {
	const year10000 = 253402300800
	if seconds < 0 || seconds >= year10000 || nanoseconds < 0 || nanoseconds >= 1e9 {
		return value.AppendTimestamp(dst, time.Unix(seconds, nanoseconds).UTC())
	}
	year, month, day := time.Unix(seconds, 0).UTC().Date()
	date := splitPairs(uint64(year)/100|uint64(year)%100<<16|uint64(month)<<32|uint64(day)<<48) | zeroDigits
	inDay := uint64(seconds) % secondsPerDay
	clock := splitPairs(inDay/3600|inDay/60%60<<16|inDay%60<<32|uint64(nanoseconds)/1e7<<48) | zeroDigits
	const longest = len("2006-01-02T15:04:05.999999999")
	dst = slices.Grow(dst, 32)
	text := (*[32]byte)(dst[len(dst) : len(dst)+32])
	binary.LittleEndian.PutUint64(text[0:], date&0xffffffff|'-'<<32|date>>32&0xffff<<40|'-'<<56)
	binary.LittleEndian.PutUint64(text[8:], date>>48|'T'<<16|clock&0xffff<<24|':'<<40|clock>>16<<48)
	binary.LittleEndian.PutUint64(text[16:], ':'|clock>>32&0xffff<<8|'.'<<24|clock>>48<<32)
	if nanoseconds == 0 {
		return dst[:len(dst)+len("2006-01-02T15:04:05")]
	}
	last := eightDigits(uint64(nanoseconds) % 1e8)
	binary.LittleEndian.PutUint64(text[21:], last|zeroDigits)
	return dst[:len(dst)+longest-bits.LeadingZeros64(last)/8]
}
