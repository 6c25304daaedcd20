package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// batch is the rows of one block, as the segments of each leaf.
type batch struct {
	schema *schema
	rows   int
	// leaves has no segments for a leaf that is skipped.
	leaves [][]segment
	// deleted has the rows to leave out, in ascending order.
	deleted []int
	// A Pair may set the states of the rows, and which columns a stub has.
	states []rowState
	kept   []bool
	// dropsStubs has the stubs noted in dropped, and left out of the records.
	dropsStubs bool
	dropped    []byte
}

// cells is one column of a batch, formatted and quoted as in a record.
type cells struct {
	// data has slack after the last cell.
	data  []byte
	spans []span
}

// workspace is the memory in which a batch is turned from columns into rows.
type workspace struct {
	columns []cells
	// text and spans hold the cells that cannot be taken from a page as they are.
	text     []byte
	spans    []span
	document document
	// all and whole list rows, and kept lists columns.
	all, whole, kept []int
	keys             []uint64
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

var errLargeBatch = fmt.Errorf("a few rows expand to more than the limit of %d GB; write the file without a dictionary", largestPage>>30)

// Rows implements source.Columnar.
func (b *batch) Rows() int { return b.rows }

// load decodes the batch's pages. Several workers may need the same new ones. In a first round without wait each skips
// those that another is decoding, so that they share the work, and reports no error.
func (b *batch) load(wait bool) error {
	for i, segments := range b.leaves {
		if len(segments) == 0 {
			continue
		}
		if err := segments[0].page.load(wait); err != nil && wait {
			return b.schema.leaves[i].explain(err)
		}
	}
	return nil
}

// appendRecords appends the batch as records. With an error, it returns the index in the batch of the row at fault.
func (b *batch) appendRecords(dst []byte) (_ []byte, row int, err error) {
	for _, wait := range []bool{false, true} {
		if err := b.load(wait); err != nil {
			return dst, 0, err
		}
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.columns = slices.Grow(w.columns[:0], len(b.schema.columns))[:len(b.schema.columns)]
	defer clear(w.columns)
	w.text = w.text[:0]
	w.spans = w.spans[:0]
	all := w.allRows(b.rows)
	hasStubs := slices.Contains(b.states, stub)
	wholeRows := all
	if hasStubs {
		wholeRows = w.listWhole(b)
	}
	if hasStubs && b.dropsStubs {
		w.dropStubs(b)
	}
	for i, n := range b.schema.columns {
		switch {
		case n.shape == constant:
			w.columns[i] = w.repeat(n.cell, b.rows)
		case n.isFlat() && hasStubs && b.keeps(i):
			w.columns[i], row, err = w.formatFlat(b.leaves[n.first][0], all)
		case n.isFlat():
			w.columns[i], row, err = w.formatFlat(b.leaves[n.first][0], wholeRows)
		default:
			w.columns[i], row, err = w.formatNested(b, n)
		}
		if err != nil {
			return dst, row, b.schema.leaves[n.first].explain(err)
		}
	}
	w.text = slices.Grow(w.text, slack)
	for i := range w.columns {
		c := &w.columns[i]
		if c.data == nil {
			c.data = w.text
		}
		c.data = c.data[:len(c.data)+slack]
	}
	if hasStubs {
		dst, err = w.appendWithStubs(dst, b)
	} else {
		dst, err = w.interleave(dst, b)
	}
	return dst, 0, err
}

// interleave writes the columns as rows into dst, which is empty.
func (w *workspace) interleave(dst []byte, b *batch) ([]byte, error) {
	rows := b.rows - len(b.deleted)
	size := rows * len(w.columns)
	for i := range w.columns {
		c := &w.columns[i]
		if len(b.deleted) > 0 {
			c.spans = w.without(c.spans, b.deleted)
		}
		size += c.size()
	}
	if size > largestPage {
		return dst, errLargeBatch
	}
	dst = slices.Grow(dst, size+slack)[:size+slack]
	at := 0
	for row := range rows {
		at = putRow(dst, at, w.columns, row)
	}
	return dst[:size], nil
}

// putRow writes a record at an index of dst, which has slack, and returns its end.
func putRow(dst []byte, at int, columns []cells, row int) int {
	for i := range columns {
		at = columns[i].put(dst, at, row)
		dst[at] = ','
		at++
	}
	dst[at-1] = '\n'
	return at
}

func (c *cells) put(dst []byte, at, row int) int {
	s := c.spans[row]
	if s.size > slack {
		return at + copy(dst[at:], c.data[s.start:s.start+s.size])
	}
	*(*[slack]byte)(dst[at : at+slack]) = [slack]byte(c.data[s.start : int(s.start)+slack])
	return at + int(s.size)
}

func (c *cells) size() (size int) {
	for _, s := range c.spans {
		size += int(s.size)
	}
	return size
}

// newSpans returns room for a column's spans. Earlier ones stay valid.
func (w *workspace) newSpans(count int) []span {
	w.spans = slices.Grow(w.spans, count)[:len(w.spans)+count]
	return w.spans[len(w.spans)-count:]
}

// repeat returns a column that has the same cell in each row.
func (w *workspace) repeat(cell []byte, rows int) cells {
	spans := w.newSpans(rows)
	for row := range spans {
		spans[row] = span{uint32(len(w.text)), uint32(len(cell))}
	}
	w.text = append(w.text, cell...)
	return cells{spans: spans}
}

// without returns a copy of a column's spans that lacks some rows.
func (w *workspace) without(spans []span, deleted []int) []span {
	kept := w.newSpans(len(spans) - len(deleted))[:0]
	next := 0
	for _, row := range deleted {
		kept = append(kept, spans[next:row]...)
		next = row + 1
	}
	return append(kept, spans[next:]...)
}

// allRows returns the numbers below count.
func (w *workspace) allRows(count int) []int {
	for row := len(w.all); row < count; row++ {
		w.all = append(w.all, row)
	}
	return w.all[:count]
}

// formatFlat checks a column that is not nested, and formats some of its rows. The spans of the others may be anything.
// If the result has no data, its spans refer to w.text.
func (w *workspace) formatFlat(s segment, rows []int) (_ cells, row int, err error) {
	p := s.page
	if p.values.bare && p.index == nil {
		return cells{p.values.data, p.values.spans[s.from:s.to]}, 0, nil
	}
	spans := w.newSpans(s.to - s.from)
	if p.values.bare {
		index := p.index[s.from:s.to]
		for _, row := range rows {
			spans[row] = span{}
			if i := index[row]; i != absent {
				spans[row] = p.values.spans[i]
			}
		}
		return cells{p.values.data, spans}, 0, nil
	}
	if row, err := s.check(); err != nil {
		return cells{}, row, err
	}
	if p.leaf.appendText != nil && p.index == nil && p.values.spans == nil {
		w.text = appendPacked(w.text, spans, s, rows)
	} else {
		w.text = appendEach(w.text, spans, s, rows)
	}
	if len(w.text) > largestPage {
		return cells{}, 0, errLargeBatch
	}
	return cells{spans: spans}, 0, nil
}

// appendEach appends the cells of some rows, and sets their spans. It stops once the text is too long.
func appendEach(text []byte, spans []span, s segment, rows []int) []byte {
	appendText := s.page.leaf.appendText
	for _, row := range rows {
		start := len(text)
		stored, present := s.page.at(s.from + row)
		switch {
		case start > largestPage:
			return text
		case present && appendText != nil:
			text = appendText(text, stored)
		case present:
			text = record.AppendCell(text, stored, false)
		}
		spans[row] = span{uint32(start), uint32(len(text) - start)}
	}
	return text
}

// appendPacked is appendEach for a page that has a value of the same width in each slot.
func appendPacked(text []byte, spans []span, s segment, rows []int) []byte {
	appendText := s.page.leaf.appendText
	width := s.page.leaf.width
	stored := s.page.values.data[s.from*width:]
	for _, row := range rows {
		start := len(text)
		text = appendText(text, stored[row*width:row*width+width])
		spans[row] = span{uint32(start), uint32(len(text) - start)}
	}
	return text
}

// check fails for the first value that its type does not allow.
func (s segment) check() (row int, err error) {
	l := s.page.leaf
	mayBeLong := l.Kind == table.Decimal && (l.width == 0 || l.width > maxDigits/2)
	mayFail := l.appendText == nil && !s.page.values.isUTF8 || l.Kind == table.JSON || l.Kind == table.Time || mayBeLong
	for slot := s.from; slot < s.to && mayFail; slot++ {
		if stored, present := s.page.at(slot); present {
			if err := l.check(stored); err != nil {
				return slot - s.from, err
			}
		}
	}
	return 0, nil
}

// check fails for a value that its type does not allow.
func (l *leaf) check(stored []byte) error {
	switch {
	case l.appendText == nil && !utf8.Valid(stored):
		return errors.New("the text is not valid UTF-8; repair it, or write the column as binary")
	case l.Kind == table.JSON && !json.Valid(stored):
		return errors.New("the value is not valid JSON; repair it, or write the column as text")
	case l.Kind == table.Decimal && len(stored) > maxDigits/2:
		return fmt.Errorf("the decimal has more than the limit of %d digits; write the column as text", maxDigits)
	case l.Kind == table.Time && l.Scale < 9 && (signed(stored) > maxTime || signed(stored) < -maxTime):
		return errors.New("the time lies far outside a day; write the column as an integer")
	}
	return nil
}

// maxTime keeps a count of milliseconds or microseconds from overflowing as nanoseconds.
const maxTime = 1 << 42
