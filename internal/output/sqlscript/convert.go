package sqlscript

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// forTarget turns a side's value into one for the old table's column, reading
// text as the comparison did. An engine would read 03/04/2026 or 1,5 its own way.
// The result is valid until the next call.
func (s *statements) forTarget(side *stream.Side, column int, kind table.Kind, text []byte) sqltext.Value {
	own, target := &side.Columns[side.Cells[column]], s.oldColumn(column)
	v := sqltext.Value{Kind: kind, Text: text, Single: isSingle(own) && isSingle(target)}
	style := value.Style{Decimal: value.DecimalPoint}
	if kind == table.Text && side.Style != nil {
		style = side.Style(column)
	}
	switch compared := s.shape.Schema.Columns[column].Kind; {
	case !hasType(target):
		// The column's real type is unknown, so only a spelling that would mislead is replaced.
		if kind == table.Text && compared != table.Text && !own.Mixed && !isPlain(text, style) {
			read, err := s.read(compared, v, style)
			if err == nil {
				return read
			}
			if errors.Is(err, value.ErrPoint) || errors.Is(err, value.ErrComma) {
				s.fail(column, explainUnread(text, compared, err))
			}
		}
	case target.Kind == table.Text:
		v.Kind = table.Text
	case target.Kind != kind:
		read, err := s.read(target.Kind, v, style)
		if err == nil {
			return read
		}
		s.fail(column, explainUnread(text, target.Kind, err))
	}
	return v
}

// hasType reports whether a column's kind holds for all its cells.
func hasType(column *source.Column) bool { return !column.Mixed && !column.Untyped }

func isSingle(column *source.Column) bool { return column.Kind == table.Float && column.Size == 32 }

// isPlain reports whether every engine reads text as it is meant: 007, -1.5, or an ISO date or time.
func isPlain(text []byte, style value.Style) bool {
	const digits = "0123456789"
	rest := bytes.TrimLeft(bytes.TrimPrefix(text, []byte("-")), digits)
	if len(text)-len(rest) == len("2026") && bytes.HasPrefix(rest, []byte("-")) {
		return true
	}
	if style.ReadsPoint() {
		rest = bytes.TrimPrefix(rest, []byte("."))
	}
	return len(bytes.TrimLeft(rest, digits)) == 0
}

func (s *statements) read(kind table.Kind, v sqltext.Value, style value.Style) (sqltext.Value, error) {
	s.converter.Zone = s.shape.Zone
	text, err := s.converter.Convert(kind, v.Kind, v.Text, style)
	return sqltext.Value{Kind: kind, Text: text}, err
}

func explainUnread(text []byte, kind table.Kind, err error) error {
	shown := display.Cut(display.Text(string(text)), longestShown)
	if errors.Is(err, value.ErrUnreadable) {
		return fmt.Errorf("the old table's column is %s, which %s is not", kind, shown)
	}
	return fmt.Errorf("%s %w (%s)", shown, err, value.Remedy(err))
}
