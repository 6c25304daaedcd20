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

// ReadFeed stores all the events of a feed. observe, if set, sees each event first.
func (r *Rebuilder) ReadFeed(ctx context.Context, from feed.Feed, observe func(*feed.Event) error) error {
	q := &queue{indexer: &indexer{Rebuilder: r}}
	defer q.indexing.Wait()
	r.properties = from.Properties()
	if r.properties.KeysArriveInOrder {
		q.indexer.sequencer = &sequencer{store: r.store, spansLogs: r.properties.SpansLogs}
	}
	var stopped error
	err := from.Read(ctx, func(e *feed.Event) error {
		if observe != nil {
			if err := observe(e); err != nil {
				return err
			}
		}
		q.add(e, r.options.Rejects != nil)
		if e.Fault != nil && r.options.Rejects == nil {
			// A fault that stops the run must not wait for more of a slow feed.
			stopped = q.drain()
		} else if len(q.filling.encoded) >= r.options.Limits.BlockSize {
			stopped = q.handOver()
		}
		return stopped
	})
	if stopped != nil {
		return cmp.Or(err, stopped)
	}
	// The queued events came before any failure of the feed, so their error goes first.
	return cmp.Or(q.drain(), err)
}

// batch has a sort key and an encoded event, still without its keys, for each entry in faults, which may be nil.
type batch struct {
	encoded []byte
	faults  []error
}

// queue hands batches to an indexer on another goroutine, so that the feed can decode the next meanwhile.
type queue struct {
	indexer         *indexer
	event           event
	order, encoded  []byte
	filling, handed batch
	indexing        sync.WaitGroup
	// err is the indexer's. It may be read only after indexing.Wait.
	err error
}

func (q *queue) add(from *feed.Event, keepsRaw bool) {
	e := &q.event
	*e = event{Change: from.Change, number: e.number + 1}
	if e.Op == table.Insert || e.Op == change.Snapshot {
		e.Before = nil
	}
	if keepsRaw {
		e.raw = from.Raw
	}
	if q.indexer.sequencer != nil {
		q.order = appendStamp(q.order[:0], &from.Stamp)
	} else {
		q.order = from.AppendSortKey(q.order[:0])
	}
	q.encoded = e.append(q.encoded[:0])
	q.filling.encoded = spill.AppendField(q.filling.encoded, q.order)
	q.filling.encoded = spill.AppendField(q.filling.encoded, q.encoded)
	q.filling.faults = append(q.filling.faults, from.Fault)
}

// handOver starts indexing the batch that has been filled. It returns the error of any earlier batch.
func (q *queue) handOver() error {
	q.indexing.Wait()
	if q.err != nil {
		return q.err
	}
	q.handed, q.filling = q.filling, q.handed
	q.filling.encoded = q.filling.encoded[:0]
	q.filling.faults = q.filling.faults[:0]
	q.indexing.Go(func() { q.err = pipeline.Guard(func() error { return q.indexer.addAll(q.handed) }) })
	return nil
}

func (q *queue) drain() error {
	_ = q.handOver() // it stays in q.err
	q.indexing.Wait()
	return q.err
}

// indexer finds each event's keys, and stores the event.
type indexer struct {
	*Rebuilder
	event          event
	decoder        change.Decoder
	keyText, mixed []byte
	// sequencer is set if a batch has stamps in place of sort keys.
	sequencer *sequencer
}

func (x *indexer) addAll(b batch) error {
	for _, fault := range b.faults {
		var order, encoded []byte
		order, b.encoded = spill.Field(b.encoded)
		encoded, b.encoded = spill.Field(b.encoded)
		if err := cmp.Or(x.add(order, encoded, fault), x.store.failure()); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) add(order, encoded []byte, decodeFault error) error {
	e := &x.event
	e.decode(&x.decoder, encoded)
	fault, err := x.findKeys(e)
	fault = cmp.Or(decodeFault, fault)
	switch {
	case err != nil:
		return err
	case fault == nil:
		e.putKeys(encoded)
	case x.options.Rejects == nil:
		return x.errorAt(e, fault)
	default:
		e.fault = []byte(fault.Error())
		encoded = e.append(nil)
	}
	if x.sequencer != nil {
		order = x.sequencer.sortKey(e, order)
	}
	return x.events.Add(order, encoded)
}

var errNoRow = errors.New("the record lacks its row; export the feed again")

// findKeys sets e.from and e.to. A fault concerns only this event, whereas err stops the run.
func (x *indexer) findKeys(e *event) (fault, err error) {
	if e.Op == change.Truncate {
		x.truncates = true
		return nil, nil
	}
	x.loadImages(e)
	for _, column := range x.key {
		if !e.HasBefore(column) && !e.HasAfter(column) {
			return fmt.Errorf("the record lacks the key's column %q; check -k, and have the source log that column with every change", x.plan.Shape.Schema.Columns[column].Name), nil
		}
	}
	if e.from, err = x.keyOf(e.Before, e.HasBefore, x.before, x.after); err != nil {
		return nil, err
	}
	moves := e.Before != nil && slices.ContainsFunc(x.key, func(column int) bool {
		return e.HasBefore(column) && e.HasAfter(column) && !bytes.Equal(x.before.Fields(column, column+1), x.after.Fields(column, column+1))
	})
	e.to = e.from
	if moves {
		e.to, err = x.keyOf(e.After, e.HasAfter, x.after, x.before)
	}
	if e.Op == table.Delete || e.to != e.from {
		x.store.setFlag(e.from, isVacated)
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

// keyOf returns the key of one of an event's rows, which is loaded in own. Any cell of the key that
// the row lacks is taken from the event's other row.
func (x *indexer) keyOf(image []byte, has func(column int) bool, own, other *record.Record) (Key, error) {
	if image == nil {
		own = other
	} else if slices.ContainsFunc(x.key, func(column int) bool { return !has(column) }) {
		layout := x.feedSide.Layout
		x.mixed = x.mixed[:0]
		for column := range layout.Columns {
			from := own
			if !has(column) {
				from = other
			}
			x.mixed = append(x.mixed, from.Fields(column, column+1)...)
			x.mixed = append(x.mixed, layout.Delimiter)
		}
		own = x.plan.NewRecord(equality.New)
		own.Load(x.mixed[:len(x.mixed)-1])
	}
	x.keyText = x.matcher.AppendKey(x.keyText[:0], equality.New, own)
	key, isNew := x.store.intern(x.keyText)
	if isNew && x.options.OnKey != nil {
		return key, x.options.OnKey(own.Raw)
	}
	return key, nil
}
