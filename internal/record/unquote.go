package record

import (
	"math/bits"
	"slices"
)

// WithoutQuotes returns a record that has quoted cells as it would be without the quotes, in the room of buffer.
// It reports false if there are none, or if a cell holds a quote or a line end.
//
// A cell that holds a delimiter becomes two. So if the result has as many cells as the record, they have the same text.
func (r *Record) WithoutQuotes(buffer []byte) (_ []byte, ok bool) {
	if r.saw != sawQuotedCell || cap(r.Raw)-len(r.Raw) < 2*vectorStep {
		return buffer, false
	}
	size := len(r.Raw) + vectorStep
	buffer = slices.Grow(buffer[:0], size)[:size]
	if hasAVX2 {
		return buffer[:dropQuotesAVX2(&buffer[0], r.Raw, &selections)], true
	}
	return buffer[:dropQuotesWords(buffer, r.Raw)], true
}

// selections has the positions of the set bits of each byte.
var selections = func() (positions [256][8]byte) {
	for set := range positions {
		count := 0
		for left := uint(set); left != 0; left &= left - 1 {
			positions[set][count] = byte(bits.TrailingZeros(left))
			count++
		}
	}
	return positions
}()

// dropQuotesWords is dropQuotesAVX2 for any processor. It reads less than two steps past text.
func dropQuotesWords(dst, text []byte) (size int) {
	const short = 16
	padded := text[:cap(text)]
	start := 0
	for at := 0; at < len(text); at += vectorStep {
		quotes := markByte((*[vectorStep]byte)(padded[at:]), quote)
		quotes &= ^uint64(0) >> (max(at+vectorStep-len(text), 0) & (vectorStep - 1))
		for ; quotes != 0; quotes &= quotes - 1 {
			end := at + bits.TrailingZeros64(quotes)
			if end-start <= short {
				*(*[short]byte)(dst[size:]) = [short]byte(padded[start:])
			} else {
				copy(dst[size:], text[start:end])
			}
			size += end - start
			start = end + 1
		}
	}
	return size + copy(dst[size:], text[start:])
}
