package csv

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/source"
)

// GridRow is a row of a sheet that is not blank.
type GridRow struct {
	Cells      []string
	AfterBlank bool
}

// FindHeader returns which of a sheet's first rows would be the header of the
// same sheet saved as CSV. Those before it are titles.
func FindHeader(rows []GridRow, key []string) int {
	var r candidate
	for _, row := range rows {
		sampled := sampleRow{cells: row.Cells, afterBlank: row.AfterBlank}
		for i, cell := range row.Cells {
			if strings.TrimSpace(cell) != "" {
				sampled.filled = i + 1
			}
		}
		r.rows = append(r.rows, sampled)
	}
	return r.findHeader(key)
}

// NameColumns makes columns of the cells of a header.
func NameColumns(names []string) ([]source.Column, error) { return nameColumns(names) }
