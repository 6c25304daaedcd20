// Package observed keeps what a history has seen and its versions do not show, on a [Shelf] beside it.
//
// A history must not depend on the order of loading. So when data comes late, the observations after it are
// recovered and made again. Most follow from the versions: one that starts in March is a row that was seen in March.
// The rest is kept here, in two forms:
//
//   - An [Extract] says that a run saw every key at some time. It is one record, however many rows were unchanged.
//   - A [Note] is about one key: a change that altered nothing, the columns that a partial update set, its
//     position in a log, or the values that it overwrote in place.
//
// Nothing is ever updated. A run appends its notes in compressed blocks, and only a run with late data reads any, so
// they cost little while data comes in order. Package timeline puts them together with the versions.
package observed

import (
	"bytes"
	"time"

	"github.com/rowdrift/rowdrift/internal/feed"
)

// Moment places an observation among the others of its key.
type Moment struct {
	// At is its time as the history has it: cut to the column's unit, and not before the version that it found.
	At time.Time `json:"at"`
	// Stated is the time that its input gave. It is zero if At is from the clock.
	Stated time.Time `json:"stated,omitzero"`
	// Position is that in the source's log, or empty.
	Position string `json:"position,omitempty"`
	// Run is the number of the run that loaded it. A run that recovers an observation keeps that.
	Run int64 `json:"-"`
}

// ComparePositions orders two moments by their log. It returns 0 unless both have a position.
func ComparePositions(a, b string) int {
	if a == "" || b == "" {
		return 0
	}
	var first, second [64]byte
	return bytes.Compare(feed.AppendOrder(first[:0], a), feed.AppendOrder(second[:0], b))
}

// Extract is a run that compared the history with a table, or a feed's truncate, which is an extract without rows.
type Extract struct {
	Moment
	// Deletes is the run's value of --deletes.
	Deletes string `json:"deletes"`
	// Columns are those that it had.
	Columns Columns `json:"columns"`
	// IsPartial is set if it says nothing of the keys that it did not change, other than in notes.
	// Otherwise it found each key as the history then has it, but for those with an Absent note.
	IsPartial bool `json:"partial,omitempty"`
	// Listed is the sum of the hashes of the keys that it lists as lacking or as unchanged.
	Listed uint64 `json:"listed,omitempty,string"`
}

// Repeats reports whether it says just what another does.
func (e *Extract) Repeats(other *Extract) bool {
	isSameKind := e.Deletes == other.Deletes && e.IsPartial == other.IsPartial && bytes.Equal(e.Columns, other.Columns)
	return isSameKind && e.Stated.Equal(other.Stated) && e.Listed == other.Listed
}

// Columns is a set of indexes in state.Observed.Columns.
type Columns []byte

// With adds a column. It reuses the slice.
func (c Columns) With(number int) Columns {
	for len(c) <= number/8 {
		c = append(c, 0)
	}
	c[number/8] |= 1 << (number % 8)
	return c
}

// Has is false for a negative number.
func (c Columns) Has(number int) bool {
	return number >= 0 && number/8 < len(c) && c[number/8]>>(number%8)&1 != 0
}
