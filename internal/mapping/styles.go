package mapping

import "github.com/rowdrift/rowdrift/internal/value"

// Styles is what the cells of a file show of its decimal marks and date orders, before a run changes it.
type Styles []ColumnStyles

// ColumnStyles looks at one column's cells both as numbers and as dates.
type ColumnStyles struct{ Numbers, Dates value.Evidence }

// Of returns nothing for a column that the file has yet to get.
func (s Styles) Of(index int) ColumnStyles {
	if index >= len(s) {
		return ColumnStyles{}
	}
	return s[index]
}
