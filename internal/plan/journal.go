package plan

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// newJournal also returns the mapping's column for each of the journal's.
func newJournal(m *mapping.Mapping) (j *stream.Journal, columns []int) {
	after := &m.Comparison.Shape.After
	j = stream.NewJournal(m.JournalLimits)
	j.Key = m.Settings.Key
	j.NullIsEmpty = after.Layout.NullIsEmpty
	for i, mapped := range m.Columns {
		if mapped.SourceIndex == mapping.None {
			continue
		}
		column := after.Columns[after.Cells[mapped.SourceIndex]]
		if mapped.HasGivenKind && mapped.GivenKind != column.Kind {
			column = source.Column{Name: column.Name, Kind: mapped.GivenKind, Mixed: column.Mixed}
		}
		j.Columns = append(j.Columns, column)
		columns = append(columns, i)
	}
	return j, columns
}

// journalEntry is the change that a worker is writing into the journal.
type journalEntry struct {
	// transaction is the number of the change's transaction, if the source has any.
	transaction           int64
	change                change.Change
	appendOrder           stream.Encoder
	tagged, row, ordering []byte
	sortable              []byte
}

// journalBefore begins a change, which journalAfter ends.
func (w *Worker) journalBefore(op table.Op, changed []int32) {
	if w.planner.journal == nil {
		return
	}
	c := &w.entry.change
	c.Op = op
	c.Before = c.Before[:0]
	c.After = c.After[:0]
	c.Changed = c.Changed[:0]
	if op != table.Insert {
		c.Before = w.appendTagged(c.Before)
	}
	if op == table.Update {
		for _, i := range changed {
			c.Changed = append(c.Changed, int32(slices.Index(w.planner.journaled, w.IndexOf[i])))
		}
	}
}

func (w *Worker) journalAfter(at time.Time) {
	j := w.planner.journal
	s := &w.entry
	if j == nil || w.err != nil {
		return
	}
	if s.appendOrder == nil {
		s.appendOrder = w.Comparison.NewOrder()
		s.change.Meta = &change.Meta{}
	}
	s.change.Meta.At = at
	if s.change.Op != table.Delete {
		s.change.After = w.appendTagged(s.change.After)
	}
	// Entries sort by transaction and then by key. The key's order is taken as for a delete, whose row is in the target's layout.
	s.row = w.AppendRow(s.row[:0], w.Last())
	s.ordering = binary.BigEndian.AppendUint64(s.ordering[:0], uint64(s.transaction))
	s.ordering = s.appendOrder(s.ordering, &change.Change{Op: table.Delete, Before: s.row})
	s.sortable = stream.AppendSortable(s.sortable[:0], s.ordering, &s.change)
	j.Add(s.sortable)
}

func (w *Worker) appendTagged(dst []byte) []byte {
	for i, index := range w.planner.journaled {
		c := w.Last()[index]
		if column := &w.Columns[index]; c.Set && !column.Mixed {
			w.entry.tagged = source.AppendMixed(w.entry.tagged[:0], column.Kind, c.Text)
			c.Text = w.entry.tagged
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = record.AppendCell(dst, c.Text, !c.Set)
	}
	return dst
}
