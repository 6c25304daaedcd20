package stream

import (
	"cmp"
	"slices"

	"github.com/rowdrift/rowdrift/table"
)

// ChangedColumn is a column, by its index in the schema, and the count of its changed cells.
type ChangedColumn struct {
	Column int
	Cells  int64
}

// ChangedColumns lists the columns that have a changed cell, the most changed first.
func (s *Shape) ChangedColumns(stats table.Stats) []ChangedColumn {
	var changed []ChangedColumn
	for i, column := range s.Schema.Columns {
		if cells := stats.Columns[column.Name]; cells > 0 {
			changed = append(changed, ChangedColumn{i, cells})
		}
	}
	slices.SortStableFunc(changed, func(a, b ChangedColumn) int { return cmp.Compare(b.Cells, a.Cells) })
	return changed
}

// KeyNames names the key's columns.
func (s *Shape) KeyNames() (names []string) {
	for _, column := range s.Schema.Key {
		names = append(names, s.Schema.Columns[column].Name)
	}
	return names
}

// IgnoredNames names the columns that the options left out of the comparison.
func (s *Shape) IgnoredNames() (names []string) {
	for _, column := range s.Schema.Columns {
		if column.Ignored {
			names = append(names, column.Name)
		}
	}
	return names
}
