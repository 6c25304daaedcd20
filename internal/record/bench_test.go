package record

import (
	"strconv"
	"strings"
	"testing"
)

// wideRow is like a row of the benchmark's tables: a key and 20 strings of 6 to 13 letters.
func wideRow(quotes string) []byte {
	row := strconv.Itoa(1234567)
	for column := range 20 {
		row += "," + quotes + strings.Repeat("x", 6+column*5%8) + quotes
	}
	return []byte(row + "\n")
}

// startCounting marks a place in the log of instructions.
//
//go:noinline
func startCounting() {}

// BenchmarkRow is what scripts/instructions.sh counts.
func BenchmarkRow(b *testing.B) {
	layout := &Layout{Delimiter: ',', Columns: 21}
	bare := []byte(strings.Repeat(string(wideRow("")), 100))
	quoted := []byte(strings.Repeat(string(wideRow(`"`)), 100))
	split := func(data []byte, cells int) func(*testing.B) {
		return func(b *testing.B) {
			r := New(layout)
			r.Expect(cells)
			startCounting()
			for range b.N {
				r.Load(data)
			}
		}
	}
	b.Run("key", split(bare, 1))
	b.Run("cells", split(bare, allCells))
	b.Run("quoted", split(quoted, allCells))
	b.Run("compare", func(b *testing.B) {
		older := New(layout)
		newer := New(layout)
		older.Load(bare)
		newer.Load(quoted)
		var pairs []Pair
		for cell := range int32(20) {
			pairs = append(pairs, Pair{cell + 1, cell + 1})
		}
		out := make([]int32, len(pairs))
		startCounting()
		for range b.N {
			Suspects(older, newer, pairs, out)
		}
	})
	b.Run("classify", func(b *testing.B) {
		startCounting()
		for range b.N / 100 {
			Classify(bare)
		}
	})
}
