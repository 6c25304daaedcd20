package decide

import (
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/table"
)

// Upsert makes the incoming row the key's current one. changed are the places in
// the plan's schema where it differs from that.
func (p *Policy) Upsert(changed []int32, at time.Time) {
	p.guardOldFlag(false)
	isNew := !p.IsLive()
	op := table.Insert
	versioned := isNew
	switch {
	case isNew:
		p.Inserted++
	case len(changed) == 0:
		p.Unchanged++
		p.refreshWatermark()
		return
	default:
		op = table.Update
		p.Updated++
		for _, i := range changed {
			p.Cells[p.PlaceOf[i]]++
			versioned = versioned || p.Columns[p.PlaceOf[i]].Tracked
		}
	}
	p.refuseLate(changed)
	p.noteOpenRecord()
	p.noteBefore(op, changed)
	switch {
	case p.Settings.SCD == 2 && versioned:
		p.open(at)
	case !p.Exists():
		p.replace()
	default:
		p.overwrite(changed, at)
	}
	p.noteAfter(at)
}

// replace gives the key a row with nothing of an earlier one but its key.
func (p *Policy) replace() {
	fresh := p.count == 0
	p.ended = false
	if fresh {
		p.addVersion()
	}
	for place := range p.Columns {
		if column := &p.Columns[place]; column.Fed != layout.None && (fresh || !column.IsKey) {
			// A new version is all NULL already.
			p.take(place)
			if !fresh {
				p.set(column.Previous, layout.Null)
				p.set(column.ChangedAt, layout.Null)
			}
		}
	}
	p.set(p.DeletedAt, layout.Null)
}

func (p *Policy) overwrite(changed []int32, at time.Time) {
	for _, i := range changed {
		place := p.PlaceOf[i]
		// Filling a new column is no change of its value.
		if column := &p.Columns[place]; !column.Missing || p.Last()[place].Set {
			p.set(column.Previous, p.Last()[place])
			p.setTime(column.ChangedAt, at)
		}
		p.take(place)
	}
	for place := range p.Columns {
		if column := &p.Columns[place]; column.Fed != layout.None && !column.Compared && !column.IsKey {
			p.take(place)
		}
	}
	p.refreshWatermark()
	p.set(p.DeletedAt, layout.Null)
}

// open closes the current version, if there is one, and starts another where the last ended.
func (p *Policy) open(at time.Time) {
	var before []layout.Cell
	number := int64(1)
	if p.count > 0 {
		before = p.Last()
		if !p.ended {
			p.close(at)
		}
		at = layout.Later(at, before[p.To].Time(&p.Columns[p.To].Column))
		if p.Version != layout.None {
			number += before[p.Version].Number(&p.Columns[p.Version].Column)
		}
	}
	row := p.addVersion()
	for place := range p.Columns {
		if column := &p.Columns[place]; (column.IsKey || column.IsSpare) && before != nil {
			row[place] = before[place]
		} else if column.Fed != layout.None {
			p.take(place)
		}
	}
	p.ended = false
	p.setTime(p.From, at)
	p.set(p.To, p.openEnd)
	p.setCurrent(true)
	if p.Version != layout.None {
		p.set(p.Version, layout.NumberCell(&p.arena, &p.Columns[p.Version].Column, number))
	}
}

func (p *Policy) close(at time.Time) {
	p.setTime(p.To, layout.Later(at, p.Last()[p.From].Time(&p.Columns[p.From].Column)))
	p.setCurrent(false)
	p.ended = true
}

// Remove deletes the key, in the way that --deletes says.
func (p *Policy) Remove(at time.Time) {
	if !p.IsLive() || p.Deletes == layout.IgnoreDeletes {
		return
	}
	p.guardOldFlag(true)
	if p.OnDelete != nil && p.err == nil {
		p.err = p.OnDelete(p.storedRow.Raw)
	}
	p.refuseLate(nil)
	p.noteBefore(table.Delete, nil)
	p.noteAfter(at)
	p.Deleted++
	switch {
	case p.Deletes == layout.FlagDeletes:
		p.setTime(p.DeletedAt, at)
	case p.Settings.SCD == 2:
		p.close(at)
	default:
		p.ended = true
	}
}
