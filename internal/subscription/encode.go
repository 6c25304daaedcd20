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
	places := e.text()
	space := ""
	for place, cell := range e.cells {
		if slices.Contains(c.Changed, int32(cell)) {
			places = strconv.AppendInt(append(places, space...), int64(place), 10)
			space = " "
		}
	}
	e.add(places)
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
	for place, cell := range e.cells {
		tagged, isNull := e.row.Cell(cell)
		field = append(record.AppendCell(field, e.respell(tagged, place), isNull), ',')
	}
	e.add(field[:len(field)-1])
}

// respell undoes what the mirror did to a typed value, which it keeps as text.
func (e *encoder) respell(tagged []byte, place int) []byte {
	kind, text := source.CutMixed(tagged)
	if !e.stored[place].Mixed {
		return text
	}
	var err error
	if own := &e.journal[e.cells[place]]; kind == table.Text && own.Kind != table.Text && !own.Mixed {
		if e.cell, err = value.Parse(source.AppendMixed(e.cell[:0], own.Kind, nil), own.Kind, text, value.Style{Decimal: value.DecimalPoint}); err == nil {
			return e.cell
		}
	}
	return tagged
}
