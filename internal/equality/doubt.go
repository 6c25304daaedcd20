package equality

import (
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// doubt is how strongly a table suggests that its 1.500 means 1500.
type doubt uint8

const (
	noDoubt doubt = iota
	// bySemicolons is for a file that has them between its cells, and shows no decimal mark.
	bySemicolons
	// byCommas is for a table that has a decimal comma in another column.
	byCommas
)

// content is what the other table, or the user, says that a column holds.
type content uint8

const (
	unstated content = iota
	holdsText
	holdsNumbers
)

// weighDoubts must come before the rules are compiled.
func (c *compiler) weighDoubts() {
	cells := [2][]int{c.Shape.Before.Cells, c.Shape.After.Cells}
	for side, t := range c.Tables {
		c.contents[side] = make([]content, len(t.Columns))
		for column, cell := range cells[side] {
			if cell != stream.NotSent {
				c.contents[side][cell] = c.contentOf(column, Side(1-side), cells[1-side][column])
			}
		}
		marks := make([]value.DecimalMark, len(t.Columns))
		for cell, column := range t.Columns {
			marks[cell] = column.Mark
		}
		c.doubts[side] = c.doubtOf(Side(side), marks)
	}
}

func (c *compiler) contentOf(column int, other Side, otherCell int) content {
	kind, isStated := c.types[column]
	if !isStated && otherCell != stream.NotSent {
		partner := c.Tables[other].Columns[otherCell]
		kind = partner.Kind
		isStated = partner.Mixed || !partner.Untyped || kind != table.Text
	}
	_, hasTolerance := c.tolerances[column]
	switch {
	case hasTolerance, isStated && value.Family(kind) == table.Decimal:
		return holdsNumbers
	case isStated:
		return holdsText
	case c.tolerance != nil:
		return holdsNumbers
	}
	return unstated
}

// doubtOf weighs the marks that a table's columns show. Programs that write decimal commas
// seldom put commas between cells, so there it takes a column of numbers, and none with a point.
func (p *Plan) doubtOf(side Side, marks []value.DecimalMark) doubt {
	t := p.Tables[side]
	if t.Style.Decimal != value.AnyMark {
		return noDoubt
	}
	delimitsByComma := t.Layout.Delimiter == ','
	shown := map[value.DecimalMark]bool{}
	for cell, holds := range p.contents[side] {
		if holds == holdsNumbers || holds == unstated && !delimitsByComma {
			shown[marks[cell]] = true
		}
	}
	hasPoint := shown[value.DecimalPoint]
	switch {
	case shown[value.DecimalComma] && (!delimitsByComma || !hasPoint):
		return byCommas
	case t.Layout.Delimiter == ';' && !hasPoint:
		return bySemicolons
	}
	return noDoubt
}

// comparesInDoubt reports whether a side's 1.500 cannot even be compared. Semicolons alone keep it
// from being stored as 1.5 and from choosing a row, but not from equalling a 1.5 that is beyond doubt.
func (p *Plan) comparesInDoubt(side Side, isKey bool) bool {
	if p.doubts[side] == bySemicolons {
		return p.doubts[1-side] != noDoubt || isKey && side == New
	}
	return p.doubts[side] == byCommas
}

// ShowsDecimalComma reports whether some column of a table casts doubt on the 1.500 of the others.
func (p *Plan) ShowsDecimalComma(side Side) bool { return p.doubts[side] == byCommas }

// WouldShowDecimalComma is ShowsDecimalComma for a table that starts with other records.
func (p *Plan) WouldShowDecimalComma(side Side, records []byte) bool {
	return p.doubtOf(side, p.Tables[side].MarksIn(records)) == byCommas
}
