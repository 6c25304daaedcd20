// Package amount says by how much the numeric columns of two tables differ.
//
// The changes give what was inserted, updated and deleted, and the largest differences. The old table is added up
// as the comparison reads it or, if that has left the equal rows in a database, by one query there. The new total
// follows from those, so the figures always add up.
//
// Only a tolerance, a currency that is not compared, or another decimal mark lets rows that count as equal hold different
// amounts. Then the new table's rows are added up too, and what the changes do not explain is the hidden part.
//
// All sums are exact. Memory depends on the columns and the currencies, which are both limited, and not on the rows.
package amount

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// mostColumns bounds the memory, and the length of a report.
const mostColumns = 500

// Options describe the comparison.
type Options struct {
	Rules equality.Options
	// IsOff is set if no column is to be summed.
	IsOff bool
	// IsMoving is set if rows are read again later, so that the changes are not those between two totals.
	IsMoving bool
	// SkipsFiles is set if the files that both tables share are not read, so that there are no totals.
	SkipsFiles bool
}

func (o Options) hasTolerance() bool { return o.Rules.Tolerance != "" || len(o.Rules.Tolerances) > 0 }

// Tally collects the amounts of one comparison. It does nothing, and costs nothing, until Watch is called.
type Tally struct {
	plan    *equality.Plan
	shape   *stream.Shape
	options Options
	// server is the old table, if that is in a database.
	server  *engine.Table
	columns []*column
	// passedOver counts the numeric columns beyond mostColumns.
	passedOver int
	// label has the columns that name a row among the largest differences.
	label []int
	// tables is nil for a side that is not added up.
	tables [2]*summedTable

	readers [2]*reader
	// changes has an entry for each of the columns.
	changes    []columnChanges
	hasChanges bool
}

// columnChanges is what the changes do to one column.
type columnChanges struct {
	ledgers byCurrency[ledger]
	// counts has the changed cells of each table.
	counts [2]cellCounts
}

// ledger is what the changes do to one column in one currency.
type ledger struct {
	inserted, updated, deleted sum
	updates, others            ranking
}

// New returns a Tally for a comparison whose tables go through Read.
func New(plan *equality.Plan, older source.Table, options Options) *Tally {
	server, _ := older.(*engine.Table)
	return &Tally{plan: plan, shape: &plan.Shape, options: options, server: server}
}

// Read wraps the rows of one side that the comparison is about to read. They must have been through the plan's Read.
func (t *Tally) Read(side equality.Side, rows source.Table) source.Table {
	mayHide := slices.ContainsFunc(t.columns, func(c *column) bool { return c.mayHide })
	if len(t.columns) == 0 || t.options.IsMoving || side == equality.New && !mayHide {
		return rows
	}
	t.tables[side] = &summedTable{Table: rows, tally: t, side: side, totals: make([]columnTotals, len(t.columns))}
	return t.tables[side]
}

// Cells returns the indexes, in the old table and in the new, of the columns that Read needs of every row.
func (t *Tally) Cells() (cells [][2]int) {
	for _, c := range t.columns {
		for _, index := range append([]int{c.index}, c.currencyColumns...) {
			cells = append(cells, [2]int{t.shape.Before.Cells[index], t.shape.After.Cells[index]})
		}
	}
	return cells
}

// Watch returns the comparison's stream with its Amounts.
func (t *Tally) Watch(s stream.Stream) stream.Stream {
	if t.options.IsOff {
		return s
	}
	t.columns = chooseColumns(t.plan, t.options)
	if len(t.columns) == 0 {
		return s
	}
	t.label = t.labelColumns()
	t.passedOver = max(len(t.columns)-mostColumns, 0)
	t.columns = t.columns[:len(t.columns)-t.passedOver]
	t.changes = make([]columnChanges, len(t.columns))
	t.readers = [2]*reader{newReader(t.shape, equality.Old), newReader(t.shape, equality.New)}
	watched := s
	watched.Totals = nil
	watched.Run = func(ctx context.Context, sink stream.Sink) error {
		consume := sink.Consume
		sink.Consume = func(batch *stream.Batch) error {
			for i := range batch.Changes {
				t.add(&batch.Changes[i])
			}
			return consume(batch)
		}
		return s.Run(ctx, sink)
	}
	watched.Amounts = func(ctx context.Context, stats table.Stats) (stream.Amounts, error) {
		return t.result(ctx, stats.Strategy == "local")
	}
	return watched
}

// labelColumns returns the key or, without one, the first few compared columns that are no amounts.
func (t *Tally) labelColumns() []int {
	const most = 3
	if t.plan.Keyed() {
		return t.shape.Schema.Key
	}
	isAmount := map[int]bool{}
	for _, c := range t.columns {
		isAmount[c.index] = true
	}
	label := slices.DeleteFunc(t.shape.Identity(), func(index int) bool { return isAmount[index] })
	return label[:min(len(label), most)]
}

func (t *Tally) add(c *change.Change) {
	if c.Op == table.Unchanged {
		return
	}
	t.hasChanges = true
	isLoaded := false
	for i, col := range t.columns {
		if c.Op == table.Update && !col.isAmong(c.Changed) {
			continue
		}
		if !isLoaded {
			t.load(c)
			isLoaded = true
		}
		var cells [2]cell
		for side, r := range t.readers {
			if hasSide(c.Op, r.side) {
				cells[side] = r.read(col)
				t.changes[i].counts[side].add(&cells[side])
			}
		}
		t.addCells(&t.changes[i].ledgers, c.Op, &cells)
	}
}

// isAmong reports whether the column or its currency is among some columns, which are in ascending order.
func (c *column) isAmong(changed []int32) bool {
	has := func(index int) bool {
		_, found := slices.BinarySearch(changed, int32(index))
		return found
	}
	return has(c.index) || slices.ContainsFunc(c.currencyColumns, has)
}

func hasSide(op table.Op, side equality.Side) bool {
	return side == equality.Old && op != table.Insert || side == equality.New && op != table.Delete
}

func (t *Tally) load(c *change.Change) {
	for side, raw := range [2][]byte{c.Before, c.After} {
		if r := t.readers[side]; hasSide(c.Op, r.side) {
			r.row.Load(raw)
		}
	}
}

// addCells enters an amount that changes its currency twice: it leaves one sum, and joins another.
func (t *Tally) addCells(ledgers *byCurrency[ledger], op table.Op, cells *[2]cell) {
	older := &cells[equality.Old]
	newer := &cells[equality.New]
	if older.state == isNumber && newer.state == isNumber && bytes.Equal(older.currency, newer.currency) {
		t.enter(ledgers, op, newer.currency, newer.minus(older.number), cells)
		return
	}
	if older.state == isNumber {
		t.enter(ledgers, op, older.currency, number{}.minus(older.number), cells)
	}
	if newer.state == isNumber {
		t.enter(ledgers, op, newer.currency, newer.number, cells)
	}
}

func (t *Tally) enter(ledgers *byCurrency[ledger], op table.Op, currency []byte, by number, cells *[2]cell) {
	l := ledgers.at(currency)
	largest := &l.others
	switch op {
	case table.Insert:
		l.inserted.add(by)
	case table.Delete:
		l.deleted.add(by)
	default:
		l.updated.add(by)
		largest = &l.updates
	}
	if !largest.takes(by) {
		return
	}
	difference := stream.Difference{Op: op, Key: t.keyOf(op)}
	if hasSide(op, equality.Old) {
		difference.Old = cells[equality.Old].describe(currency)
	}
	if hasSide(op, equality.New) {
		difference.New = cells[equality.New].describe(currency)
	}
	largest.insert(ranked{difference, by})
}

func (t *Tally) keyOf(op table.Op) string {
	row := t.readers[equality.New].row
	if op == table.Delete {
		row = t.readers[equality.Old].row
	}
	var parts []string
	for _, index := range t.label {
		text, null := row.Cell(index)
		if null && !row.NullIsEmpty() {
			parts = append(parts, "NULL")
		} else {
			parts = append(parts, shorten(text))
		}
	}
	return strings.Join(parts, ", ")
}

// describe returns the cell's number, with its currency if that is not the sum's. Any other cell is described by its text.
func (c *cell) describe(currency []byte) string {
	switch {
	case c.state == isEmpty:
		return "NULL"
	case c.state != isNumber:
		return `"` + strings.Trim(shorten(c.text), `"`) + `"`
	}
	exact := c.decimal()
	text := exact.StringFixed(max(-exact.Exponent(), 0))
	if bytes.Equal(c.currency, currency) {
		return text
	}
	return text + " " + currencyName(string(c.currency))
}

func shorten(text []byte) string {
	const longest = 100
	if len(text) <= longest {
		return display.Text(string(text))
	}
	return display.Text(strings.ToValidUTF8(string(text[:longest]), "")) + "…"
}

// ranking keeps the largest differences by size. Of equal ones it keeps the first.
type ranking []ranked

type ranked struct {
	stream.Difference
	by number
}

func (r ranking) takes(by number) bool {
	return !by.isZero() && (len(r) < stream.LargestKept || by.compareSize(r[len(r)-1].by) > 0)
}

func (r *ranking) insert(entry ranked) {
	at := len(*r)
	for at > 0 && entry.by.compareSize((*r)[at-1].by) > 0 {
		at--
	}
	grown := slices.Insert(*r, at, entry)
	*r = grown[:min(len(grown), stream.LargestKept)]
}
