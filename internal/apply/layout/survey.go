package layout

import "github.com/rowdrift/rowdrift/internal/value"

// Survey is what the cells of a file show of the styles of its columns, before a run changes it.
type Survey []ColumnSurvey

// ColumnSurvey looks at one column's cells both as numbers and as dates.
type ColumnSurvey struct{ Numbers, Dates value.Evidence }

// Of returns nothing for a column that the file has yet to get.
func (s Survey) Of(place int) ColumnSurvey {
	if place >= len(s) {
		return ColumnSurvey{}
	}
	return s[place]
}
