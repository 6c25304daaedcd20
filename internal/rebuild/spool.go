package rebuild

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// ReadFeed reads the feed to its end. observe, if set, sees each event first.
func (r *Rebuilder) ReadFeed(ctx context.Context, from feed.Feed, observe func(*feed.Event) error) error {
	q := &queue{spooler: &spooler{Rebuilder: r}}
	defer q.spooling.Wait()
	r.properties = from.Properties()
	if r.properties.KeysArriveInOrder {
		q.spooler.sequencer = &sequencer{store: r.store, spansLogs: r.properties.SpansLogs}
	}
	var stopped error
	err := from.Read(ctx, func(e *feed.Event) error {
		if observe != nil {
			if err := observe(e); err != nil {
				return err
			}
		}
		// A fault that stops the run must not wait for more of a slow feed.
		q.add(e, r.Rejects != nil)
		if e.Fault != nil && r.Rejects == nil {
			stopped = q.drain()
		} else if len(q.filling.spelled) >= r.Limits.BlockSize {
			stopped = q.handOver()
		}
		return stopped
	})
	if stopped != nil {
		return cmp.Or(err, stopped)
	}
	// What is queued came before the feed's own failure.
	return cmp.Or(q.drain(), err)
}

// batch has the order and the spelling of some events without keys, and their stated faults.
type batch struct {
	spelled []byte
	faults  []error
}

// queue has one batch spooled by another goroutine while the feed fills the next.
type queue struct {
	spooler         *spooler
	event           event
	order, spelled  []byte
	filling, handed batch
	spooling        sync.WaitGroup
	// err is the spooler's, and can be read when it is not spooling.
	err error
}

func (q *queue) add(stated *feed.Event, keepsRaw bool) {
	e := &q.event
	*e = event{Change: stated.Change, number: e.number + 1}
	if e.Op == table.Insert || e.Op == change.Snapshot {
		e.Before = nil
	}
	if keepsRaw {
		e.raw = stated.Raw
	}
	if q.spooler.sequencer != nil {
		q.order = appendStamp(q.order[:0], &stated.Stamp)
	} else {
		q.order = stated.AppendSortKey(q.order[:0])
	}
	q.spelled = e.append(q.spelled[:0])
	q.filling = batch{spill.AppendField(spill.AppendField(q.filling.spelled, q.order), q.spelled), append(q.filling.faults, stated.Fault)}
}

// handOver returns the failure of any earlier batch.
func (q *queue) handOver() error {
	q.spooling.Wait()
	if q.err != nil {
		return q.err
	}
	q.handed, q.filling = q.filling, batch{q.handed.spelled[:0], q.handed.faults[:0]}
	q.spooling.Go(func() { q.err = pipeline.Guard(func() error { return q.spooler.addAll(q.handed) }) })
	return nil
}

func (q *queue) drain() error {
	_ = q.handOver() // it stays in q.err
	q.spooling.Wait()
	return q.err
}

// spooler gives events their keys, and keeps them.
type spooler struct {
	*Rebuilder
	event          event
	decoder        change.Decoder
	keyText, mixed []byte
	// sequencer, if set, makes each event's order of the stamp that its batch has in that place.
	sequencer *sequencer
}

func (s *spooler) addAll(b batch) error {
	for _, fault := range b.faults {
		var order, spelled []byte
		order, b.spelled = spill.Field(b.spelled)
		spelled, b.spelled = spill.Field(b.spelled)
		if err := cmp.Or(s.add(order, spelled, fault), s.store.failure()); err != nil {
			return err
		}
	}
	return nil
}

func (s *spooler) add(order, spelled []byte, stated error) error {
	e := &s.event
	e.decode(&s.decoder, spelled)
	fault, err := s.findKeys(e)
	fault = cmp.Or(stated, fault)
	switch {
	case err != nil:
		return err
	case fault == nil:
		e.putKeys(spelled)
	case s.Rejects == nil:
		return s.errorAt(e, fault)
	default:
		e.fault = []byte(fault.Error())
		spelled = e.append(nil)
	}
	if s.sequencer != nil {
		order = s.sequencer.place(e, order)
	}
	return s.events.Add(order, spelled)
}

var errNoRow = errors.New("the record lacks its row; export the feed again")

func (s *spooler) findKeys(e *event) (fault, err error) {
	if e.Op == change.Truncate {
		s.truncates = true
		return nil, nil
	}
	s.loadImages(e)
	for _, column := range s.key {
		if !e.HasBefore(column) && !e.HasAfter(column) {
			return fmt.Errorf("the record lacks the key's column %q; check -k, and have the source log that column with every change", s.Plan.Shape.Schema.Columns[column].Name), nil
		}
	}
	if e.from, err = s.keyOf(e.Before, e.HasBefore, s.before, s.after); err != nil {
		return nil, err
	}
	moves := e.Before != nil && slices.ContainsFunc(s.key, func(column int) bool {
		return e.HasBefore(column) && e.HasAfter(column) && !bytes.Equal(s.before.Fields(column, column+1), s.after.Fields(column, column+1))
	})
	e.to = e.from
	if moves {
		e.to, err = s.keyOf(e.After, e.HasAfter, s.after, s.before)
	}
	if e.Op == table.Delete || e.to != e.from {
		var state entry
		s.store.load(e.from, &state)
		state.flags |= leaves
		s.store.save(e.from, &state)
	}
	if e.Op != table.Delete && e.After == nil {
		fault = errNoRow
	}
	return fault, err
}

func (r *Rebuilder) loadImages(e *event) {
	if e.Before != nil {
		r.before.Load(e.Before)
	}
	if e.After != nil {
		r.after.Load(e.After)
	}
}

// keyOf takes the key's cells from an image, and those that it lacks from the event's other.
func (s *spooler) keyOf(image []byte, has func(column int) bool, own, other *record.Record) (Key, error) {
	if image == nil {
		own = other
	} else if slices.ContainsFunc(s.key, func(column int) bool { return !has(column) }) {
		layout := s.Plan.Shape.After.Layout
		s.mixed = s.mixed[:0]
		for column := range layout.Columns {
			from := own
			if !has(column) {
				from = other
			}
			s.mixed = append(append(s.mixed, from.Fields(column, column+1)...), layout.Delimiter)
		}
		own = s.Plan.NewRecord(equality.New)
		own.Load(s.mixed[:len(s.mixed)-1])
	}
	s.keyText = s.matcher.AppendKey(s.keyText[:0], equality.New, own)
	key, isNew := s.store.intern(s.keyText)
	if isNew && s.OnKey != nil {
		return key, s.OnKey(own.Raw)
	}
	return key, nil
}
