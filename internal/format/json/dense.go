package json

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// errNotDense leaves a block to the general parser, which alone says what is wrong with it, if anything is.
var errNotDense = errors.New("the block has a new field or a fault")

// mostDense bounds the columns of a table that a denseReader takes. Rows with more are likely to lack most of them.
const mostDense = 2000

// denseReader turns rows into records at once, if the table already has a column for each of their fields.
//
// It reads plain strings and numbers itself, and names only where they depart from the row before.
type denseReader struct {
	data    []byte
	columns map[string]int
	// leads has what came after the opening brace, and then after each column's value, when that was last read.
	leads []lead
	cells []denseCell
	// row counts from 1.
	row             int
	scratch, tagged []byte

	decoder jsontext.Decoder
	input   bytes.Buffer
	values  cellDecoder
}

// denseCell is where a column's latest cell lies among the records.
type denseCell struct {
	row, start, end int
	// shortStrings counts the column's cells that copyShortStrings has made.
	shortStrings int64
}

func (r *denseReader) reset(data []byte, columns map[string]int) {
	r.data = data
	r.columns = columns
	r.row = 0
	r.leads = r.leads[:0]
	for range len(columns) + 1 {
		r.leads = append(r.leads, newLead(nil, 0))
	}
	r.cells = append(r.cells[:0], make([]denseCell, len(columns))...)
}

// rowState is how far a row has been read.
type rowState struct {
	// at is the index in data after the last value, and previous is the index in leads of what is likely to follow.
	at, previous int
	// isScattered is set once a field was not the next column.
	isScattered bool
}

// readRow adds the object that starts at an index to records, and returns its end. Each cell is appended as it comes,
// with a comma, and if that was not the order of the columns, the record is put together afterwards.
func (r *denseReader) readRow(at int, records *sparse.Records) (end int, err error) {
	start := len(records.Data)
	r.row++
	s := rowState{at: at + 1}
	for {
		records.Data = records.Data[:copyShortStrings(r, &s, records.Data)]
		l := &r.leads[s.previous]
		if len(l.text) == 0 || !bytes.HasPrefix(r.data[s.at:], l.text) {
			end = skipSpace(r.data, s.at)
			if end < len(r.data) && r.data[end] == '}' {
				break
			}
			if !r.readLead(l, s.at, s.previous == 0) {
				return 0, errNotDense
			}
		}
		first := len(records.Data)
		s.at, err = r.readValue(skipSpace(r.data, s.at+len(l.text)), l.column, records)
		c := &r.cells[l.column]
		if err != nil || c.row == r.row {
			return 0, errNotDense
		}
		*c = denseCell{r.row, first, len(records.Data), c.shortStrings}
		records.Data = append(records.Data, ',')
		s.isScattered = s.isScattered || l.column != s.previous
		s.previous = l.column + 1
	}
	if s.isScattered || s.previous < len(r.cells) {
		records.Data = r.arrange(records.Data, start)
	}
	records.Data[len(records.Data)-1] = '\n'
	return end + 1, nil
}

// finish completes the records after the last row.
func (r *denseReader) finish(records *sparse.Records) {
	for column, c := range r.cells {
		records.Count(column, table.Text, c.shortStrings)
	}
}

// arrange puts the cells of the record from start on into the order of the columns.
func (r *denseReader) arrange(records []byte, start int) []byte {
	r.scratch = append(r.scratch[:0], records[start:]...)
	records = records[:start]
	for _, c := range r.cells {
		if c.row == r.row {
			records = append(records, r.scratch[c.start-start:c.end-start]...)
		}
		records = append(records, ',')
	}
	return records
}

// readLead reports whether a comma, the name of a column and a colon follow.
func (r *denseReader) readLead(l *lead, start int, isFirst bool) bool {
	data := r.data
	at := skipSpace(data, start)
	if !isFirst {
		if at == len(data) || data[at] != ',' {
			return false
		}
		at = skipSpace(data, at+1)
	}
	if at == len(data) || data[at] != '"' {
		return false
	}
	_, name, at, err := r.decode(at)
	if err != nil {
		return false
	}
	column, isKnown := r.columns[string(name)]
	at = skipSpace(data, at)
	if !isKnown || at == len(data) || data[at] != ':' {
		return false
	}
	*l = newLead(data[start:skipSpace(data, at+1)], column)
	return true
}

// readValue appends the value at an index as a cell, and returns its end.
func (r *denseReader) readValue(at, column int, records *sparse.Records) (end int, err error) {
	rest := r.data[at:]
	if size := plainString(rest); size > 0 {
		records.Count(column, table.Text, 1)
		records.Data = source.AppendMixed(records.Data, table.Text, rest[1:size-1])
		return at + size, nil
	}
	if kind, size := plainScalar(rest); size > 0 {
		records.Count(column, kind, 1)
		records.Data = source.AppendMixed(records.Data, kind, rest[:size])
		return at + size, nil
	}
	if bytes.HasPrefix(rest, []byte("null")) {
		return at + len("null"), nil
	}
	kind, text, end, err := r.decode(at)
	if err != nil {
		return 0, err
	}
	records.Count(column, kind, 1)
	r.tagged = source.AppendMixed(r.tagged[:0], kind, text)
	records.Data = record.AppendCell(records.Data, r.tagged, false)
	return end, nil
}

// decode takes any value but null. The text is valid until the next call.
func (r *denseReader) decode(at int) (kind table.Kind, text []byte, end int, err error) {
	data := r.data
	if at < len(data) && data[at] == '"' {
		if end := skipPlain(data, at+1); end < len(data) && data[end] == '"' {
			return table.Text, data[at+1 : end], end + 1, nil
		}
	}
	r.input = *bytes.NewBuffer(data[at:])
	r.decoder.Reset(&r.input, allowDuplicates)
	value, err := r.decoder.ReadValue()
	if err != nil {
		return 0, nil, 0, err
	}
	end = at + int(r.decoder.InputOffset())
	kind, text, _, err = r.values.decode(data[end-len(value) : end])
	return kind, text, end, err
}
