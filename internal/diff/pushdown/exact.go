package pushdown

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/table"
)

// expressible reports whether SQL may rule out rows by this pair of columns. Cells that are equal in SQL must then
// be equal by rowdrift's rules too, and must not be cells that those rules refuse.
func (c *Comparison) expressible(pair equality.Pair) bool {
	a := c.column(equality.Old, pair)
	b := c.column(equality.New, pair)
	switch {
	case pair.Native:
		return true
	case a.MeetsArray(&b.Column):
		return false
	case a.Mixed && b.Mixed:
		// In a key, a boolean is compared as the word true or false, but it is stored as a number.
		return !pair.Declared && (!pair.Key || (a.Kind == table.Boolean) == (b.Kind == table.Boolean))
	}
	return c.sameTextIsEqual(a, b, pair.Kind) || c.sameTextIsEqual(b, a, pair.Kind)
}

// sameTextIsEqual reports whether a cell of column that has the same text as its partner's cell surely has the same
// value.
func (c *Comparison) sameTextIsEqual(column, partner *engine.Column, kind table.Kind) bool {
	switch {
	case partner.Mixed || partner.Kind != kind:
		return false
	case column.Mixed:
		// The engine formats a cell as that kind only if it is unambiguously one.
		return true
	case column.Kind == table.Text:
		// These kinds neither depend on a date order or a decimal mark, nor give evidence of one.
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

// styleSQL selects one row whose text depends on, or is evidence of, its column's date order or decimal mark. It
// returns "" if no such row could be ruled out, which takes two Mixed columns.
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

// checkStyles fails with errReadAll if a row that SQL would rule out could decide how another is read, as 2,5 does
// for 1,234.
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
