package source

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// SampleSize is about how much of a table its Sample holds.
const SampleSize = 64 << 10

// DoubtsPoint reports whether the first records of a table suggest that its 1.500 may mean 1500.
// They do if any cell has a decimal comma, or if semicolons delimit them and none has a decimal point.
func (i *Info) DoubtsPoint(records []byte) bool {
	if i.Style.Decimal != value.AnyMark {
		return false
	}
	var rows record.Scanner
	rows.Reset(records)
	hasPoint := false
	for row := record.New(&i.Layout); rows.Next(row); {
		for place, column := range i.Columns {
			text, _ := row.Cell(place)
			kind := column.Kind
			if column.Mixed {
				kind, text = CutMixed(text)
			}
			if kind != table.Text {
				continue
			}
			only, _ := value.Survey(table.Decimal, text)
			// An IP address can pass for a number whose points separate thousands.
			if only.Decimal == value.DecimalComma && bytes.IndexByte(text, ',') >= 0 {
				return true
			}
			hasPoint = hasPoint || only.Decimal == value.DecimalPoint
		}
	}
	return i.Layout.Delimiter == ';' && !hasPoint
}
