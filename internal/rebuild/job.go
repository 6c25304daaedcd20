package rebuild

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// Job is the rebuild command: it turns a feed and a base, which is only read, into a stream.
type Job struct {
	Feed     feed.Feed
	Base     source.Table
	Equality equality.Options
	Limits   spill.Limits
	// Net gives one change for each key, and Unchanged also the events that change nothing.
	Net, Unchanged bool
	Rejects        *Rejects
	Notify         func(string)
}

// Stream matches the feed's columns to the base's. It also returns a plan for the stream, whose old and new rows
// are both records of the base.
func (j Job) Stream() (stream.Stream, *equality.Plan, error) {
	plan, err := equality.NewPlan(j.Base.Info(), j.Feed.Info(), j.Equality)
	if err != nil {
		return stream.Stream{}, nil, err
	}
	if !plan.Keyed() {
		return stream.Stream{}, nil, errors.New("no key is known; name the columns that identify a row with -k")
	}
	shape := &plan.Shape
	rules := equality.Options{Timezone: j.Equality.Timezone}
	for i, column := range shape.Schema.Columns {
		if column.Added && !column.Ignored {
			return stream.Stream{}, nil, j.Base.Info().ErrorAt(0, fmt.Errorf("it has no column %q, which %s has; pair it with --rename, or leave it out with --ignore",
				column.Name, shape.After.Name))
		}
		if column.Ignored && !column.Added {
			rules.Ignore = append(rules.Ignore, shape.Before.Columns[shape.Before.Cells[i]].Name)
		}
	}
	for _, column := range shape.Schema.Key {
		rules.Key = append(rules.Key, shape.Before.Columns[shape.Before.Cells[column]].Name)
	}
	whole, err := equality.NewPlan(j.Base.Info(), j.Base.Info(), rules)
	if err != nil {
		return stream.Stream{}, nil, err
	}
	whole.Shape.Commits = true
	whole.Shape.After.Name = shape.After.Name
	whole.Shape.Terms = shape.Terms
	if served, ok := j.Base.(*engine.Table); ok {
		whole.Shape.Before.Dialect = served.Session.Dialect().Traits().Script
		if served.Name.Name != "" {
			whole.Shape.Before.Table = []string{served.Name.Schema, served.Name.Name}
			whole.Shape.Before.Script = served.ForScript()
		}
	}
	run := func(ctx context.Context, sink stream.Sink) error { return j.run(ctx, plan, sink) }
	return stream.Stream{Shape: &whole.Shape, Strategy: "feed", Run: run}, whole, nil
}

func (j Job) run(ctx context.Context, plan *equality.Plan, sink stream.Sink) error {
	options := Options{
		Plan: plan, Converter: newConverter(plan), Limits: j.Limits, Rejects: j.Rejects, Notify: j.Notify,
		Remedy: "check that the base is as it was just before this window, or set the record aside with --rejects FILE",
	}
	var fetch *fetcher
	if served, ok := j.Base.(*engine.Table); ok {
		fetch = newFetcher(served, plan, j.Limits)
		defer fetch.keys.Close()
		options.OnKey = fetch.add
	}
	r := New(options)
	defer r.Close()
	if err := r.ReadFeed(ctx, j.Feed, nil); err != nil {
		return err
	}
	if fetch != nil {
		if err := r.SampleBase(ctx, fetch.base); err != nil {
			return j.Base.Info().ErrorAt(0, err)
		}
	}
	base := Base{Rows: j.Base}
	if fetch != nil && !fetch.readsAll && !r.truncates {
		fetched := source.NewProduced(j.Base.Info(), fetch.read)
		defer fetched.Stop()
		base.Rows = fetched
	}
	if err := r.LoadBase(ctx, base); err != nil {
		return err
	}
	result, err := j.deliver(ctx, r, sink)
	if err != nil {
		return err
	}
	if result.AbsentDeletes > 0 {
		j.Notify(fmt.Sprintf("%s: passed over %s of rows that %s does not have", plan.Shape.After.Name, display.Counted(result.AbsentDeletes, "delete"), plan.Shape.Before.Name))
	}
	return nil
}

// ownedBatch is a batch that owns its rows.
type ownedBatch struct {
	batch stream.Batch
	rows  []byte
	// meta is reused by add, where a local one would escape to the heap.
	meta change.Meta
}

func (b *ownedBatch) keep(data []byte) []byte {
	b.rows = append(b.rows, data...)
	return slices.Clip(b.rows[len(b.rows)-len(data):])
}

// add copies a change.
func (b *ownedBatch) add(c *change.Change) {
	b.meta = change.Meta{At: c.Meta.At, Position: b.keep(c.Meta.Position)}
	b.batch.AddChange(&change.Change{Op: c.Op, Before: b.keep(c.Before), After: b.keep(c.After), Changed: c.Changed, Meta: &b.meta})
}

var errStopped = errors.New("the changes are no longer wanted")

// deliver replays the events into the sink. The pipeline pulls one batch at a time, so the replay
// runs as a coroutine that pauses whenever a batch is full.
func (j Job) deliver(ctx context.Context, r *Rebuilder, sink stream.Sink) (Result, error) {
	var filling *ownedBatch
	var failure error
	var result Result
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		result, failure = r.Replay(ctx, ReplayOptions{Net: j.Net, Emit: func(_ Key, c *change.Change) error {
			b := filling
			if c.Op == table.Unchanged && !j.Unchanged {
				b.batch.Omitted++
				return nil
			}
			b.add(c)
			const changeSize = 128
			if len(b.rows)+changeSize*len(b.batch.Changes) >= j.Limits.BlockSize && !yield(struct{}{}) {
				return errStopped
			}
			return nil
		}})
		if failure == nil {
			yield(struct{}{})
		}
	})
	defer stop()
	err := pipeline.Run(ctx, j.Limits.Workers, pipeline.Stages[ownedBatch]{
		Read: func(_ context.Context, b *ownedBatch) error {
			b.batch.Reset()
			filling = b
			b.rows = b.rows[:0]
			if _, more := next(); more {
				return nil
			}
			if failure != nil {
				return failure
			}
			return io.EOF
		},
		NewWorker: func() func(*ownedBatch) error {
			encode := sink.Encoder()
			return func(b *ownedBatch) error {
				b.batch.Encode(encode)
				return nil
			}
		},
		Deliver: func(b *ownedBatch) error { return sink.Consume(&b.batch) },
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}
