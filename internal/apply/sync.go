package apply

import (
	"context"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/cluster"
	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// Sync makes the target follow a source, which it closes.
func Sync(ctx context.Context, from source.Table, target write.Target, options layout.Options) (Result, error) {
	return syncBy(ctx, from, target, options, (*run).wholeComparison)
}

// syncBy is Sync with a choice of how to find the changes.
func syncBy(ctx context.Context, from source.Table, target write.Target, options layout.Options, choose func(*run) (string, func(context.Context) error)) (Result, error) {
	closeSource := sync.OnceValue(from.Close)
	defer closeSource() //nolint:errcheck // a run that gets that far reports it
	if c, ok := target.(*cluster.Target); ok {
		rows, err := c.Reach(from, &options)
		if err != nil {
			return Result{}, err
		}
		choose = func(r *run) (string, func(context.Context) error) {
			return "merge", func(ctx context.Context) error { return c.Survey(ctx, r.Decisions, rows) }
		}
	}
	showsColumns := len(from.Info().Columns) > 0
	if !showsColumns {
		adoptKey(from.Info(), target.Describe(), &options)
	}
	options.Partial = target.Describe().IsScoped
	r, err := newRun(ctx, from, closeSource, target, options)
	if err != nil {
		return Result{}, err
	}
	defer r.Close()
	strategy, find := choose(r)
	if err := r.findConfirmed(ctx, find); err != nil {
		return Result{}, err
	}
	if err := r.guardHiddenRows(r.Total().Deleted); err != nil {
		return Result{}, err
	}
	if showsColumns {
		if err := r.guardKeyOnly(); err != nil {
			return Result{}, err
		}
	}
	r.Settings.Applied = ""
	r.Settings.ReadThrough = ""
	if !r.Found.IsScoped {
		r.Settings.SetAside = state.SetAside{}
	}
	return r.finish(ctx, strategy)
}

func (r *run) wholeComparison() (strategy string, find func(context.Context) error) {
	if r.HashColumn != "" && r.DigestsHold && !r.Reconcile {
		return "digest", r.compareDigests
	} else if r.HashColumn != "" && r.Settings.Hash.Version == 0 {
		r.Notify("the stored digests are out of date, so whole rows are read; one run without --where renews them")
	}
	return "local", r.compareRows
}

// adoptKey lets a source that shows no columns pass for an empty table.
func adoptKey(info *source.Info, found *layout.Found, options *layout.Options) {
	key := options.Equality.Key
	if len(key) == 0 {
		key = found.Key
	}
	for _, name := range key {
		info.Columns = append(info.Columns, source.Column{Name: name, Untyped: true})
	}
	info.Layout.Columns = len(info.Columns)
}

func (r *run) diffOptions(memory int64, unchanged bool) local.Options {
	return local.Options{Limits: r.Limits.WithMemory(memory), CacheSize: r.CacheSize, Unchanged: unchanged, Early: r.Found.Exists && !r.Found.IsFile}
}

func (r *run) compareRows(ctx context.Context) error {
	current, err := r.target.Read(ctx, r.Layout, write.Selection{})
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	return r.carry(ctx, current, r.source, func(*decide.Policy, *change.Change) bool { return true })
}

// carry turns the changes between rows of the target and of the source into actions, if
// they are wanted. That is asked from any goroutine, once the policy has begun on the key.
func (r *run) carry(ctx context.Context, current, from source.Table, wanted func(*decide.Policy, *change.Change) bool) error {
	// An unchanged row needs a look if it may be flagged, may have a stale digest or watermark, or has to be copied.
	seesAll := r.DeletedAt != layout.None || r.Found.IsFile || r.RefreshesWatermark() || r.Hash != layout.None && (r.HashColumn != "" || r.Reconcile)
	changes := local.Diff(current, from, r.Plan, r.diffOptions(r.Limits.Memory, seesAll))
	at := r.TimeOf(time.Time{})
	return r.Plan.WithHints(changes, r.Notify).Run(ctx, stream.Sink{
		NewEncoder: func() stream.Encoder {
			p := r.NewPolicy()
			return func(dst []byte, change *change.Change) []byte {
				p.Begin(change.Before, change.Op != table.Insert)
				if !wanted(p, change) {
					return dst
				}
				if change.Op == table.Delete {
					p.Remove(at)
				} else {
					p.Incoming.Load(change.After)
					p.Upsert(p.Storable(change.Changed), at)
				}
				return p.End(dst, 0)
			}
		},
		Consume: func(batch *stream.Batch) error {
			r.Omitted += batch.Omitted
			return r.Collect(batch.Encoded)
		},
	})
}
