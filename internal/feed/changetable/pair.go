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
		if err := r.stray(waiting); err != nil {
			return err
		}
	}
	switch {
	case next.fault != nil || next.op != oldHalf && next.op != newHalf:
		return r.sendAlone(next)
	case next.op == newHalf, r.hasStrayed && len(next.position) > 0 && bytes.Equal(next.position, r.strayed):
		// After an old half that is still open, the next new one could belong to either.
		return r.stray(next)
	}
	r.current = waiting
	r.waiting = next
	return nil
}

func (r *reader) stray(half *row) error {
	defer func() { half.op = 0 }()
	if len(r.positionAt) == 0 {
		return r.sendAlone(half)
	}
	if half.op == oldHalf {
		r.strayed = append(r.strayed[:0], half.position...)
		r.hasStrayed = true
	}
	order := append(feed.AppendOrder(r.event.Order[:0], half.position), 0)
	r.event.Order = binary.BigEndian.AppendUint64(order, uint64(half.line))
	r.spelled = append(binary.AppendVarint(r.spelled[:0], half.line), half.Raw...)
	return r.strays.Add(r.event.Order, r.spelled)
}

// pairStrays pairs the halves that are neighbours once they are in order.
func (r *reader) pairStrays(ctx context.Context) error {
	if r.waiting.op != 0 {
		if err := r.stray(r.waiting); err != nil {
			return err
		}
	}
	sorted, err := r.strays.Sorted(ctx)
	// crowded is set after two halves of one kind at one position, whose partners cannot be told.
	for crowded := false; err == nil && sorted.Next(); err = cmp.Or(err, ctx.Err()) {
		next := r.current
		waiting := r.waiting
		line, size := binary.Varint(sorted.Value())
		next.held = append(next.held[:0], sorted.Value()[size:]...)
		next.Load(next.held)
		r.describe(next, line)
		same := waiting.op != 0 && bytes.Equal(next.position, waiting.position)
		crowded = same && (crowded || next.op == waiting.op)
		switch {
		case waiting.op == 0:
		case crowded:
			err = r.sendAlone(waiting)
		case waiting.op == oldHalf && next.op == newHalf && bytes.Equal(next.position[:next.commit], waiting.position[:waiting.commit]) && (same || r.isSparse):
			err = r.sendPair(waiting, next)
			continue
		case same && r.hasSerial:
			err = r.sendPair(next, waiting)
			continue
		default:
			err = r.sendAlone(waiting)
		}
		r.current = waiting
		r.waiting = next
	}
	if err == nil && r.waiting.op != 0 {
		err = r.sendAlone(r.waiting)
	}
	if err != nil {
		return err
	}
	return sorted.Err()
}

func (r *reader) sendPair(older, newer *row) error {
	newer.line = min(older.line, newer.line)
	err := r.send(newer, older, newer, nil)
	older.op = 0
	newer.op = 0
	return err
}

func (r *reader) sendAlone(w *row) error {
	const remedy = "check that the feed is whole, and has both images of each update"
	switch {
	case w.fault != nil:
	case w.op == oldHalf:
		w.fault = fmt.Errorf("this %s has no %s; %s", r.oldCode, r.newCode, remedy)
	case w.op == newHalf && r.isSparse:
		w.fault = fmt.Errorf("this %s has no %s, without which a NULL could mean either no change or a new NULL; %s", r.newCode, r.oldCode, remedy)
	case w.op == table.Delete:
		return r.send(w, w, nil, nil)
	}
	return r.send(w, nil, w, nil)
}

// send emits the event that a row describes. raw, if set, stands for that row's bytes.
func (r *reader) send(w, older, newer *row, raw []byte) error {
	e := &r.event
	*e = feed.Event{Change: change.Change{Op: w.op, Meta: e.Meta}, Fault: w.fault, Order: e.Order[:0], Raw: e.Raw[:0]}
	*e.Meta = change.Meta{At: w.at, Position: w.position, Line: w.line}
	if w.op == newHalf || w.op == oldHalf || w.op == 0 {
		e.Op = table.Update
	}
	// A key change can be a delete and an insert with one serial number.
	e.Order = feed.AppendOrder(e.Order, w.position)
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
		r.followMask(e, older, newer)
	}
	for _, half := range [2]*row{older, newer} {
		if r.options.Quotes && half != nil && raw == nil {
			e.Raw = spill.AppendField(e.Raw, half.Raw)
		}
	}
	if raw != nil {
		e.Raw = spill.AppendField(e.Raw, raw)
	}
	return r.emit(e)
}

// image returns a row's data cells as a record.
func (r *reader) image(w *row, room *[]byte) []byte {
	if first, count := r.data[0], len(r.data); r.data[count-1] == first+count-1 && first+count <= w.cells {
		return w.Fields(first, first+count)
	}
	*room = (*room)[:0]
	for _, place := range r.data {
		if place < w.cells {
			*room = append(*room, w.Fields(place, place+1)...)
		}
		*room = append(*room, r.info.Layout.Delimiter)
	}
	return (*room)[:len(*room)-1]
}

// findUnsent takes a cell that is NULL in both halves for one that did not change.
func (r *reader) findUnsent(older, newer *row) []bool {
	if older == nil && newer.fault == nil {
		return nil
	}
	for i, place := range r.data {
		r.unsent[i] = place >= newer.cells || older != nil && r.isNull(newer, place) && r.isNull(older, place)
	}
	return r.unsent
}

func (r *reader) isNull(w *row, place int) bool {
	layout := &r.info.Layout
	if len(w.Fields(place, place+1)) == 0 {
		return layout.Null == "" || layout.NullIsEmpty
	}
	text, null := r.text(w.Record, place)
	return null || len(text) == 0 && layout.NullIsEmpty
}
