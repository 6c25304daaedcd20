package decide

import (
	"bytes"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Policy turns the changes of one key at a time into actions. It belongs to one goroutine.
type Policy struct {
	converter
	Tally
	digester
	scribe    scribe
	storedRow *record.Record
	openEnd   layout.Cell

	// versions are the key's rows. Only SCD 2 has more than one.
	versions [][]layout.Cell
	count    int
	// IsStored is set when the first version is in the target, and altered when it has to be written.
	IsStored, altered bool
	// ended is set when the last version is deleted or closed.
	ended bool
	err   error
	// spelled is room for the action that is being written.
	spelled, text []byte
	// encoded is room for actions, and freed for an arena.
	encoded, freed []byte
	changed        []int32
	// KeepsRows is set when a key may have several changes.
	KeepsRows bool
	// whole, if set, is the incoming row, already in the target's layout.
	whole *record.Record
	// unfed are the spare columns, which are copied down from it.
	unfed []int
	// wasStored is IsStored as the key began, and kept is what it held after it last shed its versions.
	wasStored bool
	kept      int
	times     keyTimes
}

// NewPolicy returns a Policy whose counts go into the total.
func (d *Decisions) NewPolicy() *Policy {
	p := &Policy{converter: d.newConverter(), storedRow: record.New(&d.Info.Layout), Tally: Tally{Cells: make([]int64, len(d.Columns))}}
	p.openEnd = d.OpenEndCell()
	d.Count(&p.Tally)
	return p
}

// Begin starts on a key, with its current row in the target if it has one.
func (p *Policy) Begin(stored []byte, exists bool) {
	p.arena = p.arena[:0]
	p.count = 0
	p.IsStored = exists
	p.altered = false
	p.ended = false
	p.err = nil
	p.times = keyTimes{}
	p.wasStored = exists
	p.kept = 0
	if exists {
		p.storedRow.Load(stored)
		layout.ReadRow(p.addVersion(), p.storedRow)
		if !p.IsFlagged() {
			p.Live++
		}
	}
}

func (p *Policy) addVersion() []layout.Cell {
	if p.count == len(p.versions) {
		p.versions = append(p.versions, make([]layout.Cell, len(p.Columns)))
	}
	p.count++
	clear(p.Last())
	return p.Last()
}

// Last returns the key's latest version.
func (p *Policy) Last() []layout.Cell { return p.versions[p.count-1] }

// Exists reports whether the key has a row, if only a flagged one.
func (p *Policy) Exists() bool { return p.count > 0 && !p.ended }

// IsLive reports whether the key has a row that is not flagged.
func (p *Policy) IsLive() bool { return p.Exists() && !p.IsFlagged() }

// IsFlagged reports whether the key's row is only kept after its deletion.
func (p *Policy) IsFlagged() bool {
	return p.Exists() && p.DeletedAt != layout.None && p.Last()[p.DeletedAt].Set
}

// set changes a cell of the last version, if the layout has that column.
func (p *Policy) set(place int, c layout.Cell) {
	if place == layout.None {
		return
	}
	if p.IsStored && p.count == 1 {
		if old := p.Last()[place]; old.Set == c.Set && bytes.Equal(old.Text, c.Text) {
			return
		}
		p.altered = true
		if !p.Columns[place].Touched.Load() {
			p.Columns[place].Touched.Store(true)
		}
	}
	p.Last()[place] = c
}

// take sets a cell from the incoming row.
func (p *Policy) take(place int) {
	var c layout.Cell
	var err error
	if p.whole != nil {
		text, isNull := p.whole.Cell(place)
		c = layout.Cell{Text: text, Set: !isNull}
	} else if c, err = p.convert(place); err != nil {
		p.fail(place, err)
	}
	// The incoming row's own memory is reused for the key's next change.
	if p.KeepsRows && c.Set {
		start := len(p.arena)
		p.arena = append(p.arena, c.Text...)
		c.Text = p.arena[start:]
	}
	p.set(place, c)
}

func (p *Policy) fail(place int, err error) {
	if p.err == nil {
		p.err = fmt.Errorf("column %q: %w", p.Columns[place].Name, err)
	}
}

func (p *Policy) setTime(place int, at time.Time) {
	if place != layout.None {
		p.set(place, layout.TimeCell(&p.arena, &p.Columns[place].Column, at))
	}
}

func (p *Policy) setCurrent(current bool) {
	if p.Current != layout.None {
		p.set(p.Current, layout.FlagCell(&p.arena, &p.Columns[p.Current].Column, current))
	}
}

// Storable leaves out the changes of kind alone that the target would store as
// what it has, as SQLite does with a number in a text column. Every run would
// find them again. The result is valid until the next call.
func (p *Policy) Storable(changed []int32) []int32 {
	if !p.Exists() {
		return changed
	}
	p.changed = p.changed[:0]
	for _, i := range changed {
		if place := p.PlaceOf[i]; !p.Columns[place].Mixed || !p.storesAsBefore(place) {
			p.changed = append(p.changed, i)
		}
	}
	return p.changed
}

func (p *Policy) storesAsBefore(place int) bool {
	own := &p.Columns[place]
	before := p.Last()[place]
	kind, _, isNull := p.Incoming.Typed(own.Fed)
	if !before.Set || isNull {
		return false
	}
	if stored, _ := source.CutMixed(before.Text); stored == kind {
		return false
	}
	after, err := p.convert(place)
	if err != nil || !after.Set {
		return false
	}
	p.text, err = p.fit(p.text[:0], &own.Column, after.Text)
	return err == nil && bytes.Equal(p.text, before.Text)
}
