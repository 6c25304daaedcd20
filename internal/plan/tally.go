package plan

import (
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Tally is what workers have seen: the rows by what happens to them, and what the guards ask about.
type Tally struct {
	Inserted, Updated, Deleted, Unchanged int64
	// Live counts the target's rows that were there and not flagged.
	Live int64
	// Rewritten counts the closed versions that late data changes or removes.
	Rewritten int64
	// Cells counts the changes in each column.
	Cells []int64
	// WritesUnterminated is set if the last record of a text without a last line end is written.
	// The others are set if its last cell is only the start of the one that it replaces, or is empty.
	WritesUnterminated, ShortensUnterminated, EmptiesUnterminated bool
	// Latest is the latest event time of any change, and Recent has the keys that changed last.
	// UsesClock is set if a change that could have had an event time had none.
	Latest    time.Time
	Recent    state.KeyTimes
	UsesClock bool
	// updated is set for each column in which a current row gets another value, revised for each
	// in which late data gives a version one, and held for each of which a note keeps one.
	updated, revised, held []bool
	// listed has the sum of the hashes of the keys, for Absence and for Presence.
	listed [operations]uint64
}

func newTally(m *mapping.Mapping) Tally {
	count := len(m.Columns)
	return Tally{Cells: make([]int64, count), updated: make([]bool, count), revised: make([]bool, count), held: make([]bool, count)}
}

func (t *Tally) add(more *Tally) {
	t.Inserted += more.Inserted
	t.Updated += more.Updated
	t.Deleted += more.Deleted
	t.Unchanged += more.Unchanged
	t.Live += more.Live
	t.Rewritten += more.Rewritten
	t.WritesUnterminated = t.WritesUnterminated || more.WritesUnterminated
	t.ShortensUnterminated = t.ShortensUnterminated || more.ShortensUnterminated
	t.EmptiesUnterminated = t.EmptiesUnterminated || more.EmptiesUnterminated
	t.Latest = value.Later(t.Latest, more.Latest)
	t.Recent = append(t.Recent, more.Recent...)
	t.UsesClock = t.UsesClock || more.UsesClock
	for i, count := range more.Cells {
		t.Cells[i] += count
	}
	for op, sum := range more.listed {
		t.listed[op] += sum
	}
	for i := range more.updated {
		t.updated[i] = t.updated[i] || more.updated[i]
		t.revised[i] = t.revised[i] || more.revised[i]
		t.held[i] = t.held[i] || more.held[i]
	}
}

// Changed counts the rows that are inserted, updated or deleted.
func (t *Tally) Changed() int64 { return t.Inserted + t.Updated + t.Deleted }

// InSource counts the rows that the input has, other than deletes.
func (t *Tally) InSource() int64 { return t.Inserted + t.Updated + t.Unchanged }
