package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// epoch is PostgreSQL's epoch, 2000-01-01, in Unix microseconds.
const epoch = 946_684_800_000_000

// The states of a cell in a tuple. An unchanged value that is stored out of line (TOAST) is not sent.
const (
	cellNull   = 'n'
	cellUnsent = 'u'
	cellText   = 't'
)

type cell struct {
	state byte
	text  []byte
}

// relation is how the tuples of a table or a partition are laid out.
type relation struct {
	// indexes has the table's column for each cell, and identity says which cells are in the replica identity.
	indexes  []int
	identity []bool
	// generated has the generated columns that the log leaves out.
	generated []*formula
}

// imageBuffer is the memory that the old or the new row of every event reuses.
type imageBuffer struct {
	row    []byte
	unsent []bool
}

// decoder turns the messages of pgoutput into events.
type decoder struct {
	columns    []engine.Column
	formatters []func(dst, text []byte) []byte
	formulas   map[int]*formula
	*definition
	relations map[uint32]*relation
	emit      func(*feed.Event) error

	// Decoding stops before the first transaction that commits at or after end. commit is where the current one commits.
	end, commit lsn
	// open is set within a transaction.
	open, done bool

	event         feed.Event
	before, after []cell
	images        [2]imageBuffer
	text          []byte
}

func (l *changeLog) newDecoder(ctx context.Context, end lsn, emit func(*feed.Event) error) (*decoder, error) {
	d := newDecoder(l.table.Columns, l.definition, end, emit)
	var err error
	d.formatters, err = l.formatters(ctx)
	if err != nil {
		return nil, err
	}
	d.formulas, err = l.formulas(ctx)
	return d, err
}

func newDecoder(columns []engine.Column, defined *definition, end lsn, emit func(*feed.Event) error) *decoder {
	width := len(columns)
	return &decoder{
		columns: columns, definition: defined, relations: map[uint32]*relation{}, end: end, emit: emit,
		formatters: make([]func(dst, text []byte) []byte, width), before: make([]cell, width), after: make([]cell, width),
		event:  feed.NewEvent(),
		images: [2]imageBuffer{{row: []byte{}, unsent: make([]bool, width)}, {row: []byte{}, unsent: make([]bool, width)}},
	}
}

func (d *decoder) gap(reason string) error {
	return &engine.Gap{Reason: fmt.Sprintf("%s at %s", reason, d.commit), ReadableUntil: d.commit.String()}
}

func (d *decoder) decode(ctx context.Context, m *message) (err error) {
	switch kind := m.byte(); kind {
	case 'B':
		d.commit = lsn(m.uint64())
		d.open = true
		d.done = d.commit >= d.end
		d.event.Meta.At = time.UnixMicro(int64(m.uint64()) + epoch).UTC()
		d.event.Meta.Position = []byte(d.commit.String())
	case 'C':
		m.take(1 + 8) // flags and the start of the commit record
		d.open = false
		d.done = lsn(m.uint64()) >= d.end
	case 'R':
		d.describe(m)
	case 'I', 'U', 'D':
		err = d.change(ctx, table.Op(kind), m)
	case 'T':
		err = d.truncate(m)
	}
	if m.short {
		return errMalformed
	}
	return err
}

// describe records a Relation message. If its columns differ from the table's current ones,
// the relation is left unknown, and a change to it is reported as a gap.
func (d *decoder) describe(m *message) {
	id := m.uint32()
	r := &relation{}
	delete(d.relations, id)
	m.name() // schema
	m.name() // table
	m.byte() // replica identity
	for range m.uint16() {
		flags := m.byte()
		name := m.name()
		typeID := m.uint32()
		m.uint32() // type modifier
		index := slices.IndexFunc(d.columns, func(column engine.Column) bool { return column.Name == name })
		if index < 0 || d.types[index] != typeID {
			return
		}
		r.indexes = append(r.indexes, index)
		r.identity = append(r.identity, flags&1 != 0)
	}
	for index := range d.columns {
		if !slices.Contains(r.indexes, index) {
			r.generated = append(r.generated, d.formulas[index])
			if d.formulas[index] == nil {
				return
			}
		}
	}
	d.relations[id] = r
}

func (d *decoder) truncate(m *message) error {
	count := m.uint32()
	m.byte() // options
	own := 0
	for ; count > 0 && !m.short; count-- {
		if d.leaves[m.uint32()] {
			own++
		}
	}
	switch {
	case own == 0:
		return nil
	case own < len(d.leaves):
		return d.gap("a partition was truncated")
	}
	d.event.Begin(change.Truncate)
	d.event.Meta.Line++
	return d.emit(&d.event)
}

func (d *decoder) change(ctx context.Context, op table.Op, m *message) error {
	id := m.uint32()
	r := d.relations[id]
	if !d.leaves[id] {
		return d.gap("a table that is not a partition now was written")
	}
	if r == nil {
		return d.gap("the table had other columns")
	}
	d.event.Begin(op)
	// A tuple is tagged N if it is the new row, K if it is the old key, and O if it is the whole old row.
	tag := m.byte()
	hasOld := tag != 'N'
	if hasOld {
		r.read(m, d.before, tag == 'K')
		d.event.Before, d.event.Meta.UnsentBefore = d.image(0, d.before)
	}
	if op != table.Delete {
		if err := d.readNewRow(ctx, m, r, hasOld); err != nil {
			return err
		}
		d.event.After, d.event.Meta.UnsentAfter = d.image(1, d.after)
	}
	if m.short {
		return errMalformed
	}
	d.event.Meta.Line++
	return d.emit(&d.event)
}

// readNewRow fills d.after. What the log leaves out is taken from the old row, or computed.
func (d *decoder) readNewRow(ctx context.Context, m *message, r *relation, hasOld bool) error {
	if hasOld {
		m.byte() // the tag N
	}
	r.read(m, d.after, false)
	for i, c := range d.after {
		if hasOld && c.state == cellUnsent {
			d.after[i] = d.before[i]
		}
	}
	for _, f := range r.generated {
		known, err := f.evaluate(ctx, d.after)
		if err != nil {
			return err
		}
		if !known {
			return d.gap(fmt.Sprintf("generated column %q needs a value that is logged only under REPLICA IDENTITY FULL", d.columns[f.column].Name))
		}
	}
	return nil
}

// read reads a tuple into cells. In an old key, the server sends NULL for the columns outside the
// replica identity. Those are marked as unsent, since their real values are not known.
func (r *relation) read(m *message, cells []cell, keyOnly bool) {
	for _, f := range r.generated {
		cells[f.column] = cell{state: cellUnsent}
	}
	if m.uint16() != len(r.indexes) {
		m.fail()
	}
	for i, index := range r.indexes {
		c := cell{state: m.byte()}
		if c.state == cellText {
			c.text = m.take(int(m.uint32()))
		} else if c.state != cellNull && c.state != cellUnsent {
			m.fail()
		}
		if m.short || keyOnly && !r.identity[i] {
			c.state = cellUnsent
		}
		cells[index] = c
	}
}

// image formats cells as a record. It also returns which columns the log left out, or nil if none.
func (d *decoder) image(which int, cells []cell) (row []byte, unsent []bool) {
	image := &d.images[which]
	row = image.row[:0]
	partial := false
	for index, c := range cells {
		if index > 0 {
			row = append(row, ',')
		}
		image.unsent[index] = c.state == cellUnsent
		partial = partial || c.state == cellUnsent
		if format := d.formatters[index]; format != nil && c.state == cellText {
			d.text = format(d.text[:0], c.text)
			c.text = d.text
		}
		row = record.AppendCell(row, c.text, c.state != cellText)
	}
	image.row = row
	if !partial {
		return row, nil
	}
	return row, image.unsent
}
