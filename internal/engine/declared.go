package engine

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// AsDeclared returns the column with the precision that its type gives a time, also where the engine does not enforce it.
func (c *Column) AsDeclared() source.Column {
	column := c.Column
	isTime := c.Kind == table.Time || c.Kind == table.Timestamp || c.Kind == table.Instant
	if _, precision, found := strings.Cut(c.Declared, "("); found && isTime && c.Mixed {
		_, _ = fmt.Sscan(strings.Replace(precision, ")", " ", 1), &column.Scale) // anything else is no precision
	}
	return column
}
