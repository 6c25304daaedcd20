package rowdrift

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/wait"
	"github.com/rowdrift/rowdrift/internal/warehouse"
	"github.com/rowdrift/rowdrift/table"
)

func (r schemaSync) syncTied(ctx context.Context, group warehouse.Group) {
	var tables []tableSync
	for _, place := range group.Places {
		tables = append(tables, r.table(place))
	}
	results, errs, moved := r.retryTied(ctx, group, tables)
	if moved {
		// The parents now stay as they are, so a second comparison sets off no action, and undoes those of the first.
		for i := range tables {
			tables[i].Reconcile = true
			tables[i].Target.Reset = false
		}
		repairs, failures, _ := r.retryTied(ctx, group, tables)
		for i, err := range failures {
			if err == nil {
				addRepairs(&results[i].Stats, repairs[i].Stats)
			} else {
				errs[i] = fmt.Errorf("%w (the changes are committed, but an ON UPDATE action may have changed more; the next run repairs that)", err)
			}
		}
	}
	for i, place := range group.Places {
		r.record(place, resultOf(results[i]), errs[i])
	}
}

func addRepairs(to *table.Stats, more table.Stats) {
	to.Inserted += more.Inserted
	to.Updated += more.Updated
	to.Deleted += more.Deleted
	to.Unchanged = min(to.Unchanged, more.Unchanged)
	for name, count := range more.Columns {
		to.Columns[name] += count
	}
}

// retryTied is passTied, which it repeats for as long as that gives way to another program.
func (r schemaSync) retryTied(ctx context.Context, group warehouse.Group, tables []tableSync) (results []capture.Result, errs []error, moved bool) {
	limit := r.options.Resources.waiting(r.options.Notify)
	limit.Place = open.NameOf(tables[0].target) + " and the tables that are tied to it"
	limit.Target = new(wait.Target)
	culprit := 0
	err := limit.StartOver(ctx, func() error {
		results, errs, moved = r.passTied(ctx, group, tables, limit)
		culprit = max(slices.IndexFunc(errs, wait.MayPass), 0)
		return errs[culprit]
	})
	errs[culprit] = err
	return results, errs, moved
}

// passTied writes a group in one transaction. moved is as write.Tied.MovedReferences says.
func (r schemaSync) passTied(ctx context.Context, group warehouse.Group, tables []tableSync, limit wait.Limit) (results []capture.Result, errs []error, moved bool) {
	var targets []open.Request
	for _, own := range tables {
		targets = append(targets, open.Request{Address: own.target, Side: "target", Where: own.Diff.Where, Wait: limit})
	}
	results = make([]capture.Result, len(tables))
	tied, culprit, err := open.Tied(ctx, targets, group.Keys, r.sync.Target.DryRun)
	if err != nil {
		for _, place := range group.Places {
			errs = append(errs, fmt.Errorf("%s (target): %w", r.results[place].Target, cmp.Or(ctx.Err(), write.NotWritten(r.pairs[group.Places[culprit]].Name()))))
		}
		errs[culprit] = err
		return results, errs, false
	}
	defer tied.Close()
	// The snapshot comes after the locks, so that a run which had to wait does not apply a stale source.
	var snapshot engine.Session
	connect := sync.OnceValue(func() (err error) {
		snapshot, err = open.Session(ctx, open.Request{Address: tables[0].from.address, Side: "source", Wait: limit})
		return err
	})
	errs = tied.Run(ctx, func(i int, target write.Target) (err error) {
		if err = connect(); err == nil {
			results[i], err = tables[i].pass(ctx, snapshot, target)
		}
		return err
	}, func() {
		if snapshot != nil {
			snapshot.Close()
		}
	})
	return results, errs, errs[0] == nil && tied.MovedReferences()
}

// pass makes one pass from a snapshot into a target that is locked.
func (t tableSync) pass(ctx context.Context, snapshot engine.Session, target write.Target) (capture.Result, error) {
	job, err := t.job(t.from, t.target)
	if err != nil {
		return capture.Result{}, err
	}
	reading := t.Diff.request(t.from, "source", job.Options.Notify, job.Options.Limits)
	reading.Session = snapshot
	job.OpenSource = func(ctx context.Context) (source.Table, error) { return open.Source(ctx, reading) }
	job.OpenTarget = func(context.Context) (write.Target, error) { return target, nil }
	// The lock is shared, so only the whole group can start over.
	job.StartOver = nil
	follower, err := capture.New(job)
	if err != nil {
		return capture.Result{}, err
	}
	defer follower.Close()
	return follower.Pass(ctx)
}
