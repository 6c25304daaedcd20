package html

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Limits on the bytes shown of a value.
const (
	longestValue = 2000
	// A row's values share rowBytes, though each gets at least shortestValue.
	rowBytes, shortestValue = 48 << 10, 40
)

// appendRow appends a change as the JSON that page.js reads: [op, cells, changes], and then the
// commit's label if the stream has commits. An update of the second column from "Jen" to "Jenny" is
//
//	["U",["1","Jenny",null],[[1,"Jen"]]]
//
// A cell is a string, null, 0 if it was not sent, or [text, cut at the start, cut at the end].
func (s *Section) appendRow(dst []byte, c *change.Change) []byte {
	latest := s.rows.Load(c)
	share := func(values int) int { return min(max(rowBytes/max(values, 1), shortestValue), longestValue) }
	room := share(len(s.shape.Schema.Columns))
	changedRoom := share(len(c.Changed))
	s.changes = s.changes[:0]
	dst = append(append(dst, `["`...), byte(c.Op), '"', ',', '[')
	pending := c.Changed
	for column := range s.shape.Schema.Columns {
		if len(pending) == 0 || int(pending[0]) != column {
			dst = append(appendCell(dst, latest, column, window{room: room}), ',')
			continue
		}
		pending = pending[1:]
		shown := s.aroundChange(column, changedRoom)
		dst = append(appendCell(dst, latest, column, shown), ',')
		s.changes = append(strconv.AppendInt(append(s.changes, '['), int64(column), 10), ',')
		s.changes = append(appendCell(s.changes, &s.rows.Before, column, shown), "],"...)
	}
	dst = append(append(dst[:len(dst)-1], "],["...), bytes.TrimSuffix(s.changes, []byte(","))...)
	dst = append(dst, ']')
	if s.shape.Commits {
		dst = jsonwrite.AppendString(append(dst, ','), []byte(c.Meta.Label()))
	}
	return append(dst, ']')
}

// window is the part of a value to show: room bytes at most, without head bytes at its start and tail at its end.
type window struct{ head, tail, room int }

// aroundChange leaves out most of what two long values have in common.
func (s *Section) aroundChange(column, room int) window {
	before, _ := s.rows.Before.Cell(column)
	after, _ := s.rows.After.Cell(column)
	if max(len(before), len(after)) <= room {
		return window{room: room}
	}
	head := 0
	tail := 0
	shorter := min(len(before), len(after))
	for head < shorter && before[head] == after[head] {
		head++
	}
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	return window{max(head-room/4, 0), max(tail-room/4, 0), room}
}

func appendCell(dst []byte, row *stream.Row, column int, shown window) []byte {
	text, null := row.Cell(column)
	switch {
	case !row.Has(column):
		return append(dst, '0')
	case null && !row.NullIsEmpty():
		return append(dst, "null"...)
	case shown.head+shown.tail == 0 && len(text) <= shown.room:
		return jsonwrite.AppendString(dst, text)
	}
	wholeRune := func(at int) int {
		for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
			at--
		}
		return at
	}
	from := wholeRune(shown.head)
	to := wholeRune(min(shown.head+shown.room, len(text)-shown.tail))
	dst = jsonwrite.AppendString(append(dst, '['), text[from:to])
	dst = strconv.AppendBool(append(dst, ','), from > 0)
	return append(strconv.AppendBool(append(dst, ','), to < len(text)), ']')
}

// forScript returns a copy of JSON in which nothing can end a script element.
func forScript(json []byte) []byte { return bytes.ReplaceAll(json, []byte("<"), []byte(`\u003c`)) }
