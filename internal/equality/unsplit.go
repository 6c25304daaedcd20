package equality

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/record"
)

// Unsplit is what CompareUnsplit found.
type Unsplit struct {
	// Before and After are the two records, which have the same number of Cells.
	Before, After []byte
	Cells         int
	IsIdentical   bool
	// Changed is valid until the Matcher's next call.
	Changed []int32
}

// difference is a pair of cells with other bytes.
type difference struct {
	rule   *rule
	fields [2][]byte
}

// findUnsplitRules lists the rules by their cells, if rows can be compared by where their bytes differ.
func (p *Plan) findUnsplitRules() {
	inOrder := slices.IsSortedFunc(p.payloadCells, func(a, b record.Pair) int { return int(a.B - b.B) })
	if !p.SameBytesAreEqual || !p.Keyed() || !inOrder {
		return
	}
	p.ruleOfCell = make([]*rule, p.Tables[New].Layout.Columns)
	for _, r := range p.rules() {
		p.ruleOfCell[r.cells[New]] = r
	}
}

// CompareUnsplit is SameKey and Changed at once, for the records with which older and newer begin. It looks only at the
// cells whose bytes differ. It reports false if a cell of the key is among those, and for any rows that need splitting.
// The caller must still check that the new record is a row.
func (m *Matcher) CompareUnsplit(older, newer []byte, found *Unsplit) bool {
	rules := m.plan.ruleOfCell
	if rules == nil {
		return false
	}
	layout := &m.plan.Tables[New].Layout
	differ := &m.differ
	differ.Reset(older, newer, layout.Delimiter)
	m.differences = m.differences[:0]
	found.IsIdentical = true
	for differ.Next() {
		found.IsIdentical = false
		if differ.Cell >= len(rules) {
			return false
		}
		r := rules[differ.Cell]
		if r == nil {
			continue
		}
		if r.identity {
			return false
		}
		m.differences = append(m.differences, difference{r, [2][]byte{differ.A, differ.B}})
	}
	oldSize, newSize, cells, ok := differ.Sizes()
	if !ok {
		return false
	}
	found.Before = older[:oldSize]
	found.After = newer[:newSize]
	found.Cells = cells
	found.Changed = m.changed[:0]
	for i := range m.differences {
		d := &m.differences[i]
		if d.rule.verbatim && layout.Null == "" || !m.equal(d.rule, d.cells(layout.Null)) {
			found.Changed = append(found.Changed, int32(d.rule.column))
		}
		if m.fault.Err != nil {
			// Changed reports it.
			m.fault = Fault{}
			return false
		}
	}
	return true
}

func (d *difference) cells(null string) (cells [2]cell) {
	for side, field := range d.fields {
		if string(field) == null {
			cells[side] = cell{null: true}
		} else {
			cells[side] = d.rule.cellOf(Side(side), field)
		}
	}
	return cells
}

// quotesAreSpelling finds QuotesAreSpelling. Without its quotes, empty text is NULL.
func (p *Plan) quotesAreSpelling() bool {
	older := &p.Tables[Old].Layout
	tellsNull := func(r *rule) bool {
		return !r.nullIsEmpty || r.mode != asText || r.sides[Old].Mixed || r.sides[New].Mixed
	}
	return p.SameBytesAreEqual && older.Null == "" && older.Padding == 0 && older.Columns == p.Tables[New].Layout.Columns &&
		!slices.ContainsFunc(p.rules(), tellsNull)
}
