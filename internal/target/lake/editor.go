package lake

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// editor applies edits to rows. It is for one goroutine.
type editor struct {
	*layout
	edits *edits
	// identity and spread are the columns of plan.Identity and of --overwrite-all.
	identity, spread []int
	// rows has a record for each operation, since a row borrows cells from all that apply to it.
	rows map[plan.Operation]actionRows
	// applied counts the stored rows that each operation has found.
	applied map[plan.Operation]int64

	name, canonical []byte
}

func newEditor(l *layout, e *edits) *editor {
	ed := &editor{layout: l, edits: e, identity: plan.Identity(l.Mapping), spread: l.OverwrittenInAll(), applied: map[plan.Operation]int64{}}
	ed.rows = map[plan.Operation]actionRows{}
	for _, op := range editOperations {
		if e.plan.Actions.Counts[op] > 0 {
			ed.rows[op] = newActionRows(l.Mapping)
		}
	}
	return ed
}

// nameOf returns the name under which an operation on a row would be. It is valid until the next call.
func (ed *editor) nameOf(op plan.Operation, row []mapping.Cell) []byte {
	ed.name = append(ed.name[:0], byte(op))
	ed.appendCells(row, ed.Key)
	if isRevision(op) {
		ed.appendCells(row, ed.identity)
	}
	return ed.name
}

func (ed *editor) appendCells(row []mapping.Cell, indexes []int) {
	for _, index := range indexes {
		cell := row[index]
		if !cell.Set {
			ed.name = append(ed.name, 0)
			continue
		}
		// Fit and a file give a decimal different numbers of zeros.
		if ed.Columns[index].Kind == table.Decimal {
			ed.canonical = value.AppendCanonical(ed.canonical[:0], table.Decimal, cell.Text)
			cell.Text = ed.canonical
		}
		ed.name = spill.AppendField(append(ed.name, 1), cell.Text)
	}
}

// nameOfAction uses row as a buffer.
func (ed *editor) nameOfAction(a plan.Action, row []mapping.Cell) []byte {
	planned := ed.rows[a.Op].load(a.Op, a.Row)
	readCells(row, planned, ed.Key)
	for i := 0; i < len(ed.identity) && isRevision(a.Op); i++ {
		text, isNull := planned.Cell(len(ed.Columns) + i)
		row[ed.identity[i]] = mapping.Cell{Text: text, Set: !isNull}
	}
	return ed.nameOf(a.Op, row)
}

// find returns nil unless an operation is to be done on a row.
func (ed *editor) find(op plan.Operation, row []mapping.Cell) entry {
	if ed.edits.plan.Actions.Counts[op] == 0 {
		return nil
	}
	found := ed.edits.find(ed.nameOf(op, row))
	if found != nil {
		ed.applied[op]++
	}
	return found
}

// set gives a row some cells of an operation's, if that has one for it, and reports whether it has.
func (ed *editor) set(op plan.Operation, row []mapping.Cell, columns []int) bool {
	found := ed.find(op, row)
	if found != nil {
		readCells(row, ed.rows[op].load(op, found.row()), columns)
	}
	return found != nil
}

// neededToFind returns the columns by which edit tells whether a row changes.
func (ed *editor) neededToFind() []int {
	return slices.Concat(ed.Key, ed.identity, ed.spread)
}

// edit carries out the operations on a stored row, in the order that package plan gives them.
func (ed *editor) edit(row []mapping.Cell) (isKept, isChanged bool) {
	p := ed.edits.plan
	if ed.find(plan.Discard, row) != nil {
		return false, true
	}
	ed.set(plan.Park, row, []int{ed.Version})
	isChanged = ed.set(plan.Revise, row, p.Revised)
	if !ed.isClosedRow(row) {
		if ed.find(plan.Remove, row) != nil {
			return false, true
		}
		isChanged = ed.set(plan.Update, row, p.Updated) || isChanged
	}
	return true, ed.spreadTo(row) || isChanged
}

// spreadTo gives a closed version its key's values of --overwrite-all, and reports whether it had others.
func (ed *editor) spreadTo(row []mapping.Cell) (isChanged bool) {
	found := ed.find(plan.Spread, row)
	if found == nil || !ed.isClosedRow(row) {
		return false
	}
	last := ed.rows[plan.Spread].load(plan.Spread, found.row())
	for _, index := range ed.spread {
		text, isNull := last.Cell(index)
		isChanged = isChanged || row[index].Set == isNull || !bytes.Equal(row[index].Text, text)
		row[index] = mapping.Cell{Text: text, Set: !isNull}
	}
	return isChanged
}

// noteReopened takes a stored row as edit has left it.
func (ed *editor) noteReopened(row []mapping.Cell) error {
	found := ed.find(plan.Reopen, row)
	if found == nil {
		return nil
	}
	if !ed.isClosedRow(row) {
		return fmt.Errorf("%s has a current version that the run has not found; check that no other program has damaged its files", ed.ShowKey(row))
	}
	var version int64
	if ed.Version != mapping.None {
		version = row[ed.Version].Number(&ed.Columns[ed.Version].Column)
	}
	ed.edits.addClosed(found, version, ed.TimeIn(row, ed.To))
	return nil
}
