package parquet

import (
	"hash/maphash"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// run is rows that follow each other in two batches, and are likely to have the same keys in both.
type run struct {
	// first is indexed by the side.
	first [2]int
	rows  int
}

// aligner guesses which rows of two tables have the same key, on the assumption that both are in much the same order.
// It knows each key only by a number: the key itself if that is one integer, and otherwise a hash.
type aligner struct {
	// older has the keys of one block of the old table, and newer those of the new table that are not yet passed.
	older, newer []uint64
	runs         []run
}

// align returns the runs, which are valid until the next call, and how many of the new keys it has passed and dropped.
func (a *aligner) align() (runs []run, passed int) {
	// A few inserted rows are found at once. The search for the end of many is made less and less often.
	const near = 16
	runs = a.runs[:0]
	misses := 0
	for row := 0; row < len(a.older); {
		ahead := a.newer[passed:]
		if misses < 4 || misses&(misses-1) != 0 {
			ahead = ahead[:min(len(ahead), near)]
		}
		inserted := slices.Index(ahead, a.older[row])
		if inserted < 0 {
			misses++
			row++
			continue
		}
		misses = 0
		passed += inserted
		rows := commonPrefix(a.older[row:], a.newer[passed:])
		runs = append(runs, run{[2]int{row, passed}, rows})
		row += rows
		passed += rows
	}
	if len(runs) == 0 {
		passed = a.guessUnmatched()
	}
	a.runs = runs
	a.newer = slices.Delete(a.newer, 0, passed)
	return runs, passed
}

// guessUnmatched returns how many new rows to pass if none has a partner in the block. Keys that ascend tell which table is
// behind. Otherwise a short block is taken to be deleted, and a long one to be replaced.
func (a *aligner) guessUnmatched() int {
	if slices.IsSorted(a.older) && slices.IsSorted(a.newer) {
		behind, _ := slices.BinarySearch(a.newer, a.older[len(a.older)-1])
		return behind
	}
	if len(a.older) < len(a.newer)/16 {
		return 0
	}
	return min(len(a.older), len(a.newer))
}

func commonPrefix(a, b []uint64) int {
	b = b[:min(len(a), len(b))]
	for i, key := range b {
		if a[i] != key {
			return i
		}
	}
	return len(b)
}

// signBit is flipped in the number of an integer key, so that both have the same order.
const signBit = 1 << 63

var keySeed = maphash.MakeSeed()

// appendKeys appends the number of each row's key. It reports false for a nil batch, and for a key that is nested or
// cannot be decoded.
func (b *batch) appendKeys(keys []uint64, columns [][2]int, side int) (_ []uint64, ok bool) {
	if b == nil {
		return keys, false
	}
	known := len(keys)
	keys = append(keys, make([]uint64, b.rows)...)
	for _, cells := range columns {
		n := b.schema.columns[cells[side]]
		if n.shape == constant {
			continue
		}
		if !n.isFlat() || b.leaves[n.first][0].page.load(true) != nil {
			return keys[:known], false
		}
		b.leaves[n.first][0].addToKeys(keys[known:])
	}
	return keys, true
}

func (s segment) addToKeys(keys []uint64) {
	const prime = 0x9e3779b97f4a7c15
	physical := s.page.leaf.physical
	if physical == format.Int64 && s.page.index == nil {
		stored := s.page.values.data[8*s.from:]
		for row := range keys {
			keys[row] = keys[row]*prime + (wordAt(stored, 8*row) ^ signBit)
		}
		return
	}
	for row := range keys {
		stored, present := s.page.at(s.from + row)
		keys[row] *= prime
		switch {
		case !present:
		case physical == format.Int32 || physical == format.Int64:
			keys[row] += uint64(signed(stored)) ^ signBit
		default:
			keys[row] += maphash.Bytes(keySeed, stored)
		}
	}
}
