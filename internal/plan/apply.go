package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/scd"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// rules are the policy, worked out for one way of naming the columns that have changed.
type rules struct {
	policy scd.Policy
	// writes has the policy's Write for each step.
	writes [scd.Steps]scd.Write
	// indexOf gives the mapping's column for each that may be named.
	indexOf []int
	// tracked is set for each of the mapping's columns whose change makes a version. spread are those of --overwrite-all.
	tracked []bool
	spread  []int
	// openFrom is the earliest end of a version that stands for none.
	openFrom time.Time
}

func newRules(m *mapping.Mapping, policy scd.Policy, indexOf []int) *rules {
	r := &rules{policy: policy, indexOf: indexOf, spread: m.OverwrittenInAll(), openFrom: m.OpenFrom()}
	for step := range scd.Steps {
		r.writes[step] = policy.Write(step)
	}
	for i := range m.Columns {
		r.tracked = append(r.tracked, m.Columns[i].Tracked)
	}
	return r
}

// Upsert makes the incoming row the key's current one. changed are the columns of
// the comparison's schema in which it differs from that.
func (w *Worker) Upsert(changed []int32, at time.Time) {
	w.checkLeftoverFlag(false)
	facts := scd.Facts{HasRow: w.Exists(), IsFlagged: w.IsFlagged(), InSource: true, Differs: len(changed) > 0 || w.forcesVersion, TrackedDiffers: w.forcesVersion}
	for _, i := range changed {
		facts.TrackedDiffers = facts.TrackedDiffers || w.rules.tracked[w.rules.indexOf[i]]
	}
	op, step := w.rules.policy.Decide(facts)
	w.countUpsert(op, changed)
	w.beginNote(step, at)
	if step == scd.Keep {
		w.refreshWatermark()
		w.endNote(observed.Row)
		return
	}
	w.refuseLate()
	w.noteUnterminated()
	w.noteSpread(op, changed)
	w.journalBefore(op, changed)
	w.write(step, changed, at)
	if step == scd.Overwrite {
		w.refreshWatermark()
	}
	w.journalAfter(at)
	w.endNote(observed.Row)
}

// noteSpread comes before a change. A key that is inserted may have closed versions, with any values.
func (w *Worker) noteSpread(op table.Op, changed []int32) {
	if len(w.rules.spread) == 0 {
		return
	}
	w.spreads = w.spreads || op == table.Insert && (w.Target.Exists || w.count > 0)
	for _, i := range changed {
		w.spreads = w.spreads || w.Columns[w.rules.indexOf[i]].OverwritesAll
	}
}

func (w *Worker) countUpsert(op table.Op, changed []int32) {
	switch {
	case w.seen.isRecovered:
	case op == table.Insert:
		w.tally.Inserted++
	case op == table.Update:
		w.tally.Updated++
		for _, i := range changed {
			w.tally.Cells[w.rules.indexOf[i]]++
		}
	default:
		w.tally.Unchanged++
	}
}

// Remove deletes the key, in the way that --deletes says.
func (w *Worker) Remove(at time.Time) {
	policy := w.rules.policy
	policy.Deletes = w.seen.deletes
	_, step := policy.Decide(scd.Facts{HasRow: w.Exists(), IsFlagged: w.IsFlagged()})
	w.beginNote(step, at)
	if step == scd.Keep {
		w.endNote(observed.Deleted)
		return
	}
	if !w.seen.isRecovered {
		w.tally.Deleted++
	}
	w.checkLeftoverFlag(true)
	if w.OnDelete != nil && w.err == nil {
		w.err = w.OnDelete(w.storedRow.Raw)
	}
	w.refuseLate()
	w.journalBefore(table.Delete, nil)
	w.journalAfter(at)
	w.write(step, nil, at)
	w.ended = step == scd.Close || step == scd.Delete
	w.endNote(observed.Deleted)
}

// operands are what the values of one step are made of.
type operands struct {
	// stored is nil for a key without any row.
	stored       []mapping.Cell
	at, boundary time.Time
	// hadCurrent is set if stored is a current row.
	hadCurrent bool
	// keepsEqual takes a compared column that has not changed from stored, and not from the incoming row.
	keepsEqual bool
}

// write carries out a step on the key's rows.
func (w *Worker) write(step scd.Step, changed []int32, at time.Time) {
	write := &w.rules.writes[step]
	from := operands{at: at, boundary: at, hadCurrent: w.Exists()}
	if w.count > 0 {
		from.stored = w.Last()
	}
	switch {
	case w.Observes:
		from.boundary = w.note.At
	case step == scd.AddVersion || step == scd.Close || step == scd.AddDeleted:
		from.boundary = value.Later(at, w.lastBoundary())
	}
	if w.Settings.SCD == 2 && !at.Before(w.rules.openFrom) {
		w.fail(w.To, fmt.Errorf("the change's time, %s, is so late that a version which ends then would count as current; correct the time", showTime(at)))
	}
	w.setChanged(changed, true)
	if w.Exists() {
		from.keepsEqual = w.keepsEqualCells
		w.assign(write.Update, &from)
	}
	if len(write.Insert) > 0 {
		// A key that is deleted and inserted again keeps its one row, which is then updated.
		if step != scd.Insert || w.count == 0 {
			w.addVersion()
		}
		w.ended = false
		w.assign(write.Insert, &from)
		if w.DbtID != mapping.None {
			w.set(w.DbtID, w.DbtIDCell(&w.arena, w.Last(), from.stored))
		}
	}
	w.setChanged(changed, false)
}

// lastBoundary is when the key's current version began or, without one, when its last ended.
func (w *Worker) lastBoundary() time.Time {
	switch {
	case w.count == 0:
		return time.Time{}
	case w.ended:
		return w.timeIn(w.To)
	}
	return w.timeIn(w.From)
}

func (w *Worker) setChanged(changed []int32, isChanged bool) {
	for _, i := range changed {
		w.isChanged[w.rules.indexOf[i]] = isChanged
	}
}

// assign sets cells of the last version.
func (w *Worker) assign(list []scd.Assignment, from *operands) {
	for i := range list {
		a := &list[i]
		if !w.meetsCondition(a, from) {
			continue
		}
		switch {
		case a.Value == scd.Incoming && from.keepsEqual && w.Columns[a.Column].Compared && !w.isChanged[a.Column]:
			w.set(a.Column, from.stored[a.Column])
		case a.Value == scd.Incoming || a.Value == scd.StoredKey && from.stored == nil:
			w.take(a.Column)
		default:
			w.set(a.Column, w.valueOf(a, from))
		}
	}
}

func (w *Worker) meetsCondition(a *scd.Assignment, from *operands) bool {
	switch a.When {
	case scd.IfChanged:
		return w.isChanged[a.From]
	case scd.IfReplaced:
		return w.isChanged[a.From] && from.stored[a.From].Set
	case scd.IfCurrent:
		return from.hadCurrent
	}
	return true
}

func (w *Worker) valueOf(a *scd.Assignment, from *operands) mapping.Cell {
	column := &w.Columns[a.Column].Column
	stored := mapping.Null
	if from.stored != nil {
		stored = from.stored[a.From]
	}
	switch a.Value {
	case scd.Stored, scd.StoredKey:
		return stored
	case scd.ChangeTime:
		return mapping.TimeCell(&w.arena, column, from.at)
	case scd.Boundary:
		return mapping.TimeCell(&w.arena, column, from.boundary)
	case scd.OpenEnd:
		return w.openEnd
	case scd.True, scd.False:
		if a.Column == w.IsDeleted {
			return mapping.IsDeletedCell(&w.arena, column, a.Value == scd.True)
		}
		return mapping.FlagCell(&w.arena, column, a.Value == scd.True)
	case scd.NextVersion:
		number := int64(1)
		if stored.Set {
			number += stored.Number(column)
		}
		return mapping.NumberCell(&w.arena, column, number)
	}
	return mapping.Null
}

var errLeftoverFlag = errors.New("marks the rows that --deletes flag keeps, but a file cannot remember that policy; pass it again, or --deletes apply to drop deleted rows")

// checkLeftoverFlag fails a run without --deletes that would drop a row from a file with flags, or leave a flag on a row that has returned.
func (w *Worker) checkLeftoverFlag(deletes bool) {
	if w.LeftoverFlag != mapping.None && w.Exists() && (deletes || len(w.Last()[w.LeftoverFlag].Text) > 0) {
		w.fail(w.LeftoverFlag, errLeftoverFlag)
	}
}
