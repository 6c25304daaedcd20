package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// epoch is the server's, 2000-01-01, in Unix microseconds.
const epoch = 946_684_800_000_000

// message is what is left of one from the server. Past its end it gives zeros, and is short.
type message struct {
	data  []byte
	short bool
}

var zeros [8]byte

func (m *message) take(size int) []byte {
	if size < 0 || size > len(m.data) {
		m.data = nil
		m.short = true
		return zeros[:]
	}
	taken := m.data[:size]
	m.data = m.data[size:]
	return taken
}

func (m *message) byte() byte     { return m.take(1)[0] }
func (m *message) uint16() int    { return int(binary.BigEndian.Uint16(m.take(2))) }
func (m *message) uint32() uint32 { return binary.BigEndian.Uint32(m.take(4)) }
func (m *message) uint64() uint64 { return binary.BigEndian.Uint64(m.take(8)) }

func (m *message) name() string {
	name := m.take(bytes.IndexByte(m.data, 0))
	m.take(1)
	return string(name)
}

var errMalformed = errors.New("the server sent a malformed log message; check what lies between it and rowdrift")

// The states of a cell in a tuple.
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
	// places has the table's column for each cell, and identity says which of the cells an old key has.
	places   []int
	identity []bool
	// lacking are the generated columns that the log leaves out.
	lacking []*formula
}

// imageBuffer is the memory that the old or the new row of every event reuses.
type imageBuffer struct {
	row    []byte
	unsent []bool
}

// decoder turns the messages of pgoutput into events.
type decoder struct {
	columns  []engine.Column
	spellers []func(dst, text []byte) []byte
	formulas map[int]*formula
	*definition
	relations map[uint32]*relation
	emit      func(*feed.Event) error

	// end is the first place at which a commit is not wanted, and commit that of the last transaction.
	end, commit lsn
	// open is set within a transaction.
	open, done bool

	event         feed.Event
	before, after []cell
	images        [2]imageBuffer
	spelled       []byte
}

func (l *changeLog) newDecoder(ctx context.Context, end lsn, emit func(*feed.Event) error) (_ *decoder, err error) {
	d := newDecoder(l.table.Columns, l.definition, end, emit)
	if d.spellers, err = l.spellers(ctx); err == nil {
		d.formulas, err = l.formulas(ctx)
	}
	return d, err
}

func newDecoder(columns []engine.Column, defined *definition, end lsn, emit func(*feed.Event) error) *decoder {
	width := len(columns)
	return &decoder{
		columns: columns, definition: defined, relations: map[uint32]*relation{}, end: end, emit: emit,
		spellers: make([]func(dst, text []byte) []byte, width), before: make([]cell, width), after: make([]cell, width),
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
		m.take(1 + 8)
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

// describe notes a relation, unless it is not laid out as the table is now.
func (d *decoder) describe(m *message) {
	id := m.uint32()
	r := &relation{}
	delete(d.relations, id)
	_ = m.name()
	_ = m.name()
	_ = m.byte()
	for range m.uint16() {
		flags := m.byte()
		name := m.name()
		typeID := m.uint32()
		_ = m.uint32()
		place := slices.IndexFunc(d.columns, func(column engine.Column) bool { return column.Name == name })
		if place < 0 || d.types[place] != typeID {
			return
		}
		r.places = append(r.places, place)
		r.identity = append(r.identity, flags&1 != 0)
	}
	for place := range d.columns {
		if !slices.Contains(r.places, place) {
			r.lacking = append(r.lacking, d.formulas[place])
			if d.formulas[place] == nil {
				return
			}
		}
	}
	d.relations[id] = r
}

func (d *decoder) truncate(m *message) error {
	count := m.uint32()
	own := 0
	for m.byte(); count > 0 && !m.short; count-- {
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
	} else if r == nil {
		return d.gap("the table had other columns")
	}
	d.event.Begin(op)
	kind := m.byte()
	hasOld := false
	if kind != 'N' {
		r.read(m, d.before, kind == 'K')
		d.event.Before, d.event.Meta.UnsentBefore = d.image(0, d.before)
		hasOld = true
	}
	if op != table.Delete {
		if hasOld {
			m.byte()
		}
		r.read(m, d.after, false)
		for place := 0; hasOld && place < len(d.after); place++ {
			if d.after[place].state == cellUnsent {
				d.after[place] = d.before[place]
			}
		}
		for _, f := range r.lacking {
			if known, err := f.evaluate(ctx, d.after); err != nil {
				return err
			} else if !known {
				return d.gap(fmt.Sprintf("generated column %q needs a value that is logged only under REPLICA IDENTITY FULL", d.columns[f.place].Name))
			}
		}
		d.event.After, d.event.Meta.UnsentAfter = d.image(1, d.after)
	}
	if m.short {
		return errMalformed
	}
	d.event.Meta.Line++
	return d.emit(&d.event)
}

// read takes a tuple. In an old key, the other cells are NULL only as filler.
func (r *relation) read(m *message, cells []cell, keyOnly bool) {
	for _, f := range r.lacking {
		cells[f.place] = cell{state: cellUnsent}
	}
	if m.uint16() != len(r.places) {
		m.take(-1)
	}
	for i, place := range r.places {
		c := cell{state: m.byte()}
		if c.state == cellText {
			c.text = m.take(int(m.uint32()))
		} else if c.state != cellNull && c.state != cellUnsent {
			m.take(-1)
		}
		if m.short || keyOnly && !r.identity[i] {
			c.state = cellUnsent
		}
		cells[place] = c
	}
}

func (d *decoder) image(which int, cells []cell) (row []byte, unsent []bool) {
	image := &d.images[which]
	row = image.row[:0]
	partial := false
	for place, c := range cells {
		if place > 0 {
			row = append(row, ',')
		}
		image.unsent[place] = c.state == cellUnsent
		partial = partial || c.state == cellUnsent
		if spell := d.spellers[place]; spell != nil && c.state == cellText {
			d.spelled = spell(d.spelled[:0], c.text)
			c.text = d.spelled
		}
		row = record.AppendCell(row, c.text, c.state != cellText)
	}
	image.row = row
	if !partial {
		return row, nil
	}
	return row, image.unsent
}
