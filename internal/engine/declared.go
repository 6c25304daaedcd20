package engine

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// AsDeclared returns the column as a feed's decoder needs it. A time gets the precision that its type declares,
// even in an engine that does not enforce it.
func (c *Column) AsDeclared() source.Column {
	column := c.Column
	isTime := c.Kind == table.Time || c.Kind == table.Timestamp || c.Kind == table.Instant
	if _, precision, found := strings.Cut(c.Declared, "("); found && isTime && c.Mixed {
		_, _ = fmt.Sscan(strings.Replace(precision, ")", " ", 1), &column.Scale) // anything else is no precision
	}
	if c.Type == "varbit" {
		column.Size = feed.VaryingBits
	}
	return column
}
