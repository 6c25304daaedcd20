package mapping

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Cell is a value in the format of one of the target's columns. It is NULL unless Set.
type Cell struct {
	Text []byte
	Set  bool
}

// Null is the zero cell.
var Null = Cell{}

// PlainColumn is for showing text that has no tag.
var PlainColumn engine.Column

// Plain returns a cell's text, without the tag of a Mixed column.
func (c Cell) Plain(column *engine.Column) []byte {
	if !column.Mixed {
		return c.Text
	}
	_, text := source.CutMixed(c.Text)
	return text
}

// Show formats a cell for a message.
func (c Cell) Show(column *engine.Column) string {
	const longest = 60
	text := c.Plain(column)
	if c.Set {
		return display.Cut(display.Text(strings.ToValidUTF8(string(text[:min(len(text), 4*longest)]), "")), longest)
	}
	return "NULL"
}

// Number returns 0 for a cell that holds none.
func (c Cell) Number(column *engine.Column) int64 {
	text := c.Plain(column)
	number, _ := strconv.ParseInt(string(text), 10, 64)
	return number
}

// Time returns the zero time for a cell that holds none.
func (c Cell) Time(column *engine.Column) time.Time {
	text := c.Plain(column)
	var parsed time.Time
	// An instant's own format is much quicker to read, and each new version needs one.
	if bytes.HasSuffix(text, []byte("Z")) && parsed.UnmarshalText(text) == nil {
		return parsed
	}
	parsed, _ = value.ParseTime(text)
	return parsed
}

// CellOf appends a value to arena, with the tag that a Mixed column needs.
func CellOf(arena *[]byte, column *engine.Column, kind table.Kind, text []byte) Cell {
	start := len(*arena)
	if column.Mixed {
		*arena = source.AppendMixed(*arena, kind, text)
	} else {
		*arena = append(*arena, text...)
	}
	return Cell{(*arena)[start:], true}
}

// NumberCell is CellOf for an integer.
func NumberCell(arena *[]byte, column *engine.Column, number int64) Cell {
	var digits [20]byte
	return CellOf(arena, column, table.Integer, strconv.AppendInt(digits[:0], number, 10))
}

// FlagCell formats true or false for the type of a column: as a boolean, as Y or N, or as 1 or 0.
func FlagCell(arena *[]byte, column *engine.Column, flag bool) Cell {
	index := int64(0)
	if flag {
		index = 1
	}
	switch {
	case column.Kind == table.Boolean:
		return CellOf(arena, column, table.Boolean, []byte(strconv.FormatBool(flag)))
	case column.Kind == table.Text && column.Declared != "":
		return CellOf(arena, column, table.Text, []byte("NY"[index:index+1]))
	}
	return NumberCell(arena, column, index)
}

// TimeCell writes UTC. In text it uses the form that SQLite's functions give, which sorts by time.
func TimeCell(arena *[]byte, column *engine.Column, at time.Time) Cell {
	var room [40]byte
	text := value.AppendTimestamp(room[:0], at.UTC())
	switch {
	case column.Kind == table.Date && at.Equal(at.Truncate(24*time.Hour)):
		text = text[:len(time.DateOnly)]
	case column.Mixed || column.Kind == table.Text:
		text[len(time.DateOnly)] = ' '
	case column.Kind == table.Instant:
		text = append(text, 'Z')
	}
	return CellOf(arena, column, table.Text, text)
}

// OpenEndCell returns what ends a current version.
func (m *Mapping) OpenEndCell() Cell {
	var arena []byte
	history := m.Settings.History
	if m.To != None && history.OpenCell != "" {
		return CellOf(&arena, &m.Columns[m.To].Column, table.Text, []byte(history.OpenCell))
	}
	openEnd, err := value.ParseTime([]byte(history.OpenEnd))
	if m.To == None || err != nil {
		return Null
	}
	return TimeCell(&arena, &m.Columns[m.To].Column, openEnd)
}

// TimeUnitOf returns the finest time that a column holds.
func TimeUnitOf(column *engine.Column) time.Duration {
	unit := time.Second
	switch {
	case column.Step > 0:
		return column.Step
	case column.Kind == table.Date:
		return 24 * time.Hour
	case column.Mixed || column.Kind == table.Text:
		return time.Microsecond
	}
	for range min(column.Scale, 6) {
		unit /= 10
	}
	return unit
}
