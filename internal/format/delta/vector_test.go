package delta

import (
	"slices"
	"testing"

	"github.com/rowdrift/rowdrift/internal/format/delta/deltatest"
)

// FuzzVector holds an accepted vector to what the Parquet reader relies on: rows that ascend, within the block.
func FuzzVector(f *testing.F) {
	f.Add(deltatest.Vector(0, 3, 70_000))
	// One run, of the rows 2 to 9.
	f.Add(append(deltatest.Vector()[:16], "\x3b\x30\x00\x00\x01\x00\x00\x07\x00\x01\x00\x02\x00\x07\x00"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		const count = 100_000
		rows, err := parseVector(data)
		if err != nil {
			return
		}
		deleted := rows.Among(1, count)
		if len(deleted) > 0 && (deleted[0] < 0 || !slices.IsSorted(deleted) || len(slices.Compact(slices.Clone(deleted))) != len(deleted)) {
			t.Errorf("the rows are %v", deleted)
		}
	})
}
