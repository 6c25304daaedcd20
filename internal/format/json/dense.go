package json

import (
	"bytes"
	"errors"
	"slices"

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
	row int
	// formatted holds those of the row's cells that are not a part of data.
	formatted, tagged []byte

	decoder jsontext.Decoder
	input   bytes.Buffer
	values  cellDecoder
}

// lead is the text from one value up to the next, as in `, "name": `, and the column that it names.
type lead struct {
	text   []byte
	column int
}

// denseCell is a part of data, which goes after a tag, or else a part of formatted.
type denseCell struct {
	// row is the last that had the field.
	row        int
	start, end int
	kind       table.Kind
	place      place
}

type place uint8

const (
	isNull place = iota
	inData
	inFormatted
)

func (r *denseReader) reset(data []byte, columns map[string]int) {
	r.data = data
	r.columns = columns
	r.row = 0
	r.leads = append(r.leads[:0], make([]lead, len(columns)+1)...)
	r.cells = append(r.cells[:0], make([]denseCell, len(columns))...)
}

// readRow adds the object that starts at an index to records, and returns its end.
func (r *denseReader) readRow(at int, records *sparse.Records) (end int, err error) {
	data := r.data
	start := at
	r.row++
	r.formatted = r.formatted[:0]
	at++
	for previous := 0; ; {
		l := &r.leads[previous]
		if len(l.text) == 0 || !bytes.HasPrefix(data[at:], l.text) {
			next := skipSpace(data, at)
			if next < len(data) && data[next] == '}' {
				r.addRecord(records, next-start)
				return next + 1, nil
			}
			if !r.readLead(l, at, previous == 0) {
				return 0, errNotDense
			}
		}
		at += len(l.text)
		previous = l.column + 1
		c := &r.cells[l.column]
		if c.row == r.row {
			return 0, errNotDense
		}
		c.row = r.row
		if size := plainString(data[at:]); size > 0 {
			c.place = inData
			c.kind = table.Text
			c.start = at + 1
			c.end = at + size - 1
			at += size
		} else if at, err = r.readValue(c, skipSpace(data, at)); err != nil {
			return 0, errNotDense
		}
	}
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
	*l = lead{data[start:skipSpace(data, at+1)], column}
	return true
}

// readValue sets a cell from the value at an index, and returns its end.
func (r *denseReader) readValue(c *denseCell, at int) (end int, err error) {
	rest := r.data[at:]
	if bytes.HasPrefix(rest, []byte("null")) {
		c.place = isNull
		return at + len("null"), nil
	}
	if kind, size := plainScalar(rest); size > 0 {
		*c = denseCell{row: r.row, place: inData, kind: kind, start: at, end: at + size}
		return c.end, nil
	}
	kind, text, end, err := r.decode(at)
	if err != nil {
		return 0, err
	}
	start := len(r.formatted)
	r.tagged = source.AppendMixed(r.tagged[:0], kind, text)
	r.formatted = record.AppendCell(r.formatted, r.tagged, false)
	*c = denseCell{row: r.row, place: inFormatted, kind: kind, start: start, end: len(r.formatted)}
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

// addRecord takes the size of the row's object, which bounds that of the cells that are in data.
func (r *denseReader) addRecord(records *sparse.Records, objectSize int) {
	// A short cell is copied as a whole word.
	const word = 16
	data := r.data
	at := len(records.Data)
	dst := slices.Grow(records.Data, objectSize+len(r.formatted)+len(r.cells)+word)
	dst = dst[:cap(dst)]
	for column := range r.cells {
		c := &r.cells[column]
		switch {
		case c.row != r.row || c.place == isNull:
		case c.place == inFormatted:
			records.Count(column, c.kind)
			at += copy(dst[at:], r.formatted[c.start:c.end])
		default:
			records.Count(column, c.kind)
			dst[at] = source.MixedTag(c.kind)
			at++
			if c.end-c.start <= word && c.start+word <= len(data) {
				*(*[word]byte)(dst[at : at+word]) = [word]byte(data[c.start : c.start+word])
			} else {
				copy(dst[at:], data[c.start:c.end])
			}
			at += c.end - c.start
		}
		dst[at] = ','
		at++
	}
	dst[at-1] = '\n'
	records.Data = dst[:at]
}
