package compare

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/capture/late"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// Comparer hands a planner the changes between rows of its target and of its source. It must be closed.
type Comparer struct {
	mapping *mapping.Mapping
	planner *plan.Planner
	target  *target.Table
	// deleted is nil unless a scan of the source can miss a row.
	deleted *deletedRows
}

// NewComparer has yet to compare anything.
func NewComparer(ctx context.Context, planner *plan.Planner, t *target.Table) (*Comparer, error) {
	m := planner.Mapping()
	deleted, err := watchDeletes(ctx, m)
	return &Comparer{mapping: m, planner: planner, target: t, deleted: deleted}, err
}

// Close releases the disk space.
func (c *Comparer) Close() {
	if c.deleted != nil {
		c.deleted.rows.Close()
	}
}

// Finish follows the last comparison.
func (c *Comparer) Finish(ctx context.Context, strategy string, position state.Capture) (capture.Summary, error) {
	if err := c.confirmDeletes(ctx); err != nil {
		return capture.Summary{}, err
	}
	return capture.Summary{Checkpoint: checkpointAfter(c.mapping, position), Strategy: strategy}, nil
}

// All compares the whole tables, by their digests if it may, and names the way that it took.
func (c *Comparer) All(ctx context.Context) (strategy string, err error) {
	m := c.mapping
	if err := late.Recall(ctx, c.planner, c.target); err != nil {
		return "", err
	}
	switch {
	case m.IsBackfill:
		return "local", late.Backfill(ctx, c.planner, c.target, c.newWorker().OnDelete)
	case m.Run.AsOfColumn != "":
		return "local", c.compareTimed(ctx)
	case !m.UsesDigests:
	case m.RefreshesWatermark():
		// A stored digest does not show a watermark that is stale.
	case m.DigestsAreValid && !m.Input.Reconcile:
		return "digest", c.compareDigests(ctx)
	case m.Settings.Hash.Version == 0:
		m.Run.Notify("the stored digests are out of date, so whole rows are read; one run without --where renews them")
	}
	if c.suitsDataFirst() {
		return "local", c.compareDataFirst(ctx)
	}
	current, err := c.target.Rows.Lookup(ctx, m, target.Selection{})
	if err != nil {
		return "", err
	}
	defer current.Close() //nolint:errcheck // it was only read
	return "local", c.Rows(ctx, current, m.Input.Table, nil)
}

// Filter reports whether a change is wanted. It is asked from any goroutine, once the worker has begun on the key.
type Filter func(*plan.Worker, *change.Change) bool

// Rows compares some rows of the target with some of the source. wanted may be nil.
func (c *Comparer) Rows(ctx context.Context, current, from source.Table, wanted Filter) error {
	m := c.mapping
	options := c.DiffOptions(m.Run.Limits.Memory)
	options.Unchanged = c.needsUnchanged()
	changes := m.Comparison.WithHints(local.Diff(current, from, m.Comparison, options), m.Run.Notify)
	return changes.Run(ctx, stream.Sink{
		NewBatchEncoder: func() stream.BatchEncoder { return c.newEncoder(wanted) },
		Consume: func(batch *stream.Batch) error {
			if batch.Err != nil {
				return batch.Err
			}
			c.planner.CountUnchanged(batch.Omitted)
			return c.planner.Collect(batch.Encoded)
		},
	})
}

// needsUnchanged reports whether such a row may be flagged, may have a stale digest or watermark, or has to be copied or noted.
func (c *Comparer) needsUnchanged() bool {
	m := c.mapping
	renewsDigests := m.Hash != mapping.None && (m.UsesDigests || m.Input.Reconcile)
	return m.MarksDeletes() || renewsDigests || m.RefreshesWatermark() || m.Target.IsFile || m.NotesUnchanged()
}

// newEncoder turns changes into actions on one of the comparison's goroutines.
func (c *Comparer) newEncoder(wanted Filter) stream.BatchEncoder {
	worker := c.newWorker()
	at := c.mapping.TimeOf(time.Time{})
	return func(batch *stream.Batch) (err error) {
		for i := range batch.Changes {
			found := &batch.Changes[i]
			worker.Begin(found.Before, found.Op != table.Insert)
			if wanted != nil && !wanted(worker, found) {
				continue
			}
			if found.Op == table.Delete {
				worker.Remove(at)
			} else {
				worker.Incoming.Load(found.After)
				var isDone bool
				batch.Encoded, isDone = worker.InsertPlain(batch.Encoded)
				if isDone {
					continue
				}
				worker.Upsert(worker.Storable(found.Changed), at)
			}
			if batch.Encoded, err = worker.End(batch.Encoded, 0); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *Comparer) newWorker() *plan.Worker {
	worker := c.planner.NewWorker(plan.Order{})
	if c.deleted != nil {
		worker.OnDelete = c.deleted.add
	}
	return worker
}

// Joined plans the changes that were added to a join with AddFound.
func (c *Comparer) Joined(ctx context.Context, join *bykey.Join) error {
	worker := c.newWorker()
	at := c.mapping.TimeOf(time.Time{})
	apply := func(found *change.Change) error { return join.Apply(worker, found, at) }
	return join.EachKey(ctx, worker, func(changes *bykey.Changes) error { return changes.Each(ctx, apply) })
}

// DiffOptions are those for a comparison with the target's rows, within some memory.
func (c *Comparer) DiffOptions(memory int64) local.Options {
	m := c.mapping
	return local.Options{Limits: m.Run.Limits.WithMemory(memory), CacheSize: m.Run.CacheSize, Early: m.Target.Exists && !m.Target.IsFile}
}

// EachChange runs a comparison that only picks rows, and returns the number of those that are unchanged.
func EachChange(ctx context.Context, changes stream.Stream, visit func(*change.Change) error) (unchanged int64, err error) {
	err = changes.Run(ctx, stream.Sink{Consume: func(batch *stream.Batch) error {
		unchanged += batch.Omitted
		for i := range batch.Changes {
			if err := visit(&batch.Changes[i]); err != nil {
				return err
			}
		}
		return nil
	}})
	return unchanged, err
}
