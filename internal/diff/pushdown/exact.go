package pushdown

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/table"
)

// expressible reports whether cells that the engines take for equal are equal by
// the rules, and could not have been an error.
func (c *Comparison) expressible(pair equality.Pair) bool {
	a := c.column(equality.Old, pair)
	b := c.column(equality.New, pair)
	switch {
	case pair.Native:
		return true
	case a.MeetsArray(&b.Column):
		return false
	case a.Mixed && b.Mixed:
		// In a key a boolean stands for its word, which is not how it is stored.
		return !pair.Declared && (!pair.Key || (a.Kind == table.Boolean) == (b.Kind == table.Boolean))
	}
	return c.spelledAs(a, b, pair.Kind) || c.spelledAs(b, a, pair.Kind)
}

// spelledAs reports whether a cell that is spelled as its partner's has that cell's value.
func (c *Comparison) spelledAs(column, partner *engine.Column, kind table.Kind) bool {
	switch {
	case partner.Mixed || partner.Kind != kind:
		return false
	case column.Mixed:
		// Its engine spells a cell as that kind only where there is no doubt.
		return true
	case column.Kind == table.Text:
		// No style bears on these, nor is settled by them.
		return kind == table.Integer || kind == table.UUID
	}
	return column.Zoneless() && kind == table.Instant && isUTC(c.plan.Shape.Zone)
}

func isUTC(zone *time.Location) bool {
	if zone == nil {
		return false
	}
	moment := time.Unix(0, 0).In(zone)
	_, offset := moment.Zone()
	start, end := moment.ZoneBounds()
	return offset == 0 && start.IsZero() && end.IsZero()
}

// styleSQL selects a row whose text has to do with its column's style, or is empty
// if there can be none. Only two Mixed columns would rule out such a row.
func (c *Comparison) styleSQL(side equality.Side) string {
	finder := c.dialect(side).Abilities().StyleFinder
	var conditions []string
	for _, pair := range c.all() {
		if finder != nil && pair.Styled {
			conditions = append(conditions, finder.Styled(c.tables[side].Operand(pair.Cells[side])))
		}
	}
	if len(conditions) == 0 {
		return ""
	}
	return c.tables[side].Select([]string{"1"}, engine.Nest(conditions, "(", " OR ", ")")) + "\nLIMIT 1"
}

// checkStyles fails with errReadAll if a row that is ruled out could settle how another is read.
func (c *Comparison) checkStyles(ctx context.Context) error {
	for _, side := range sides {
		query := c.styleSQL(side)
		if query == "" {
			continue
		}
		found, err := engine.All(ctx, c.tables[side].Session, query, 1)
		if err != nil {
			return c.tables[side].Info().ErrorAt(0, err)
		}
		if len(found) > 0 {
			return errReadAll
		}
	}
	return nil
}
