package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
	"unsafe"
)

// comparer finds the rows of a run whose stored values differ.
type comparer struct {
	// differs has an entry for each row of the old batch.
	differs []bool
	// inOrder is the index of a page that has none.
	inOrder [2][]uint32
}

var comparers = sync.Pool{New: func() any { return new(comparer) }}

// markStubs makes stubs of the rows of the runs that have the same stored values in both batches. It marks none if a
// pair of columns is stored in different ways, or a page is damaged.
func markStubs(batches [2]*batch, runs []run, columns [][2]int) {
	older := batches[oldSide]
	newer := batches[newSide]
	if slices.ContainsFunc(columns, func(cells [2]int) bool { return !storesAlike(batches, cells) }) {
		return
	}
	// Each worker first decodes the pages that no other has begun.
	for _, wait := range []bool{false, true} {
		if older.load(wait) != nil || newer.load(wait) != nil {
			return
		}
	}
	c := comparers.Get().(*comparer)
	defer comparers.Put(c)
	c.differs = append(c.differs[:0], make([]bool, older.rows)...)
	for _, cells := range columns {
		a := older.schema.columns[cells[oldSide]]
		b := newer.schema.columns[cells[newSide]]
		if a.shape == constant {
			continue
		}
		for _, r := range runs {
			c.compare(older.leaves[a.first][0].part(r, oldSide), newer.leaves[b.first][0].part(r, newSide), c.differs[r.first[oldSide]:][:r.rows])
		}
	}
	for _, r := range runs {
		differs := c.differs[r.first[oldSide]:][:r.rows]
		for side, b := range batches {
			from, _ := slices.BinarySearch(b.deleted, r.first[side])
			to, _ := slices.BinarySearch(b.deleted, r.first[side]+r.rows)
			for _, row := range b.deleted[from:to] {
				differs[row-r.first[side]] = true
			}
		}
		for i, isChanged := range differs {
			if !isChanged {
				older.states[r.first[oldSide]+i] = stub
				newer.states[r.first[newSide]+i] = stub
			}
		}
	}
}

// storesAlike reports whether the same stored value gives the same cell in a pair of columns.
func storesAlike(batches [2]*batch, cells [2]int) bool {
	a := batches[oldSide].schema.columns[cells[oldSide]]
	b := batches[newSide].schema.columns[cells[newSide]]
	if a.shape == constant || b.shape == constant {
		return a.shape == b.shape && bytes.Equal(a.cell, b.cell)
	}
	return a.isFlat() && b.isFlat() && batches[oldSide].schema.leaves[a.first].meaning() == batches[newSide].schema.leaves[b.first].meaning()
}

func (s segment) part(r run, side int) segment {
	return segment{s.page, s.from + r.first[side], s.from + r.first[side] + r.rows}
}

// compare sets differs for each slot whose values are not the same. Both leaves have the same physical type.
func (c *comparer) compare(a, b segment, differs []bool) {
	x := &a.page.values
	y := &b.page.values
	width := a.page.leaf.width
	// Values of a fixed width have spans in the encoding DELTA_BYTE_ARRAY.
	isPacked := width > 0 && x.spans == nil && y.spans == nil
	if a.page.index == nil && b.page.index == nil {
		if isPacked {
			comparePacked(x.data[a.from*width:a.to*width], y.data[b.from*width:b.to*width], width, differs)
			return
		}
		if x.spans != nil && y.spans != nil {
			compareSpans(x.data, y.data, x.spans[a.from:a.to], y.spans[b.from:b.to], differs)
			return
		}
	}
	i := c.indexOf(oldSide, a)
	j := c.indexOf(newSide, b)
	codes := a.page.dictionary.codesIn(b.page.dictionary)
	switch {
	case codes != nil:
		compareCodes(codes, i, j, differs)
	case isPacked && width <= 8:
		compareIndexedWords(x.data, y.data, i, j, width, differs)
	case x.spans != nil && y.spans != nil:
		compareIndexedSpans(x, y, i, j, differs)
	default:
		for row := range differs {
			if i[row] == absent || j[row] == absent {
				differs[row] = differs[row] || i[row] != j[row]
			} else {
				differs[row] = differs[row] || !bytes.Equal(x.at(int(i[row])), y.at(int(j[row])))
			}
		}
	}
}

func (c *comparer) indexOf(side int, s segment) []uint32 {
	if s.page.index != nil {
		return s.page.index[s.from:s.to]
	}
	index := c.inOrder[side][:0]
	for slot := s.from; slot < s.to; slot++ {
		index = append(index, uint32(slot))
	}
	c.inOrder[side] = index
	return index
}

// codeMap has, for each entry of a dictionary, the index of the same value in another, or unmapped.
type codeMap struct {
	other *page
	codes []uint32
}

const unmapped = absent - 1

// codesIn returns the codes of a codeMap, or nil unless both are small dictionaries. If the other has a value twice,
// rows with its first index pass for different, and are then compared as cells.
func (p *page) codesIn(other *page) []uint32 {
	const largest = 4 << 10
	if p == nil || other == nil || p.slots > largest || other.slots > largest {
		return nil
	}
	if known := p.codeMap.Load(); known != nil && known.other == other {
		return known.codes
	}
	indexes := make(map[string]uint32, other.slots)
	for i := range other.slots {
		// The map does not outlast the page, and its values may be long.
		stored := other.values.at(i)
		indexes[unsafe.String(unsafe.SliceData(stored), len(stored))] = uint32(i)
	}
	codes := slices.Repeat([]uint32{unmapped}, p.slots)
	for i := range codes {
		if code, found := indexes[string(p.values.at(i))]; found {
			codes[i] = code
		}
	}
	p.codeMap.Store(&codeMap{other, codes})
	return codes
}

func compareCodes(codes, x, y []uint32, differs []bool) {
	y = y[:len(x)]
	for row, code := range x {
		if int(code) < len(codes) {
			code = codes[code]
		}
		if code != y[row] {
			differs[row] = true
		}
	}
}

// firstDifference returns the index of the first byte that differs, or the length of both.
func firstDifference(a, b []byte) int {
	if bytes.Equal(a, b) {
		return len(a)
	}
	at := 0
	for _, step := range [...]int{256, 8, 1} {
		for at+step <= len(a) && bytes.Equal(a[at:at+step], b[at:at+step]) {
			at += step
		}
	}
	return at
}

func comparePacked(a, b []byte, width int, differs []bool) {
	for row := 0; row < len(differs); row++ {
		row += firstDifference(a[row*width:], b[row*width:]) / width
		if row < len(differs) {
			differs[row] = true
		}
	}
}

// compareSpans takes values that ascend in their data. Where those of both sides are laid out alike, it compares
// their bytes in one piece.
func compareSpans(a, b []byte, x, y []span, differs []bool) {
	y = y[:len(x)]
	for row := 0; row < len(x); {
		if x[row].size != y[row].size {
			differs[row] = true
			row++
			continue
		}
		shift := y[row].start - x[row].start
		end := row + 1
		for end < len(x) && y[end] == (span{x[end].start + shift, x[end].size}) {
			end++
		}
		last := x[end-1].start + x[end-1].size
		for row < end {
			at := x[row].start + uint32(firstDifference(a[x[row].start:last], b[y[row].start:last+shift]))
			if at == last {
				break
			}
			for x[row].start+x[row].size <= at {
				row++
			}
			differs[row] = true
			row++
		}
		row = end
	}
}

// compareIndexedWords takes values of up to eight bytes. It reads into the slack.
func compareIndexedWords(a, b []byte, x, y []uint32, width int, differs []bool) {
	mask := ^uint64(0) >> (64 - 8*width)
	y = y[:len(x)]
	for row, i := range x {
		j := y[row]
		if i == absent || j == absent {
			differs[row] = differs[row] || i != j
			continue
		}
		if (wordAt(a, int(i)*width)^wordAt(b, int(j)*width))&mask != 0 {
			differs[row] = true
		}
	}
}

func wordAt(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8]) }

// firstBytes has, for each size, the masks for that many bytes of two words.
var firstBytes = func() (masks [slack + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// compareIndexedSpans reads into the slack.
func compareIndexedSpans(a, b *values, x, y []uint32, differs []bool) {
	y = y[:len(x)]
	for row, i := range x {
		j := y[row]
		if i == absent || j == absent {
			differs[row] = differs[row] || i != j
			continue
		}
		s := a.spans[i]
		t := b.spans[j]
		if s.size != t.size || s.size > slack {
			differs[row] = differs[row] || !bytes.Equal(a.data[s.start:][:s.size], b.data[t.start:][:t.size])
			continue
		}
		p := (*[slack]byte)(a.data[s.start : int(s.start)+slack])
		q := (*[slack]byte)(b.data[t.start : int(t.start)+slack])
		masks := &firstBytes[s.size]
		if (wordAt(p[:], 0)^wordAt(q[:], 0))&masks[0]|(wordAt(p[:], 8)^wordAt(q[:], 8))&masks[1] != 0 {
			differs[row] = true
		}
	}
}
