package mysql

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/engine/mysql/binlog"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// watchedTable is the followed table, a table whose foreign keys cascade to it, or both.
type watchedTable struct {
	parent
	isFollowed bool
	fields     []binlog.Field
	// id is the number that row events use for the table. It holds for one transaction, while isMapped is set.
	id       uint64
	isMapped bool
}

// imageBuffer is the memory that the old or the new row of every event reuses.
type imageBuffer struct {
	row    []byte
	unsent []bool
}

// The indexes of decoder.cells and decoder.images.
const (
	oldRow = iota
	newRow
)

// decoder turns the binlog into events.
type decoder struct {
	*changeLog
	values *valueFormatter
	// tables[0] is the followed table.
	tables []*watchedTable
	emit   func(*feed.Event) error

	// at is the position after the last event, begin that before the current transaction, and end where to stop.
	at, begin, end binlogOffset
	// wrote is set once the transaction has changed the table. isXA is set if it is only prepared, and commits later.
	wrote, isXA bool
	// harmless has the prepared transactions that did not change the table.
	harmless map[string]bool

	event  feed.Event
	cells  [2][]binlog.Cell
	images [2]imageBuffer
	text   []byte
}

func (l *changeLog) newDecoder(ctx context.Context, start, end binlogOffset, emit func(*feed.Event) error) *decoder {
	d := &decoder{
		changeLog: l,
		values:    newValueFormatter(ctx, l),
		emit:      emit,
		at:        start,
		begin:     start,
		end:       end,
		harmless:  map[string]bool{},
		event:     feed.NewEvent(),
	}
	d.tables = []*watchedTable{{parent: parent{name: l.table.Name}, isFollowed: true}}
	for _, p := range l.parents {
		if p.name == l.table.Name {
			d.tables[0].parent = *p
		} else {
			d.tables = append(d.tables, &watchedTable{parent: *p})
		}
	}
	for i := range d.images {
		d.images[i] = imageBuffer{row: []byte{}, unsent: make([]bool, len(l.table.Columns))}
	}
	return d
}

func (l *changeLog) isNamed(logged []byte, name string) bool {
	return string(logged) == name || l.foldsNames && strings.EqualFold(string(logged), name)
}

func (d *decoder) gap(reason string) error {
	return &engine.Gap{Reason: reason + " at " + d.begin.short(), ReadableUntil: d.begin.String()}
}

func (d *decoder) decode(e *binlog.Event) (err error) {
	switch e.Kind {
	case binlog.Rotate:
		d.at.file, d.at.offset, err = e.Rotation()
		return err
	case binlog.Header:
		d.at.fileCreated = e.Seconds
	case binlog.Begin:
		d.begin = d.at
		d.wrote = false
		d.isXA = e.IsPrepared()
		d.event.Meta.At = e.Commit()
		d.event.Meta.Position = nil
		for _, t := range d.tables {
			t.isMapped = false
		}
	case binlog.Statement:
		err = d.statement(e)
	case binlog.Prepare:
		if d.wrote && e.Commits() {
			err = d.gap("an XA transaction changed the table")
		}
	case binlog.Table:
		err = d.describe(e)
	case binlog.Insert, binlog.Update, binlog.Delete, binlog.PartialUpdate:
		if i := slices.IndexFunc(d.tables, func(t *watchedTable) bool { return t.isMapped && t.id == e.TableID() }); i >= 0 {
			err = d.change(e, d.tables[i])
		}
	case binlog.Unknown:
		err = d.gap("the binlog reports an incident, or has an event of an unknown kind")
	}
	d.at.offset = max(d.at.offset, e.End)
	if err == nil && d.at.file == d.end.file && d.at.offset >= d.end.offset {
		return errStopDump
	}
	return err
}

func (d *decoder) describe(e *binlog.Event) error {
	schema, name, err := e.TableName()
	if err != nil {
		return err
	}
	for _, t := range d.tables {
		if !d.isNamed(name, t.name.Name) || !d.isNamed(schema, t.name.Schema) {
			t.isMapped = t.isMapped && t.id != e.TableID()
			continue
		}
		t.id = e.TableID()
		t.isMapped = true
		if !t.isFollowed && t.onUpdate == nil {
			continue
		}
		if t.fields, err = e.AppendFields(t.fields[:0]); err != nil {
			return d.gap(fmt.Sprintf("in the binlog's %s, %v", t.name.Name, err))
		}
		// The binlog can have more columns than the catalog: hidden ones for indexes, which come last.
		if t.isFollowed && len(t.fields) < len(d.table.Columns) || t.onUpdate != nil && len(t.fields) <= slices.Max(t.onUpdate) {
			return d.gap(t.name.Name + " had other columns")
		}
	}
	return nil
}

func (d *decoder) change(e *binlog.Event, t *watchedTable) error {
	switch {
	case e.Kind == binlog.Delete && t.onDelete:
		return d.cascade(t.name)
	case !t.isFollowed && (e.Kind == binlog.Insert || e.Kind == binlog.Delete || t.onUpdate == nil):
		return nil
	case e.Kind == binlog.PartialUpdate:
		return d.gap("a session logged only part of a document, under binlog_row_value_options")
	}
	for i := range d.cells {
		d.cells[i] = slices.Grow(d.cells[i][:0], len(t.fields))[:len(t.fields)]
	}
	before := d.cells[oldRow]
	after := d.cells[newRow]
	rows := e.Rows(t.fields)
	for more := true; more; more = rows.More() {
		var err error
		if e.Kind != binlog.Insert {
			err = rows.Next(before)
		}
		if e.Kind != binlog.Delete && err == nil {
			err = rows.Next(after)
		}
		if err != nil {
			return err
		}
		if e.Kind == binlog.Update && mayDiffer(before, after, t.onUpdate) {
			return d.cascade(t.name)
		}
		d.wrote = d.wrote || t.isFollowed
		if t.isFollowed && !d.isXA {
			if err := d.emitRow(e.Kind, t.fields); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayDiffer reports whether an update may have changed any of the columns.
func mayDiffer(before, after []binlog.Cell, columns []int) bool {
	return slices.ContainsFunc(columns, func(i int) bool {
		return after[i].Sent && (!before[i].Sent || before[i].Null != after[i].Null || !bytes.Equal(before[i].Data, after[i].Data))
	})
}

// cascade reports a gap, because InnoDB does not log the rows that a foreign key changes. For a prepared
// transaction the gap is reported at its commit, since a comparison would not see the changes before that.
func (d *decoder) cascade(from address.TableName) error {
	d.wrote = true
	if d.isXA {
		return nil
	}
	return d.gap("a foreign key may have carried a change on from " + from.Name + ", which the server does not log,")
}

func (d *decoder) emitRow(kind binlog.Kind, fields []binlog.Field) (err error) {
	e := &d.event
	e.Begin(table.Update)
	if kind == binlog.Insert {
		e.Op = table.Insert
	} else {
		if slices.ContainsFunc(d.key, func(index int) bool { return !d.cells[oldRow][index].Sent }) {
			return d.gap("a row was logged without this key, which needs binlog_row_image = FULL,")
		}
		e.Before, e.Meta.UnsentBefore, err = d.image(oldRow, fields)
	}
	if kind == binlog.Delete {
		e.Op = table.Delete
	} else if err == nil {
		e.After, e.Meta.UnsentAfter, err = d.image(newRow, fields)
	}
	if err != nil {
		return err
	}
	return d.send()
}

func (d *decoder) send() error {
	d.event.Meta.Line++
	if d.event.Meta.Position == nil {
		d.event.Meta.Position = []byte(d.begin.short())
	}
	return d.emit(&d.event)
}

// image formats d.cells[which] as a record. It also returns which columns the binlog left out, or nil if none.
func (d *decoder) image(which int, fields []binlog.Field) ([]byte, []bool, error) {
	image := &d.images[which]
	row := image.row[:0]
	partial := false
	for index := range d.table.Columns {
		if index > 0 {
			row = append(row, ',')
		}
		var err error
		cell := d.cells[which][index]
		image.unsent[index] = false
		switch {
		case cell.Null:
		case cell.Sent:
			d.text, err = d.values.format(d.text[:0], index, &fields[index], cell.Data)
			if err == nil && !utf8.Valid(d.text) {
				err = errUnknownValue
			}
			row = record.AppendCell(row, d.text, false)
		case d.event.Op == table.Insert:
			row, err = d.values.appendDefault(row, index)
		case which == newRow && d.traits[index].isVirtual:
			err = errUnknownValue
		default:
			image.unsent[index] = true
			partial = true
		}
		if err == errUnknownValue { //nolint:errorlint // it is never wrapped
			err = d.gap(fmt.Sprintf("the binlog does not spell out column %q", d.table.Columns[index].Name))
		}
		if err != nil {
			return nil, nil, err
		}
	}
	image.row = row
	if !partial {
		return row, nil, nil
	}
	return row, image.unsent, nil
}
