package job

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// skipIgnored lets the tables leave the columns that are not compared unread, unless a destination has whole rows.
func (c *Changes) skipIgnored(destinations []output.Destination) {
	hasRows := func(d output.Destination) bool { return !output.HasOnlyComparedCells(d.Format) }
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

// pairStored lets two tables that may be Parquet find their equal rows as those are stored, unless the comparison
// needs the cells of such rows.
func (c *Changes) pairStored(tables [2]source.Table, spec Spec, limits spill.Limits) [2]source.Table {
	older := tables[equality.Old]
	newer := tables[equality.New]
	if older.Info().Skip == nil || newer.Info().Skip == nil || spec.Unchanged || spec.Recheck > 0 || !c.plan.NeedsOnlyKeysOfEqualRows() {
		return tables
	}
	options := parquet.PairOptions{Kept: c.amounts.Cells, Limits: limits}
	for _, columns := range c.plan.Pairs() {
		options.Compared = append(options.Compared, columns.Cells)
		if columns.Key {
			options.Key = append(options.Key, columns.Cells)
			options.HasExactKey = columns.Kind == table.Integer && !columns.Lenient && !columns.Declared
		}
	}
	pair := parquet.NewPair(older, newer, options)
	c.dropped = pair.Dropped
	c.release = func() error {
		pair.Close()
		return nil
	}
	return [2]source.Table{pair.Old, pair.New}
}
