package subscription

import (
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// encoder turns a journal's changes into rows of the window.
type encoder struct {
	stored  []Column
	journal []source.Column
	// cells gives the journal's cell for each stored column.
	cells []int
	row   *record.Record

	line, field, cell []byte
}

func newEncoder(stored []Column, journal []source.Column) *encoder {
	e := &encoder{stored: stored, journal: journal, row: record.New(new(source.TypedLayout(len(journal))))}
	for _, column := range stored {
		e.cells = append(e.cells, slices.IndexFunc(journal, func(c source.Column) bool { return c.Name == column.Name }))
	}
	return e
}

// encode returns a record of windowFields, valid until the next call.
func (e *encoder) encode(number int64, c *change.Change) []byte {
	e.line = strconv.AppendInt(e.line[:0], number, 10)
	e.add(append(e.text(), byte(c.Op)))
	e.add(c.Meta.At.UTC().AppendFormat(e.text(), time.RFC3339Nano))
	indexes := e.text()
	space := ""
	for index, cell := range e.cells {
		if slices.Contains(c.Changed, int32(cell)) {
			indexes = strconv.AppendInt(append(indexes, space...), int64(index), 10)
			space = " "
		}
	}
	e.add(indexes)
	e.addRow(c.Before, c.Op != table.Insert)
	e.addRow(c.After, c.Op != table.Delete)
	return e.line
}

// text begins a field, which add ends.
func (e *encoder) text() []byte { return source.AppendMixed(e.field[:0], table.Text, nil) }

func (e *encoder) add(field []byte) {
	e.field = field
	e.line = record.AppendCell(append(e.line, ','), field, false)
}

func (e *encoder) addRow(raw []byte, has bool) {
	if !has {
		e.line = append(e.line, ',')
		return
	}
	e.row.Load(raw)
	field := e.text()
	for index, cell := range e.cells {
		tagged, isNull := e.row.Cell(cell)
		field = append(record.AppendCell(field, e.restoreKind(tagged, index), isNull), ',')
	}
	e.add(field[:len(field)-1])
}

// restoreKind returns a journal's cell as the window stores it. Only a mixed column keeps a tag with the
// kind. There, a typed value that the mirror holds as text gets its kind back.
func (e *encoder) restoreKind(tagged []byte, index int) []byte {
	kind, text := source.CutMixed(tagged)
	if !e.stored[index].Mixed {
		return text
	}
	column := &e.journal[e.cells[index]]
	if kind != table.Text || column.Kind == table.Text || column.Mixed {
		return tagged
	}
	var err error
	e.cell = source.AppendMixed(e.cell[:0], column.Kind, nil)
	e.cell, err = value.Parse(e.cell, column.Kind, text, value.Style{Decimal: value.DecimalPoint})
	if err != nil {
		return tagged
	}
	return e.cell
}
