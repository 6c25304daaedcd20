package output

import (
	"bytes"
	"io"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/format/changefile"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// sheet writes the two CSV reports that people open in spreadsheets. Both start
// each line with the operation and the key.
type sheet struct {
	shape    *stream.Shape
	identity []int
	rows     *stream.Rows
	scratch  []byte
	ends     lineEnds
}

func newSheet(shape *stream.Shape) *sheet {
	return &sheet{shape: shape, identity: shape.Identity(), rows: stream.NewRows(shape), ends: lineEnds{commits: shape.Commits, escapesFormulas: true}}
}

func (s *sheet) head(fields string) []byte {
	head := []byte("_op")
	for _, column := range s.identity {
		head = s.appendCell(head, []byte(changefile.Escape(s.shape.Schema.Columns[column].Name)), false)
	}
	return append(appendCommitNames(append(head, ","+fields...), s.shape), '\n')
}

func (s *sheet) appendKey(dst []byte, op table.Op, row *stream.Row) []byte {
	dst = append(dst, byte(op))
	for _, column := range s.identity {
		dst = s.appendValue(dst, row, column)
	}
	return dst
}

func (s *sheet) appendValue(dst []byte, row *stream.Row, column int) []byte {
	text, null := row.Cell(column)
	return s.appendCell(dst, text, null)
}

func (s *sheet) appendCell(dst, text []byte, null bool) []byte {
	if looksLikeFormula(text) {
		s.scratch = append(append(s.scratch[:0], '\''), text...)
		text = s.scratch
	}
	return record.AppendCell(append(dst, ','), text, null)
}

// looksLikeFormula reports whether a spreadsheet might evaluate text, which then gets a leading
// apostrophe. Apostrophes that it already has are skipped, so that different values stay different:
// =1 is written as '=1, and '=1 gets a second one.
func looksLikeFormula(text []byte) bool {
	text = bytes.TrimLeft(text, "' ")
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r', '\n':
		return true
	case '+', '-':
		isNumber := len(text) > 1 && text[1] != 'e' && text[1] != 'E' && bytes.ContainsAny(text, "0123456789")
		for i := 1; i < len(text) && isNumber; i++ {
			exponentSign := (text[i] == '+' || text[i] == '-') && text[i-1]|0x20 == 'e'
			isNumber = exponentSign || bytes.IndexByte([]byte("0123456789.,eE"), text[i]) >= 0
		}
		return !isNumber
	}
	return false
}

func newColumns(_ io.Writer, shape *stream.Shape, _ Options) (writer, error) {
	return writer{head: newSheet(shape).head("_changed"), newEncoder: func() stream.Encoder {
		s := newSheet(shape)
		var names []byte
		return func(dst []byte, c *change.Change) []byte {
			names = names[:0]
			for i, column := range c.Changed {
				if i > 0 {
					names = append(names, ',')
				}
				names = append(names, shape.Schema.Columns[column].Name...)
			}
			dst = s.appendKey(dst, c.Op, s.rows.Latest(c))
			return s.ends.append(s.appendCell(dst, names, len(names) == 0), c)
		}
	}}, nil
}

func newCells(_ io.Writer, shape *stream.Shape, _ Options) (writer, error) {
	return writer{head: newSheet(shape).head("_column,_old,_new"), newEncoder: func() stream.Encoder {
		s := newSheet(shape)
		var name []byte
		return func(dst []byte, c *change.Change) []byte {
			if c.Op != table.Update {
				return s.ends.append(append(s.appendKey(dst, c.Op, s.rows.Latest(c)), ",,,"...), c)
			}
			after := s.rows.Load(c)
			for _, column := range c.Changed {
				name = append(name[:0], shape.Schema.Columns[column].Name...)
				dst = s.appendCell(s.appendKey(dst, c.Op, after), name, false)
				dst = s.appendValue(dst, &s.rows.Before, int(column))
				dst = s.ends.append(s.appendValue(dst, after, int(column)), c)
			}
			return dst
		}
	}}, nil
}
