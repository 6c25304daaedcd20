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
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

var errLargeBatch = fmt.Errorf("a few rows expand to more than the limit of %d GB; write the file without a dictionary", largestPage>>30)

// appendRecords appends the batch as records. With an error, it returns the index in the batch of the row at fault.
func (b *batch) appendRecords(dst []byte) (_ []byte, row int, err error) {
	// Several workers may need the same new pages. In the first round each skips those that another is decoding, so
	// that they share the work. In the second it waits for them.
	for _, wait := range []bool{false, true} {
		for i, segments := range b.leaves {
			if len(segments) == 0 {
				continue
			}
			if err := segments[0].page.load(wait); err != nil && wait {
				return dst, 0, b.schema.leaves[i].explain(err)
			}
		}
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.columns = slices.Grow(w.columns[:0], len(b.schema.columns))[:len(b.schema.columns)]
	defer clear(w.columns)
	w.text = w.text[:0]
	w.spans = w.spans[:0]
	for i, n := range b.schema.columns {
		switch {
		case n.shape == constant:
			w.columns[i] = w.repeat(n.cell, b.rows)
		case n.isFlat():
			w.columns[i], row, err = w.formatFlat(b.leaves[n.first][0])
		default:
			w.columns[i], row, err = w.formatNested(b, n)
		}
		if err != nil {
			return dst, row, b.schema.leaves[n.first].explain(err)
		}
	}
	w.text = slices.Grow(w.text, slack)
	size := 0
	for i := range w.columns {
		c := &w.columns[i]
		if c.data == nil {
			c.data = w.text
		}
		c.data = c.data[:len(c.data)+slack]
		if len(b.deleted) > 0 {
			c.spans = w.without(c.spans, b.deleted)
		}
		for _, s := range c.spans {
			size += int(s.size) + 1
		}
	}
	if size > largestPage {
		return dst, 0, errLargeBatch
	}
	dst = slices.Grow(dst, size+slack)
	interleave(dst[:size+slack], w.columns, b.rows-len(b.deleted))
	return dst[:size], 0, nil
}

// interleave writes the columns as rows into dst, which has slack.
func interleave(dst []byte, columns []cells, rows int) {
	at := 0
	for row := range rows {
		for i := range columns {
			c := &columns[i]
			s := c.spans[row]
			start := int(s.start)
			size := int(s.size)
			if size <= slack {
				*(*[slack]byte)(dst[at : at+slack]) = [slack]byte(c.data[start : start+slack])
			} else {
				copy(dst[at:], c.data[start:start+size])
			}
			dst[at+size] = ','
			at += size + 1
		}
		dst[at-1] = '\n'
	}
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

// formatFlat formats a column that is not nested. If the result has no data, its spans refer to w.text.
func (w *workspace) formatFlat(s segment) (_ cells, row int, err error) {
	p := s.page
	if p.values.bare && p.index == nil {
		return cells{p.values.data, p.values.spans[s.from:s.to]}, 0, nil
	}
	spans := w.newSpans(s.to - s.from)
	if p.values.bare {
		for row, i := range p.index[s.from:s.to] {
			spans[row] = span{}
			if i != absent {
				spans[row] = p.values.spans[i]
			}
		}
		return cells{p.values.data, spans}, 0, nil
	}
	for row := range spans {
		start := len(w.text)
		if stored, present := p.at(s.from + row); present {
			if err := p.leaf.check(stored); err != nil {
				return cells{}, row, err
			}
			if p.leaf.appendText != nil {
				w.text = p.leaf.appendText(w.text, stored)
			} else {
				w.text = record.AppendCell(w.text, stored, false)
			}
		}
		spans[row] = span{uint32(start), uint32(len(w.text) - start)}
		if len(w.text) > largestPage {
			return cells{}, row, errLargeBatch
		}
	}
	return cells{spans: spans}, 0, nil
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
