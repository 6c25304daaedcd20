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

// Job is a feed that is rebuilt against a table, into a stream.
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

// Stream pairs the columns. It also returns the plan of the stream's rows, which are all the base's.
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
		} else if column.Ignored && !column.Added {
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
	return stream.Stream{Shape: &whole.Shape, Strategy: "feed", Run: func(ctx context.Context, sink stream.Sink) error { return j.run(ctx, plan, sink) }}, whole, nil
}

func (j Job) run(ctx context.Context, plan *equality.Plan, sink stream.Sink) error {
	options := Options{
		Plan: plan, Converter: newConverter(plan), Limits: j.Limits, Rejects: j.Rejects, Notify: j.Notify,
		Remedy: "check that the base is as it was just before this window, or set the record aside with --rejects FILE",
	}
	var keyed *fetcher
	if served, ok := j.Base.(*engine.Table); ok {
		keyed = newFetcher(served, plan, j.Limits)
		defer keyed.wanted.Close()
		options.OnKey = keyed.want
	}
	r := New(options)
	defer r.Close()
	if err := r.ReadFeed(ctx, j.Feed, nil); err != nil {
		return err
	}
	if keyed != nil {
		if err := r.SampleBase(ctx, keyed.base); err != nil {
			return j.Base.Info().ErrorAt(0, err)
		}
	}
	base := Base{Rows: j.Base}
	if keyed != nil && !keyed.readsAll && !r.truncates {
		fetched := source.NewProduced(j.Base.Info(), keyed.read)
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

// parcel is a batch that owns its rows.
type parcel struct {
	batch stream.Batch
	rows  []byte
}

func (p *parcel) keep(data []byte) []byte {
	p.rows = append(p.rows, data...)
	return slices.Clip(p.rows[len(p.rows)-len(data):])
}

// add copies a change.
func (p *parcel) add(c *change.Change) {
	meta := change.Meta{At: c.Meta.At, Position: p.keep(c.Meta.Position)}
	p.batch.AddChange(&change.Change{Op: c.Op, Before: p.keep(c.Before), After: p.keep(c.After), Changed: c.Changed, Meta: &meta})
}

var errStopped = errors.New("the changes are no longer wanted")

// deliver replays on one goroutine at a time, while others encode.
func (j Job) deliver(ctx context.Context, r *Rebuilder, sink stream.Sink) (Result, error) {
	var filling *parcel
	var failure error
	var result Result
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		result, failure = r.Replay(ctx, ReplayOptions{Net: j.Net, Emit: func(_ Key, c *change.Change) error {
			p := filling
			if c.Op == table.Unchanged && !j.Unchanged {
				p.batch.Omitted++
				return nil
			}
			p.add(c)
			const changeSize = 128
			if len(p.rows)+changeSize*len(p.batch.Changes) >= j.Limits.BlockSize && !yield(struct{}{}) {
				return errStopped
			}
			return nil
		}})
		if failure == nil {
			yield(struct{}{})
		}
	})
	defer stop()
	err := pipeline.Run(ctx, j.Limits.Workers, pipeline.Stages[parcel]{
		Read: func(_ context.Context, p *parcel) error {
			p.batch.Reset()
			filling = p
			p.rows = p.rows[:0]
			if _, more := next(); more {
				return nil
			} else if failure != nil {
				return failure
			}
			return io.EOF
		},
		NewWorker: func() func(*parcel) error {
			encode := sink.Encoder()
			return func(p *parcel) error {
				p.batch.Encode(encode)
				return nil
			}
		},
		Deliver: func(p *parcel) error { return sink.Consume(&p.batch) },
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}
