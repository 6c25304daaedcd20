package job

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// skipIgnored lets the tables leave the columns that are not compared unread, unless a destination has whole rows.
func (c *Changes) skipIgnored(destinations []output.Destination) {
	hasRows := func(d output.Destination) bool { return !output.HasOnlyComparedCells(d.Options.Format) }
	if c.plan == nil || slices.ContainsFunc(destinations, hasRows) {
		return
	}
	shape := &c.plan.Shape
	for i, side := range [...]stream.Side{equality.Old: shape.Before, equality.New: shape.After} {
		var names []string
		for column, cell := range side.Cells {
			if shape.Schema.Columns[column].Ignored && cell >= 0 {
				names = append(names, side.Columns[cell].Name)
			}
		}
		c.plan.Tables[i].LeaveUnread(names)
	}
}
