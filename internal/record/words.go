package record

import (
	"bytes"
	"encoding/binary"
)

// The kernels for any processor. They read eight bytes at a time, and leave the search for a single byte to the
// standard library.

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// markWords marks the first line of a window, and returns its length: that of the window, if no line ends in it.
// Marks past the line mean nothing. It reads less than vectorStep bytes past the window.
func markWords(window []byte, delimiter byte, steps *marks) (length int) {
	line := window
	if end := bytes.IndexByte(line, '\n'); end >= 0 {
		line = line[:end]
	}
	if end := bytes.IndexByte(line, '\r'); end >= 0 {
		line = line[:end]
	}
	hasQuotes := bytes.IndexByte(line, quote) >= 0
	for at := 0; at < len(line); at += vectorStep {
		text := (*[vectorStep]byte)(line[at : at+vectorStep])
		s := step{delimiters: markByte(text, delimiter)}
		if hasQuotes {
			s.quotes = markByte(text, quote)
		}
		steps[uint(at)/vectorStep%windowSteps] = s
	}
	return len(line)
}

// markByte returns a bit for each byte of text that is the wanted one.
func markByte(text *[vectorStep]byte, wanted byte) uint64 {
	pattern := ones * uint64(wanted)
	others := func(at int) uint64 { return nonZeroBytes(binary.LittleEndian.Uint64(text[at:])^pattern) << at }
	return ^(others(0) | others(8) | others(16) | others(24) | others(32) | others(40) | others(48) | others(56))
}

// nonZeroBytes returns a bit for each byte of a word that is not 0.
func nonZeroBytes(word uint64) uint64 {
	const (
		lows = ^uint64(highs)
		// gather moves the high bit of each byte into the top byte of a product.
		gather = 0x0002040810204081
	)
	return ((word&lows + lows) | word) & highs * gather >> 56
}

func classifyWords(data []byte) (quotes, nonASCII bool) {
	quotes = bytes.IndexByte(data, quote) >= 0
	var all uint64
	for ; len(data) >= vectorStep; data = data[vectorStep:] {
		word := func(at int) uint64 { return binary.LittleEndian.Uint64(data[at:]) }
		all |= word(0) | word(8) | word(16) | word(24) | word(32) | word(40) | word(48) | word(56)
	}
	for _, b := range data {
		all |= uint64(b)
	}
	return quotes, all&highs != 0
}

// shortCell is the longest cell that suspectsWords compares without a call.
const shortCell = 16

// leadingBytes has, for each size of a short cell, the bits of two words that are the cell's.
var leadingBytes = func() (masks [shortCell + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// suspectsWords is Suspects for records that compare in place. Two cells are cleared if they have the same bytes, or
// one is the other in quotes. Empty text in quotes differs from NULL.
func suspectsWords(a, b *Record, pairs []Pair, out []int32) (count int) {
	aRaw := a.Raw[:cap(a.Raw)]
	bRaw := b.Raw[:cap(b.Raw)]
	for i, pair := range pairs {
		aStart, aSize := a.span(pair.A)
		bStart, bSize := b.span(pair.B)
		switch {
		case aSize == bSize:
		case bSize == aSize+2 && aSize > 0 && bRaw[bStart] == quote:
			bStart++
			bSize -= 2
		case aSize == bSize+2 && bSize > 0 && aRaw[aStart] == quote:
			aStart++
			aSize -= 2
		}
		var same bool
		if aSize == bSize && aSize <= shortCell {
			same = sameStart((*[shortCell]byte)(aRaw[aStart:]), (*[shortCell]byte)(bRaw[bStart:]), &leadingBytes[aSize])
		} else {
			same = string(aRaw[aStart:][:aSize]) == string(bRaw[bStart:][:bSize])
		}
		if !same {
			out[count] = int32(i)
			count++
		}
	}
	return count
}

func (r *Record) span(cell int32) (start, size uint) {
	start = uint(r.ends[cell] + 1)
	return start, uint(r.ends[cell+1]) - start
}

func sameStart(a, b *[shortCell]byte, mask *[2]uint64) bool {
	first := binary.LittleEndian.Uint64(a[:]) ^ binary.LittleEndian.Uint64(b[:])
	second := binary.LittleEndian.Uint64(a[8:]) ^ binary.LittleEndian.Uint64(b[8:])
	return first&mask[0]|second&mask[1] == 0
}
