package csv

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/source"
)

// findHeader returns the index of the header row. It skips title rows only on good evidence, since a row of data
// that is mistaken for a title is lost. In particular, a header with fewer cells than its rows must cause an error,
// and not be skipped as a title.
func (r *candidate) findHeader(key []string) int {
	first := r.rows[:min(len(r.rows), maxTitles)]
	named := slices.IndexFunc(first, func(row sampleRow) bool { return row.names(key) })
	if named == 0 || named > 0 && r.standsOut(named) {
		return named
	}
	most := widest(r.rows)
	if wide := slices.IndexFunc(first, func(row sampleRow) bool { return row.filled == most }); wide > 0 && r.startsTable(wide) {
		return wide
	}
	return 0
}

// standsOut reports whether row i, which holds the key's names, looks like a header rather than data that happens to
// hold them.
func (r *candidate) standsOut(i int) bool {
	row := r.rows[i]
	return row.filled > widest(r.rows[:i]) || row.looksLikeHeader() && (i == 1 || row.afterBlank || row.ragged)
}

// startsTable reports whether the first of the widest rows is a header, by the shape of the rows around it.
func (r *candidate) startsTable(i int) bool {
	row := r.rows[i]
	below := r.rows[i+1:]
	titleWidth := widest(r.rows[:i])
	wider := 0
	for _, other := range below {
		if other.filled > titleWidth {
			wider++
		}
	}
	// The first row is a title or the header, and so never data. But the rows after it could be a one-column list, a
	// few of whose items hold the delimiter.
	if 2*wider < len(below) || i > 1 && wider < i && (!row.afterBlank || wider == 0) {
		return false
	}
	prose := strings.Contains(strings.TrimSpace(r.rows[0].cells[0]), " ")
	setApart := row.afterBlank && (prose || 2*titleWidth <= row.filled)
	return row.looksLikeHeader() && (setApart || titleWidth == 1 && (prose || row.filled > 2))
}

func widest(rows []sampleRow) (filled int) {
	for _, row := range rows {
		filled = max(filled, row.filled)
	}
	return filled
}

// names reports whether the row holds all the given column names, and there are some.
func (row sampleRow) names(columns []string) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool {
		return !slices.ContainsFunc(row.cells, func(cell string) bool { return source.NamesAlike(cell, name) })
	})
}

// looksLikeHeader reports whether the cells are all different and all words.
// The first may be empty, as that of a data frame's index is.
func (row sampleRow) looksLikeHeader() bool {
	seen := map[string]bool{}
	for i, cell := range row.cells[:row.filled] {
		if seen[cell] || isNumber(cell) || i > 0 && strings.TrimSpace(cell) == "" {
			return false
		}
		seen[cell] = true
	}
	return true
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return err == nil && strings.ContainsAny(cell, "0123456789")
}
