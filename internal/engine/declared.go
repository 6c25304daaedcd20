package engine

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// AsDeclared returns the column for a feed's decoder. A time has the precision of its type, also where the engine does not enforce it.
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
