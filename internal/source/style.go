package source

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// SampleSize is about how much of a table its Sample holds.
const SampleSize = 64 << 10

// MarksIn returns the decimal mark that each column uses in the given records. If a column has both, the comma wins.
func (i *Info) MarksIn(records []byte) []value.DecimalMark {
	marks := make([]value.DecimalMark, len(i.Columns))
	var rows record.Scanner
	rows.Reset(records)
	for row := record.New(&i.Layout); rows.Next(row); {
		for position, column := range i.Columns {
			text, _ := row.Cell(position)
			kind := column.Kind
			if column.Mixed {
				kind, text = CutMixed(text)
			}
			if kind != table.Text || marks[position] == value.DecimalComma {
				continue
			}
			only, _ := value.DetectStyle(table.Decimal, text)
			// An IP address can pass for a number whose points separate thousands.
			hasComma := only.Decimal == value.DecimalComma && bytes.IndexByte(text, ',') >= 0
			if hasComma || only.Decimal == value.DecimalPoint {
				marks[position] = only.Decimal
			}
		}
	}
	return marks
}
