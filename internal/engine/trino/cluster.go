package trino

import (
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

func (dialect) Exact(a, b *engine.Column) bool {
	hasOwnFormat := func(c *engine.Column) bool {
		return c.Kind == table.Float || c.Kind == table.JSON || c.Kind == table.Interval
	}
	return comparesNatively(a, b) || !hasOwnFormat(a) && !hasOwnFormat(b)
}

// Same avoids IS NOT DISTINCT FROM, which the server would run as a nested loop join.
func (d dialect) Same(a, b engine.Operand) string {
	filled := func(c engine.Operand) string {
		if c.Kind == table.Integer {
			return "coalesce(" + c.SQL + ", 0)"
		}
		return "coalesce(" + d.Canonical(c, c.Column, c.Kind) + ", '')"
	}
	return fmt.Sprintf("%s = %s AND (%s IS NULL) = (%s IS NULL)", filled(a), filled(b), a.SQL, b.SQL)
}

func (dialect) Any(value string) string { return "arbitrary(" + value + ")" }

func (dialect) Convert(c engine.Operand, to *engine.Column) string {
	switch {
	case c.Type == to.Type && c.Declared == to.Declared:
		return c.SQL
	case c.Kind == table.Text:
		c.SQL = text(c)
	}
	return "TRY_CAST(" + c.SQL + " AS " + to.Declared + ")"
}

func (d dialect) Fail(message, remedy string) string {
	return "fail(" + d.Text(failurePrefix+message+remedySeparator+remedy) + ")"
}
