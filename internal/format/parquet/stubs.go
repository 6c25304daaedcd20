package parquet

import "slices"

// rowState says what a batch gives of a row.
type rowState uint8

const (
	whole rowState = iota
	// stub has NULL in all but the kept columns: see Pair.
	stub
	omitted
)

// keeps reports whether a column is formatted for stubs too.
func (b *batch) keeps(column int) bool { return b.kept[column] && !b.dropsStubs }

func (b *batch) countStubs() (count int) {
	for _, state := range b.states {
		if state == stub {
			count++
		}
	}
	return count
}

// listWhole returns the rows that need all their cells. It also marks the deleted ones.
func (w *workspace) listWhole(b *batch) []int {
	for _, row := range b.deleted {
		b.states[row] = omitted
	}
	w.whole = slices.Grow(w.whole[:0], 1)
	for row, state := range b.states {
		if state == whole {
			w.whole = append(w.whole, row)
		}
	}
	return w.whole
}

// appendWithStubs is interleave for a batch that has states.
func (w *workspace) appendWithStubs(dst []byte, b *batch) ([]byte, error) {
	size := b.rows * len(w.columns)
	w.kept = w.kept[:0]
	for i, c := range w.columns {
		if b.keeps(i) {
			w.kept = append(w.kept, i)
			size += c.size()
			continue
		}
		for _, row := range w.whole {
			size += int(c.spans[row].size)
		}
	}
	if size > largestPage {
		return dst, errLargeBatch
	}
	dst = slices.Grow(dst, size+slack)[:size+slack]
	at := 0
	if b.dropsStubs {
		for _, row := range w.whole {
			at = putRow(dst, at, w.columns, row)
		}
		return dst[:at], nil
	}
	for row := 0; row < b.rows; row++ {
		if len(w.kept) == 1 {
			at, row = w.putKeys(dst, at, b.states, row)
		}
		switch {
		case row == b.rows:
		case b.states[row] == whole:
			at = putRow(dst, at, w.columns, row)
		case b.states[row] == stub:
			at = w.putStub(dst, at, row)
		}
	}
	return dst[:at], nil
}

func (w *workspace) putStub(dst []byte, at, row int) int {
	previous := 0
	for _, i := range w.kept {
		at = putCommas(dst, at, i-previous)
		at = w.columns[i].put(dst, at, row)
		previous = i
	}
	at = putCommas(dst, at, len(w.columns)-previous)
	dst[at-1] = '\n'
	return at
}

// putKeys is putStub for the stubs from a row on, if they have a single cell. It also returns the row after them.
func (w *workspace) putKeys(dst []byte, at int, states []rowState, row int) (end, nextRow int) {
	before := w.kept[0]
	after := len(w.columns) - before
	key := w.columns[before]
	for ; row < len(states) && states[row] == stub; row++ {
		at = putCommas(dst, key.put(dst, putCommas(dst, at, before), row), after)
		dst[at-1] = '\n'
	}
	return at, row
}

var commas = [slack]byte([]byte(",,,,,,,,,,,,,,,,"))

// putCommas may write into the slack.
func putCommas(dst []byte, at, count int) int {
	for i := at; i < at+count; i += slack {
		*(*[slack]byte)(dst[i : i+slack]) = commas
	}
	return at + count
}
