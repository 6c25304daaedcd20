package decide

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// startJournal takes a share of the run's memory.
func (d *Decisions) startJournal() {
	share := d.Limits.Memory / 4
	d.Limits.Memory -= share
	after := &d.Plan.Shape.After
	j := stream.NewJournal(d.Limits.WithMemory(share))
	j.Key = d.Settings.Key
	j.NullIsEmpty = after.Layout.NullIsEmpty
	for place, own := range d.Columns {
		if own.Fed == layout.None {
			continue
		}
		column := after.Columns[after.Cells[own.Fed]]
		if own.HasGivenKind && own.GivenKind != column.Kind {
			column = source.Column{Name: column.Name, Kind: own.GivenKind, Mixed: column.Mixed}
		}
		j.Columns = append(j.Columns, column)
		d.journaled = append(d.journaled, place)
	}
	d.Journal = j
}

// scribe writes a policy's changes into the journal.
type scribe struct {
	// transaction numbers that of the change at hand, where the source has them.
	transaction           int64
	change                change.Change
	appendOrder           stream.Encoder
	tagged, row, ordering []byte
	sortable              []byte
}

// noteBefore begins a change, which noteAfter ends.
func (p *Policy) noteBefore(op table.Op, changed []int32) {
	if p.Journal == nil {
		return
	}
	c := &p.scribe.change
	c.Op = op
	c.Before = c.Before[:0]
	c.After = c.After[:0]
	c.Changed = c.Changed[:0]
	if op != table.Insert {
		c.Before = p.appendTagged(c.Before)
	}
	for _, i := range changed {
		if op == table.Update {
			c.Changed = append(c.Changed, int32(slices.Index(p.journaled, p.PlaceOf[i])))
		}
	}
}

func (p *Policy) noteAfter(at time.Time) {
	j := p.Journal
	s := &p.scribe
	if j == nil || p.err != nil {
		return
	}
	if s.appendOrder == nil {
		s.appendOrder = p.Plan.NewOrder()
		s.change.Meta = &change.Meta{}
	}
	s.change.Meta.At = at
	if s.change.Op != table.Delete {
		s.change.After = p.appendTagged(s.change.After)
	}
	// Only a delete is ordered by a row in the target's layout.
	s.row = p.AppendRow(s.row[:0], p.Last())
	s.ordering = s.appendOrder(binary.BigEndian.AppendUint64(s.ordering[:0], uint64(s.transaction)), &change.Change{Op: table.Delete, Before: s.row})
	s.sortable = stream.AppendSortable(s.sortable[:0], s.ordering, &s.change)
	j.Add(s.sortable)
}

func (p *Policy) appendTagged(dst []byte) []byte {
	for i, place := range p.journaled {
		c := p.Last()[place]
		if own := &p.Columns[place]; c.Set && !own.Mixed {
			p.scribe.tagged = source.AppendMixed(p.scribe.tagged[:0], own.Kind, c.Text)
			c.Text = p.scribe.tagged
		}
		dst = record.AppendCell(append(dst, ","[:min(i, 1)]...), c.Text, !c.Set)
	}
	return dst
}
