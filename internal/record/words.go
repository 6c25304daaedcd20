package record

import (
	"bytes"
	"encoding/binary"
	"unsafe"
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
	line := firstLine(window)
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

func firstLine(window []byte) []byte {
	if end := bytes.IndexByte(window, '\n'); end >= 0 {
		window = window[:end]
	}
	if end := bytes.IndexByte(window, '\r'); end >= 0 {
		window = window[:end]
	}
	return window
}

// splitWords is splitMarked with a short cut: where few cells are wanted and there is no quote, it marks only those,
// and leaves the counting to the standard library.
func splitWords(data []byte, delimiter byte, ends []int32, wanted int, steps *marks) (count, size, saw int) {
	const fewCells = 8
	if wanted > fewCells {
		return splitMarked(data, delimiter, ends, wanted, steps)
	}
	line := firstLine(data[:min(len(data), windowSize)])
	if len(line) == windowSize || bytes.IndexByte(line, quote) >= 0 {
		return splitMarked(data, delimiter, ends, wanted, steps)
	}
	end := -1
	for count < wanted && end < len(line) {
		end = skipUnquoted(line, end+1, delimiter)
		ends[count] = int32(end)
		count++
	}
	if end < len(line) {
		count += 1 + bytes.Count(line[end+1:], []byte{delimiter})
	}
	return count, len(line), 0
}

// markByte returns a bit for each byte of text that is the wanted one.
func markByte(text *[vectorStep]byte, wanted byte) uint64 {
	pattern := ones * uint64(wanted)
	others := func(at int) uint64 { return nonZeroBytes(binary.LittleEndian.Uint64(text[at:])^pattern) << at }
	return ^(others(0) | others(8) | others(16) | others(24) | others(32) | others(40) | others(48) | others(56))
}

// zeroBytes sets the high bit of a word's first byte that is 0, and of none before it.
func zeroBytes(word uint64) uint64 { return (word - ones) &^ word & highs }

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

// shortCell is the longest cell that sameShortCells compares.
const shortCell = 16

// leadingBytes has, for each size of a short cell, the bits of two words that are the cell's.
var leadingBytes = func() (masks [shortCell + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// suspectsWords is Suspects for records that compare in place.
func suspectsWords(a, b *Record, pairs []Pair, out []int32) (count int) {
	for i := sameShortCells(a, b, pairs); i < len(pairs); i += 1 + sameShortCells(a, b, pairs[i+1:]) {
		aField := a.field(int(pairs[i].A))
		bField := b.field(int(pairs[i].B))
		if string(aField) != string(bField) {
			out[count] = int32(i)
			count++
		}
	}
	return count
}

// sameShortCells counts the leading pairs of short cells that have the same bytes, or of which one is the other in
// quotes. Empty text in quotes differs from NULL. The loop has no call, so that its values stay in registers.
func sameShortCells(a, b *Record, pairs []Pair) int {
	for i, pair := range pairs {
		aText, aSize := a.span(pair.A)
		bText, bSize := b.span(pair.B)
		switch {
		case aSize == bSize:
		case bSize == aSize+2 && aSize > 0 && *(*byte)(bText) == quote:
			bText = unsafe.Add(bText, 1)
		case aSize == bSize+2 && bSize > 0 && *(*byte)(aText) == quote:
			aText = unsafe.Add(aText, 1)
			aSize = bSize
		default:
			return i
		}
		if aSize > shortCell || !sameStart((*[shortCell]byte)(aText), (*[shortCell]byte)(bText), &leadingBytes[aSize]) {
			return i
		}
	}
	return len(pairs)
}

// span returns a cell's raw bytes. comparesInPlace vouches for the room after them.
func (r *Record) span(cell int32) (text unsafe.Pointer, size uint32) {
	start := r.ends[cell] + 1
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(r.Raw)), start), uint32(r.ends[cell+1] - start)
}

func sameStart(a, b *[shortCell]byte, mask *[2]uint64) bool {
	first := binary.LittleEndian.Uint64(a[:]) ^ binary.LittleEndian.Uint64(b[:])
	second := binary.LittleEndian.Uint64(a[8:]) ^ binary.LittleEndian.Uint64(b[8:])
	return first&mask[0]|second&mask[1] == 0
}
