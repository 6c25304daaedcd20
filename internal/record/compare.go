package record

import "unsafe"

// Pair names a cell of one record and a cell of another.
type Pair struct{ A, B int32 }

// Suspects returns the indexes in pairs of the cells that may differ. Every other pair holds the same text, or two
// NULLs. The result is stored in out, whose capacity must be at least len(pairs).
func Suspects(a, b *Record, pairs []Pair, out []int32) []int32 {
	out = out[:len(pairs)]
	a.findAllCells()
	b.findAllCells()
	if a.comparesInPlace() && b.comparesInPlace() {
		if !hasAVX2 {
			return out[:suspectsWords(a, b, pairs, out)]
		}
		return out[:suspectsAVX2(unsafe.SliceData(a.Raw), &a.ends[0], unsafe.SliceData(b.Raw), &b.ends[0], pairs, unsafe.SliceData(out))]
	}
	out = out[:0]
	for i, pair := range pairs {
		aText, aNull := a.Cell(int(pair.A))
		bText, bNull := b.Cell(int(pair.B))
		if aNull != bNull || string(aText) != string(bText) {
			out = append(out, int32(i))
		}
	}
	return out
}

// comparesInPlace reports whether a kernel can compare the raw cells: none needs unescaping, NULL has no
// marker, and the buffer has room for a vector load after the last cell.
func (r *Record) comparesInPlace() bool {
	return r.saw&sawEscapedQuote == 0 && r.layout.Null == "" && cap(r.Raw)-len(r.Raw) > 32
}
