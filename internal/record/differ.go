package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Differ finds the cells in which two records have other bytes, without splitting either. It passes over what they
// share, and counts the delimiters on the way:
//
//	1,Ann,Oslo,NO
//	1,Ann,Bergen,NO     cell 2, from Oslo to Bergen
//
// It gives up at a quote, where the records have different numbers of cells, and near the end of either's data.
type Differ struct {
	// Cell is the index of the cell that Next has found, and A and B are its bytes.
	Cell int
	A, B []byte

	a, b      []byte
	delimiter byte
	// aEnd and bEnd are how far the records have been read. Both are in the same cell.
	aEnd, bEnd int
	hasEnded   bool
}

// Reset starts on the records with which a and b begin.
func (d *Differ) Reset(a, b []byte, delimiter byte) {
	d.a = a
	d.b = b
	d.delimiter = delimiter
	d.Cell = 0
	d.aEnd = 0
	d.bEnd = 0
	d.hasEnded = false
}

// Next moves to the next cell that differs. If there is none, Sizes tells why.
func (d *Differ) Next() bool {
	a := d.a
	b := d.b
	same, delimiters := sameText(a[d.aEnd:], b[d.bEnd:], d.delimiter)
	if same < 0 {
		return false
	}
	d.Cell += delimiters
	aStop := d.aEnd + same
	bStop := d.bEnd + same
	if isLineEnd(a[aStop]) && isLineEnd(b[bStop]) {
		d.aEnd = aStop
		d.bEnd = bStop
		d.hasEnded = true
		return false
	}
	d.aEnd = plainEnd(a, aStop, d.delimiter)
	d.bEnd = plainEnd(b, bStop, d.delimiter)
	if d.aEnd < 0 || d.bEnd < 0 || isLineEnd(a[d.aEnd]) != isLineEnd(b[d.bEnd]) {
		return false
	}
	start := aStop
	for start > 0 && a[start-1] != d.delimiter {
		start--
	}
	d.A = a[start:d.aEnd]
	d.B = b[bStop-(aStop-start) : d.bEnd]
	return true
}

// Sizes follows the last Next. It returns the size of each record and their number of cells, unless the Differ gave up.
func (d *Differ) Sizes() (a, b, cells int, ok bool) { return d.aEnd, d.bEnd, d.Cell + 1, d.hasEnded }

// plainEnd finds the next delimiter or line end. It returns -1 if a quote comes first, or the last bytes of data.
func plainEnd(data []byte, at int, delimiter byte) int {
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		found := zeroBytes(word^(ones*uint64(delimiter))) | zeroBytes(word^(ones*'\n')) | zeroBytes(word^(ones*'\r')) | zeroBytes(word^(ones*quote))
		if found == 0 {
			continue
		}
		end := at + bits.TrailingZeros64(found)/8
		if data[end] == quote {
			return -1
		}
		return end
	}
	return -1
}

// sameText returns the size of what a and b start with alike, up to a quote or a line end, and the delimiters in
// that. Both go on after it. The size is -1 if it gives up.
func sameText(a, b []byte, delimiter byte) (size, delimiters int) {
	if hasAVX2 {
		return sameTextAVX2(a, b, delimiter)
	}
	return sameTextWords(a, b, delimiter)
}

func sameTextWords(a, b []byte, delimiter byte) (size, delimiters int) {
	end := min(len(a), len(b))
	for size < end {
		window := a[size:min(size+windowSize, end)]
		text := window
		if lineEnd := bytes.IndexByte(text, '\n'); lineEnd >= 0 {
			text = text[:lineEnd]
		}
		text = text[:commonPrefix(text, b[size:])]
		if stop := bytes.IndexByte(text, '\r'); stop >= 0 {
			text = text[:stop]
		}
		if stop := bytes.IndexByte(text, quote); stop >= 0 {
			text = text[:stop]
		}
		size += len(text)
		delimiters += bytes.Count(text, []byte{delimiter})
		if len(text) < len(window) {
			return size, delimiters
		}
	}
	return -1, 0
}

// commonPrefix counts the leading bytes of a that b has too. b must be no shorter.
func commonPrefix(a, b []byte) (size int) {
	b = b[:len(a)]
	for ; size+8 <= len(a); size += 8 {
		if differ := binary.LittleEndian.Uint64(a[size:size+8]) ^ binary.LittleEndian.Uint64(b[size:size+8]); differ != 0 {
			return size + bits.TrailingZeros64(differ)/8
		}
	}
	for size < len(a) && a[size] == b[size] {
		size++
	}
	return size
}
