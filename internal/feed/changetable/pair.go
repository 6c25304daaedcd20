package changetable

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// take sends the current row as an event, or keeps it until its other half comes.
func (r *reader) take() error {
	next := r.current
	waiting := r.waiting
	if waiting.op != 0 {
		if next.op == newHalf && next.fault == nil && bytes.Equal(next.position, waiting.position) {
			return r.sendPair(waiting, next)
		}
		if err := r.postpone(waiting); err != nil {
			return err
		}
	}
	switch {
	case next.fault != nil || next.op != oldHalf && next.op != newHalf:
		return r.sendAlone(next)
	case next.op == newHalf, r.hasPostponed && len(next.position) > 0 && bytes.Equal(next.position, r.postponedAt):
		// After an old half that is still open, the next new one could belong to either.
		return r.postpone(next)
	}
	r.current = waiting
	r.waiting = next
	return nil
}

// postpone keeps a half whose partner is not next to it until the end. Without positions it can never be paired.
func (r *reader) postpone(half *tableRow) error {
	defer func() { half.op = 0 }()
	if len(r.positionAt) == 0 {
		return r.sendAlone(half)
	}
	if half.op == oldHalf {
		r.postponedAt = append(r.postponedAt[:0], half.position...)
		r.hasPostponed = true
	}
	order := append(feed.AppendOrder(r.event.Order[:0], half.position), 0)
	r.event.Order = binary.BigEndian.AppendUint64(order, uint64(half.line))
	r.encoded = append(binary.AppendVarint(r.encoded[:0], half.line), half.Raw...)
	return r.unpaired.Add(r.event.Order, r.encoded)
}

// pairPostponed sorts the postponed halves by position, and pairs those that are then neighbours.
func (r *reader) pairPostponed(ctx context.Context) error {
	if r.waiting.op != 0 {
		if err := r.postpone(r.waiting); err != nil {
			return err
		}
	}
	sorted, err := r.unpaired.Sorted(ctx)
	if err != nil {
		return err
	}
	// isAmbiguous is set after two halves of one kind at one position, since nothing shows which partner is whose.
	isAmbiguous := false
	for sorted.Next() {
		if err := ctx.Err(); err != nil {
			return err
		}
		next := r.current
		waiting := r.waiting
		line, size := binary.Varint(sorted.Value())
		next.held = append(next.held[:0], sorted.Value()[size:]...)
		next.Load(next.held)
		r.parse(next, line)
		same := waiting.op != 0 && bytes.Equal(next.position, waiting.position)
		isAmbiguous = same && (isAmbiguous || next.op == waiting.op)
		isPaired := false
		switch {
		case waiting.op == 0:
		case isAmbiguous:
			err = r.sendAlone(waiting)
		case waiting.op == oldHalf && next.op == newHalf && (same || r.isSparse) && sameCommit(waiting, next):
			isPaired = true
			err = r.sendPair(waiting, next)
		case same && r.hasSerial:
			isPaired = true
			err = r.sendPair(next, waiting)
		default:
			err = r.sendAlone(waiting)
		}
		if err != nil {
			return err
		}
		if !isPaired {
			r.current = waiting
			r.waiting = next
		}
	}
	if r.waiting.op != 0 {
		if err := r.sendAlone(r.waiting); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), sorted.Err())
}

func sameCommit(a, b *tableRow) bool {
	return bytes.Equal(a.position[:a.commit], b.position[:b.commit])
}

func (r *reader) sendPair(older, newer *tableRow) error {
	newer.line = min(older.line, newer.line)
	err := r.send(newer, older, newer, nil)
	older.op = 0
	newer.op = 0
	return err
}

func (r *reader) sendAlone(row *tableRow) error {
	const remedy = "check that the feed is whole, and has both images of each update"
	switch {
	case row.fault != nil:
	case row.op == oldHalf:
		row.fault = fmt.Errorf("this %s has no %s; %s", r.oldCode, r.newCode, remedy)
	case row.op == newHalf && r.isSparse:
		row.fault = fmt.Errorf("this %s has no %s, without which a NULL could mean either no change or a new NULL; %s", r.newCode, r.oldCode, remedy)
	case row.op == table.Delete:
		return r.send(row, row, nil, nil)
	}
	return r.send(row, nil, row, nil)
}

// send emits the event that a row describes. raw, if set, stands for that row's bytes.
func (r *reader) send(row, older, newer *tableRow, raw []byte) error {
	e := &r.event
	*e = feed.Event{Change: change.Change{Op: row.op, Meta: e.Meta}, Fault: row.fault, Order: e.Order[:0], Raw: e.Raw[:0]}
	*e.Meta = change.Meta{At: row.at, Position: row.position, Line: row.line}
	if row.op == newHalf || row.op == oldHalf || row.op == 0 {
		e.Op = table.Update
	}
	// A key change can be a delete and an insert with one serial number.
	e.Order = feed.AppendOrder(e.Order, row.position)
	if r.hasSerial && !r.isSparse && e.Op != table.Delete {
		e.Order = append(e.Order, 1)
	}
	if older != nil {
		e.Before = r.image(older, &r.images[0])
		e.Meta.Filler = change.NullFiller
	}
	if newer != nil {
		e.After = r.image(newer, &r.images[1])
		e.Meta.UnsentAfter = r.findUnsent(older, newer)
	}
	if r.mask != "" && older != nil && newer != nil {
		r.applyMask(e, older, newer)
	}
	for _, half := range [2]*tableRow{older, newer} {
		if r.options.KeepRaw && half != nil && raw == nil {
			e.Raw = spill.AppendField(e.Raw, half.Raw)
		}
	}
	if raw != nil {
		e.Raw = spill.AppendField(e.Raw, raw)
	}
	return r.emit(e)
}

// image returns a row's data cells as a record.
func (r *reader) image(row *tableRow, buffer *[]byte) []byte {
	first := r.data[0]
	count := len(r.data)
	if r.data[count-1] == first+count-1 && first+count <= row.cells {
		return row.Fields(first, first+count)
	}
	*buffer = (*buffer)[:0]
	for _, index := range r.data {
		if index < row.cells {
			*buffer = append(*buffer, row.Fields(index, index+1)...)
		}
		*buffer = append(*buffer, r.info.Layout.Delimiter)
	}
	return (*buffer)[:len(*buffer)-1]
}

// findUnsent takes a cell that is NULL in both halves for one that did not change.
func (r *reader) findUnsent(older, newer *tableRow) []bool {
	if older == nil && newer.fault == nil {
		return nil
	}
	for i, index := range r.data {
		r.unsent[i] = index >= newer.cells || older != nil && r.isNull(newer, index) && r.isNull(older, index)
	}
	return r.unsent
}

func (r *reader) isNull(row *tableRow, index int) bool {
	layout := &r.info.Layout
	if len(row.Fields(index, index+1)) == 0 {
		return layout.Null == "" || layout.NullIsEmpty
	}
	text, null := r.text(row.Record, index)
	return null || len(text) == 0 && layout.NullIsEmpty
}
