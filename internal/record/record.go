// Package record is the form in which rows travel: delimited UTF-8 text with CSV quoting. A CSV file is in that form
// already, so its rows are never copied. Every other source writes its rows in it.
//
// A record ends at a CR, LF or CRLF outside quotes. A quote opens a quoted cell only as the cell's first byte;
// anywhere else in an unquoted cell it is data.
//
// # Borrowed bytes
//
// Nothing here copies a row. A [Record] points into the buffer that it was given, and the text of a cell points into
// that buffer or into the Record's own scratch space. So a cell is valid only until the Record moves to another row,
// and a row only until its buffer is reused, which for a table's block is usually when the callback that received it
// returns. Breaking this rule does not crash: the kept bytes silently turn into those of a later row. Clone whatever
// has to last:
//
//	for rows.Next(row) {
//		name, _ := row.Cell(0)
//		wrong = append(wrong, name)              // may be overwritten later
//		right = append(right, bytes.Clone(name)) // safe to keep
//	}
//
// Never write to borrowed bytes. They may be a file that is mapped read-only.
package record

import (
	"bytes"
	"errors"
	"slices"
)

const quote = '"'

// MaxSize is the limit on a record, and so on a cell.
const MaxSize = 128 << 20

const otherQuoting = `; if quotes are data in this file, pass --quote none, and if it writes them as \", pass --escape '\'`

// The ways in which a record is malformed.
var (
	ErrUnclosedQuote = errors.New("a quote opens here and is never closed; close it, and write a quote inside a quoted cell as two" + otherQuoting)
	ErrAfterQuote    = errors.New("text follows the closing quote of a cell that opens here; " +
		"check for an unclosed quote, and write a quote inside a quoted cell as two" + otherQuoting)
	ErrTooLong = errors.New("the row is longer than the limit of 128 MB; check for an unclosed quote, or split the cell")
)

// Layout describes the format of a table's records.
type Layout struct {
	Delimiter byte
	// Null is the unquoted cell that stands for NULL.
	Null string
	// NullIsEmpty is set when the table cannot tell NULL from empty text.
	NullIsEmpty bool
	// SkipsEmptyRows is set when a row of several empty cells, such as ",,", is a blank line rather than data.
	SkipsEmptyRows bool
	// Columns is the number of cells in a record. Up to Padding empty ones may follow.
	Columns, Padding int
	// CountsRows is set when a line end inside a cell does not count as a line.
	CountsRows bool
	// Header, if set, is a record that is no row, such as the second header of two files that were joined. It counts as
	// a blank line if SkipsHeader is set, and is otherwise an error.
	Header      string
	SkipsHeader bool
	// DoubtsQuotes makes it an error if the lines of one record would each be a row, were its quotes data.
	DoubtsQuotes bool
}

// Trusting returns the layout without its checks of what a record means. Two tables for which that is the same make
// the same cells of the same bytes.
func (l Layout) Trusting() Layout {
	l.Header = ""
	l.SkipsHeader = false
	l.DoubtsQuotes = false
	return l
}

// Flags for what Split found in a record. The assembly uses the same values.
const (
	sawQuotedCell = 1 << iota
	sawEscapedQuote
	sawQuotedLineEnd
	sawStrayQuote
	// sawUnusual marks a row of a Batch that took more than a kernel to split, and that Load splits again.
	sawUnusual
)

// Record splits one record at a time into cells. It borrows the record's bytes, as the package comment explains.
type Record struct {
	// Raw is the record without its line end.
	Raw    []byte
	layout *Layout
	// Cell i lies between ends[i] and ends[i+1], both exclusive. While only the expected cells are found, ends is
	// shorter than its capacity.
	ends      []int32
	expected  int
	count     int
	saw       int
	unescaped []byte
	// padded is a copy of a record that ends too near the end of its buffer for the kernels.
	padded []byte
	// headerEnd is the last two bytes of the layout's Header, or -1. It lets nearly all rows pass with one comparison.
	headerEnd int32
	marks     marks
}

// allCells is more than any record has.
const allCells = MaxSize + 2

// The kernels read vectorStep bytes at a time, and so need that much room after a record. A record that lacks
// the room is copied, if it has at most maxPadded bytes.
const (
	vectorStep = 64
	maxPadded  = 16 << 10
)

// endsSlack is the room that a kernel needs to write without checks.
const endsSlack = 72

// New returns a Record for the records of one table.
func New(layout *Layout) *Record {
	r := &Record{layout: layout, ends: make([]int32, 1+layout.Columns+layout.Padding+endsSlack)}
	r.ends[0] = -1
	r.expected = allCells
	r.headerEnd = -1
	if len(layout.Header) >= 2 {
		r.headerEnd = lastTwo([]byte(layout.Header))
	}
	return r
}

// Expect says that of most rows only so many leading cells will be read, which makes Split faster. To read a later
// one then costs a second split. A new Record expects all.
func (r *Record) Expect(cells int) { r.expected = cells }

// Split reads the record at the start of data. On an error, Raw ends where the
// faulty cell begins.
func (r *Record) Split(data []byte) error {
	r.unescaped = r.unescaped[:0]
	return r.split(data, r.expected)
}

func (r *Record) split(data []byte, wanted int) error {
	r.ends = r.ends[:cap(r.ends)]
	var count, size, saw int
	if hasAVX2 {
		count, size, saw = splitAVX2(data, r.layout.Delimiter, r.ends[1:], wanted)
	} else {
		count, size, saw = splitOther(data, r.layout.Delimiter, r.ends[1:], wanted, &r.marks)
	}
	switch {
	case count == 0:
		return r.splitDeclined(data)
	case count <= wanted:
	case count == r.layout.Columns:
		r.ends = r.ends[:1+wanted]
	default:
		return r.split(data, allCells)
	}
	r.Raw = data[:size]
	r.count = count
	r.saw = saw
	return nil
}

// splitOther is splitAVX2 for the other processors.
func splitOther(data []byte, delimiter byte, ends []int32, wanted int, steps *marks) (count, size, saw int) {
	if hasNEON {
		return splitMarked(data, delimiter, ends, wanted, steps)
	}
	return splitWords(data, delimiter, ends, wanted, steps)
}

// splitDeclined tries the kernel again on a copy, if all that it lacked may have been room.
func (r *Record) splitDeclined(data []byte) error {
	if cap(data) >= len(data)+vectorStep || len(data) > maxPadded {
		return r.splitPortable(data)
	}
	r.padded = append(slices.Grow(r.padded[:0], len(data)+vectorStep), data...)
	err := r.split(r.padded, allCells)
	r.Raw = data[:len(r.Raw)]
	return err
}

// findAllCells finishes a split that stopped after the expected cells.
func (r *Record) findAllCells() {
	if len(r.ends) < cap(r.ends) {
		r.load(r.Raw, allCells)
	}
}

// Load is Split for a record that a Scanner has already accepted, and so returns no error. The record can be
// malformed only if a mapped file was rewritten in the meantime. Its cells then read as empty, and the table's
// Verify reports the change.
func (r *Record) Load(data []byte) {
	r.unescaped = r.unescaped[:0]
	r.load(data, r.expected)
}

func (r *Record) load(data []byte, wanted int) {
	if r.split(data, wanted) == nil && r.count >= r.layout.Columns {
		return
	}
	r.Raw = bytes.Repeat([]byte{r.layout.Delimiter}, r.layout.Columns-1)
	_ = r.splitPortable(r.Raw) // delimiters alone always split
}

// Len returns the number of cells.
func (r *Record) Len() int { return r.count }

func (r *Record) field(i int) []byte { return r.Raw[r.ends[i]+1 : r.ends[i+1]] }

// Cell returns the text of cell i, valid until the next Split. NULL has no text.
func (r *Record) Cell(i int) (text []byte, null bool) {
	if i+1 >= len(r.ends) {
		r.findAllCells()
	}
	field := r.field(i)
	if len(field) < 2 || field[0] != quote {
		if string(field) == r.layout.Null {
			return nil, true
		}
		return field, false
	}
	field = field[1 : len(field)-1]
	if r.saw&sawEscapedQuote != 0 {
		return r.unescape(field), false
	}
	return field, false
}

func (r *Record) unescape(text []byte) []byte {
	next := bytes.IndexByte(text, quote)
	if next < 0 {
		return text
	}
	start := len(r.unescaped)
	for ; next >= 0 && next+1 < len(text); next = bytes.IndexByte(text, quote) {
		r.unescaped = append(r.unescaped, text[:next+1]...)
		text = text[next+2:]
	}
	r.unescaped = append(r.unescaped, text...)
	return r.unescaped[start:]
}

// EmptyFrom reports whether cell first and all after it are empty, quoted or not.
func (r *Record) EmptyFrom(first int) bool {
	r.findAllCells()
	for i := first; i < r.count; i++ {
		if field := r.field(i); len(field) > 0 && string(field) != `""` {
			return false
		}
	}
	return true
}

// StartsWith reports whether the first record of data is exactly raw.
func StartsWith(data, raw []byte) bool {
	n := len(raw)
	return len(data) >= n && string(data[:n]) == string(raw) && (len(data) == n || isLineEnd(data[n]))
}

// Fields returns the cells from first up to, but not including, end, with their quotes and delimiters. The result is
// itself a valid record.
func (r *Record) Fields(first, end int) []byte {
	r.findAllCells()
	return r.Raw[r.ends[first]+1 : r.ends[end]]
}

// AllFields is a record whose cells have all been found. It is valid as long as they are.
type AllFields struct {
	raw  []byte
	ends []int32
}

// AllFields is for a tight loop over many cells.
func (r *Record) AllFields() AllFields {
	r.findAllCells()
	return AllFields{r.Raw, r.ends}
}

// At returns a cell as it is written.
func (f *AllFields) At(cell int) []byte { return f.raw[f.ends[cell]+1 : f.ends[cell+1]] }
