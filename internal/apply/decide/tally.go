package decide

import (
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Tally counts rows by what happens to them, and the changed cells of each column.
type Tally struct {
	Inserted, Updated, Deleted, Unchanged int64
	// Live counts the target's rows that were there and not flagged.
	Live  int64
	Cells []int64
	// WritesOpenRecord is set if the last record of a text without a last line end is written.
	// The others are set if its last cell is only the start of the one that it replaces, or is empty.
	WritesOpenRecord, ShortensOpenRecord, EmptiesOpenRecord bool
	// Latest is the latest time of a stated change, and Recent has the keys of the latest.
	// UsesClock is set if such a change had no time.
	Latest    time.Time
	Recent    state.KeyTimes
	UsesClock bool
}

// Count adds a tally to the total, which follows its later changes.
func (d *Decisions) Count(t *Tally) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.tallies = append(d.tallies, t)
}

// Total adds up the tallies.
func (d *Decisions) Total() Tally {
	sum := Tally{Unchanged: d.Omitted, Live: d.Omitted, Cells: make([]int64, len(d.Columns))}
	for _, t := range d.tallies {
		sum.Inserted += t.Inserted
		sum.Updated += t.Updated
		sum.Deleted += t.Deleted
		sum.Unchanged += t.Unchanged
		sum.Live += t.Live
		sum.WritesOpenRecord = sum.WritesOpenRecord || t.WritesOpenRecord
		sum.ShortensOpenRecord = sum.ShortensOpenRecord || t.ShortensOpenRecord
		sum.EmptiesOpenRecord = sum.EmptiesOpenRecord || t.EmptiesOpenRecord
		sum.Latest = layout.Later(sum.Latest, t.Latest)
		sum.Recent = append(sum.Recent, t.Recent...)
		sum.UsesClock = sum.UsesClock || t.UsesClock
		for i, count := range t.Cells {
			sum.Cells[i] += count
		}
	}
	return sum
}

// CountRest completes the total of a run whose policies saw only some rows, by the sizes of both tables.
func (d *Decisions) CountRest(live, inSource int64) {
	sum := d.Total()
	d.Count(&Tally{Unchanged: inSource - sum.Inserted - sum.Updated - sum.Unchanged, Live: live - sum.Live})
}
