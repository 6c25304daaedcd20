package equality

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Read wraps one side's table for use with a Matcher, and returns a function to call when done with it. The wrapper
// detects each column's date order and decimal mark before it returns a row that depends on them. It also fails on
// an unreadable cell in a key or in a column with a --type, even if that row is never compared.
func (p *Plan) Read(side Side, t source.Table, limits spill.Limits) (_ source.Table, done func()) {
	done = func() {}
	if p.isRead[side] {
		return t, done
	}
	if open := p.questions(side); len(open) > 0 {
		styledKinds := &detectingTable{Table: t, plan: p, side: side, open: open, workers: limits.Workers, spool: spill.NewFile(limits.TempDir)}
		t = styledKinds
		done = styledKinds.spool.Close
	}
	checked := &checkedTable{Table: t, plan: p, side: side}
	for _, r := range p.rules() {
		if r.checksEveryCell(side) {
			checked.rules = append(checked.rules, r)
			checked.cells = max(checked.cells, r.cells[side]+1)
		}
	}
	if len(checked.rules) == 0 {
		return t, done
	}
	return checked, done
}

func (r *rule) checksEveryCell(side Side) bool {
	return r.mode == asKind && (r.strict || r.identity || r.hasOneCurrency) && !r.sides[side].holds(r.kind)
}

// NeedsOnlyKeysOfEqualRows reports whether two rows are surely equal if each pair of their compared cells has the
// same text, and if nothing but their key then bears on the result.
func (p *Plan) NeedsOnlyKeysOfEqualRows() bool {
	needsCells := func(r *rule) bool { return !r.readsAlike(true) || r.checksEveryCell(Old) || r.checksEveryCell(New) }
	return p.Keyed() && !p.Shape.KeysRepeat && len(p.questions(Old))+len(p.questions(New)) == 0 && !slices.ContainsFunc(p.rules(), needsCells)
}

// WithLeadingCells returns the plan for old rows that end early, as an Info says.
// They must have all cells that are paired. Both plans share what either detects.
func (p *Plan) WithLeadingCells(older *source.Info) *Plan {
	narrowed := *p
	narrowed.Tables[Old] = older
	narrowed.QuotesAreSpelling = narrowed.quotesAreSpelling()
	return &narrowed
}

// Follow declares that a side's rows have already been through the Read of the plan first, so that p shares what
// that detects. The two plans must have the same key, and every other column that p compares must be text.
func (p *Plan) Follow(first *Plan, side Side) {
	for i := range p.identity {
		p.identity[i].sides[side] = first.identity[i].sides[side]
		p.identity[i].plainCurrency = first.identity[i].plainCurrency
		p.identity[i].hasOneCurrency = first.identity[i].hasOneCurrency
	}
	p.isRead[side] = true
}

type checkedTable struct {
	source.Table
	plan  *Plan
	side  Side
	rules []*rule
	// cells is how many leading cells the rules read.
	cells int
}

func (t *checkedTable) Next(ctx context.Context, block *source.Block, size int) error {
	if err := t.Table.Next(ctx, block, size); err != nil {
		return err
	}
	finish := block.Finish
	block.Finish = func(block *source.Block) (line int, err error) {
		if finish != nil {
			if line, err := finish(block); err != nil {
				return line, err
			}
		}
		return t.check(block.Data)
	}
	return nil
}

// check validates the cells of a block. It ignores a malformed row, which the pass that reads the block reports.
func (t *checkedTable) check(data []byte) (line int, err error) {
	var rows record.Scanner
	var scratch []byte
	rows.Reset(data)
	row := t.plan.NewRecord(t.side)
	row.Expect(t.cells)
	for rows.Next(row) {
		for _, r := range t.rules {
			c := r.cell(t.side, row)
			err := r.check(t.side, c, &scratch)
			if err == nil && r.hasOneCurrency && t.side == New {
				err = r.amounts.CheckCurrency(c.text)
			}
			if err != nil {
				return rows.Line, r.explain(t.side, c, err)
			}
		}
	}
	return 0, nil
}

func (r *rule) check(side Side, c cell, scratch *[]byte) error {
	if r.kind == table.Integer && c.kind == table.Text && value.IsDigits(c.text) {
		return nil
	}
	canonical, null, err := r.read(side, c, r.kind, scratch)
	if err == nil && !null {
		err = value.Check(r.kind, canonical)
		switch {
		case err == nil:
		// Outside the key, an offset is a fault only against a cell without one.
		case !errors.Is(err, value.ErrUnreadable) && (!r.identity || r.zone != nil):
			return nil
		// 1.5 is no integer, but it can be compared with one.
		case errors.Is(err, value.ErrUnreadable) && !r.declared:
			return nil
		}
	}
	if !r.strict && errors.Is(err, value.ErrUnreadable) {
		return nil
	}
	return err
}

// explain says what is wrong with a cell and what to do.
func (r *rule) explain(side Side, c cell, err error) error {
	name := r.sides[side].Name
	remedy := value.Remedy(err)
	switch {
	case errors.Is(err, value.ErrHasOffset) && r.declared:
		remedy += ", or pass --type " + assignment(name, "instant")
	case errors.Is(err, value.ErrUnreadable):
		return fmt.Errorf("column %q: %s", name, r.explainUnreadable(side, c))
	}
	return fmt.Errorf("column %q: %s %w; %s", name, quoted(c.text), err, remedy)
}

func (r *rule) explainUnreadable(side Side, c cell) string {
	problem := fmt.Sprintf("cannot read %s as %s", quoted(c.text), r.kind)
	style := r.style(side)
	if r.isUndeclaredAmount(c) {
		return problem + "; if it is an amount, pass --type " + assignment(r.sides[side].Name, "decimal")
	}
	only, ambiguous := value.DetectStyle(r.kind, c.text)
	family := value.Family(r.kind)
	_, err := value.Read(nil, r.kind, c.text, style)
	switch {
	case family == table.Timestamp && err != nil && (ambiguous || style.Dates == value.YearFirst && only.Dates != value.AnyOrder):
		return problem + ", since the column has its year, month and day in another order; correct the cell, or check --date-order"
	case only.Dates != value.AnyOrder && only.Dates != style.Dates:
		return problem + ", since the column has its day and month the other way round; correct the cell, or check --date-order"
	case only.Decimal != value.AnyMark && only.Decimal != style.Decimal:
		return problem + ", since the column has the other decimal mark; correct the cell, or check --decimal-comma"
	}
	name := r.sides[side].Name
	switch {
	case family == table.Timestamp && err != nil && readings(table.Decimal, c.text) != nil:
		return problem + "; if a spreadsheet wrote a number for the date, format the cells as dates and save again"
	case family == table.Decimal && ambiguous:
		return problem + "; pass --decimal-comma if the point separates thousands, or --type " + assignment(name, "decimal")
	case err == nil:
		return problem + "; correct the cell, or pass --type " + assignment(name, value.Family(r.kind).String())
	}
	return problem + "; if it means NULL, name it with --null, or compare spellings with --type " + assignment(name, "text")
}

func quoted(text []byte) string {
	const longest = 60
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(string(text[:longest]), "")) + "…"
	}
	return strconv.Quote(string(text))
}

// assignment formats name=setting for a flag.
func assignment(name, setting string) string { return flagList([]string{name + "=" + setting}) }

// flagList formats the value of a flag that takes a list.
func flagList(items []string) string {
	var list []byte
	for i, item := range items {
		if i > 0 {
			list = append(list, ',')
		}
		list = record.AppendCell(list, []byte(item), false)
	}
	return display.ShellWord(string(list))
}
