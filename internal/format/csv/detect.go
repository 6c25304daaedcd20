package csv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/record"
)

// candidate is a sample of a file as one delimiter splits it.
type candidate struct {
	delimiter byte
	// data is the sample, cut to whole records.
	data []byte
	// rows leaves out the records that have only empty cells.
	rows []sampleRow
	// header is the index in rows of the header; those before it are titles.
	header    int
	fault     error
	faultLine int
	// runnerUp is another delimiter that fits just as well, or 0.
	runnerUp byte
}

type sampleRow struct {
	cells            []string
	line, start, end int
	// filled is the number of cells up to the last that is not empty.
	filled     int
	afterBlank bool
	// ragged is set when the record above has another number of cells.
	ragged bool
}

const (
	usualDelimiters = "\t;|,"

	sampleRows = 200
	maxTitles  = 20
	// Detection keeps at most cellSample bytes of a cell below the header, and refuses a row of more than maxCells.
	cellSample = 256
	maxCells   = 1 << 16
)

var errTooWide = fmt.Errorf("the row has more than the limit of %d columns; check the file's line ends and --delimiter", maxCells)

func readRows(data []byte, last bool, delimiter byte) *candidate {
	if !last {
		data = data[:record.Cut(data, delimiter, true)]
	}
	r := &candidate{delimiter: delimiter, data: data}
	cells := record.New(&record.Layout{Delimiter: delimiter})
	var scanner record.Scanner
	scanner.Reset(data)
	afterBlank := false
	above := 0
	for len(r.rows) < sampleRows && scanner.NextAny(cells) {
		if cells.Len() > maxCells {
			r.fault = errTooWide
			r.faultLine = scanner.Line
			return r
		}
		row := sampleRow{line: scanner.Line, start: scanner.Offset, afterBlank: afterBlank, ragged: cells.Len() != above}
		above = cells.Len()
		end := row.start + len(cells.Raw)
		row.end = end + record.SkipLines(data[end:], 1)
		for i := range cells.Len() {
			text, _ := cells.Cell(i)
			if len(r.rows) > maxTitles {
				text = text[:min(len(text), cellSample)]
			}
			row.cells = append(row.cells, string(text))
			if strings.TrimSpace(row.cells[i]) != "" {
				row.filled = i + 1
			}
		}
		afterBlank = row.filled == 0
		if !afterBlank {
			r.rows = append(r.rows, row)
		}
	}
	r.fault = scanner.Err()
	r.faultLine = scanner.Line
	return r
}

// bestCandidate tries the usual delimiters, unless one is given.
func bestCandidate(data []byte, last bool, given byte, options Options) *candidate {
	candidates := []byte{given}
	if given == 0 {
		likely := cmp.Or(options.Likely, ',')
		candidates = append([]byte{likely}, slices.DeleteFunc([]byte(usualDelimiters), func(b byte) bool { return b == likely })...)
	}
	var best *candidate
	for _, delimiter := range candidates {
		r := readRows(data, last, delimiter)
		if options.SkipRows == nil && !options.NoHeader {
			r.header = r.findHeader(options.Key)
		}
		if best == nil {
			best = r
			continue
		}
		fit := r.fit(options.Key)
		bestFit := best.fit(options.Key)
		if fit > 0 && fit == bestFit {
			r.runnerUp = best.delimiter
			best.runnerUp = delimiter
			fit = len(r.rows[r.header].cells)
			bestFit = len(best.rows[best.header].cells)
		}
		if fit > bestFit {
			best = r
		}
	}
	return best
}

// fit scores how well the delimiter makes a table of the sample; 0 is not at all.
func (r *candidate) fit(key []string) int {
	if r.header == len(r.rows) || len(r.rows[r.header].cells) == 1 {
		return 0
	}
	header := r.rows[r.header]
	rows := r.rows[r.header+1:]
	agreeing := 1
	of := 1 + len(rows)
	for _, row := range rows {
		if row.filled <= len(header.cells) && len(row.cells) >= header.filled && len(row.cells) > 1 {
			agreeing++
		}
	}
	if errors.Is(r.fault, record.ErrAfterQuote) {
		of *= 2
	}
	score := 1 + 100*agreeing/of
	switch {
	case header.names(key):
		return score + 1000
	case agreeing == 1 && len(rows) > 1:
		return 0
	}
	return score
}

// width returns the number of columns, and of empty cells that may trail them.
// A trailing delimiter must be on the header or on every row: on some rows
// only, it is more likely an unquoted delimiter that has shifted the cells.
func (r *candidate) width(noHeader bool) (columns, padding int) {
	header := r.rows[r.header]
	rows := r.rows[r.header+1:]
	if noHeader {
		return len(header.cells), 0
	}
	columns = header.filled
	narrowest := maxCells
	for _, row := range rows {
		columns = max(columns, min(row.filled, len(header.cells)))
		narrowest = min(narrowest, len(row.cells))
	}
	if len(rows) > 0 && narrowest == len(header.cells)+1 {
		return columns, narrowest - columns
	}
	return columns, len(header.cells) - columns
}

// guesses returns what the user should know of how the file was read.
func (r *candidate) guesses(options Options) (guesses []string) {
	header := r.rows[r.header]
	if r.runnerUp != 0 && !header.names(options.Key) {
		guesses = append(guesses, fmt.Sprintf("read with %q as the delimiter, though %q fits too; pass --delimiter if that is wrong", r.delimiter, r.runnerUp))
	}
	if other := r.unusedDelimiter(); other != 0 && options.Delimiter == "" && !header.names(options.Key) {
		guesses = append(guesses, fmt.Sprintf("read as one column, though most lines hold %q; if it has more, pass --delimiter, and --skip-rows for a title", other))
	}
	if r.header > 0 {
		guesses = append(guesses, fmt.Sprintf("took line %d for the header and skipped the title above it; pass --skip-rows if that is wrong", header.line+1))
	}
	if !options.NoHeader && !header.names(options.Key) && isNumber(header.cells[0]) {
		guesses = append(guesses, "the header looks like a row of data; pass --no-header if it is one")
	}
	return guesses
}

// unusedDelimiter returns a likely one that most rows of a single column hold, or 0.
func (r *candidate) unusedDelimiter() byte {
	if len(r.rows[r.header].cells) > 1 {
		return 0
	}
	for _, other := range []byte(usualDelimiters + "^~\x01\x1f") {
		holding := 0
		for _, row := range r.rows {
			if strings.IndexByte(row.cells[0], other) >= 0 {
				holding++
			}
		}
		if other != r.delimiter && 2*holding > len(r.rows) {
			return other
		}
	}
	return 0
}
