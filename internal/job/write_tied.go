package job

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
	"github.com/rowdrift/rowdrift/table"
)

// syncTied syncs targets that foreign keys connect, in one transaction. spec is that of the whole
// schema. It returns a result and an error for each table.
func syncTied(ctx context.Context, spec Spec, tables []tableSync, keys []engine.ForeignKey) ([]Result, []error) {
	results, errs, moved := retryTied(ctx, spec, tables, keys)
	if moved {
		// The parents now stay as they are, so a second comparison sets off no action, and undoes those of the first.
		for i := range tables {
			tables[i].spec.Reconcile = true
			tables[i].spec.Target.Reset = false
		}
		repairs, failures, _ := retryTied(ctx, spec, tables, keys)
		for i, err := range failures {
			if err == nil {
				addRepairs(&results[i].Stats, repairs[i].Stats)
			} else {
				errs[i] = fmt.Errorf("%w (the changes are committed, but an ON UPDATE action may have changed more; the next run repairs that)", err)
			}
		}
	}
	return results, errs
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
func retryTied(ctx context.Context, spec Spec, tables []tableSync, keys []engine.ForeignKey) (results []Result, errs []error, moved bool) {
	limit := spec.Resources.waitLimit(spec.Notify)
	limit.Place = open.NameOf(tables[0].spec.To.Address) + " and the tables that are tied to it"
	limit.Target = new(wait.Target)
	culprit := 0
	err := limit.StartOver(ctx, func() error {
		results, errs, moved = passTied(ctx, spec, tables, keys, limit)
		culprit = max(slices.IndexFunc(errs, wait.MayPass), 0)
		return errs[culprit]
	})
	errs[culprit] = err
	return results, errs, moved
}

// passTied writes a group in one transaction. moved is as write.Tied.MovedReferences says.
func passTied(ctx context.Context, spec Spec, tables []tableSync, keys []engine.ForeignKey, limit wait.Limit) (results []Result, errs []error, moved bool) {
	var targets []open.Request
	for _, own := range tables {
		targets = append(targets, open.Request{Address: own.spec.To.Address, Side: "target", Where: own.spec.Where, Wait: limit})
	}
	results = make([]Result, len(tables))
	tied, culprit, err := open.Tied(ctx, targets, keys, spec.DryRun)
	if err != nil {
		for _, own := range tables {
			errs = append(errs, fmt.Errorf("%s (target): %w", open.NameOf(own.spec.To.Address), cmp.Or(ctx.Err(), write.NotWritten(tables[culprit].name))))
		}
		errs[culprit] = err
		return results, errs, false
	}
	defer tied.Close()
	// The snapshot comes after the locks, so that a run which had to wait does not apply a stale source.
	var snapshot engine.Session
	connect := sync.OnceValue(func() (err error) {
		snapshot, err = open.Session(ctx, open.Request{Address: tables[0].spec.From.Address, Side: "source", Wait: limit})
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
func (t tableSync) pass(ctx context.Context, snapshot engine.Session, target write.Target) (Result, error) {
	job, err := captureJob(t.spec)
	if err != nil {
		return Result{}, err
	}
	reading := t.spec.request(t.spec.From, "source", job.Options.Notify, job.Options.Limits)
	reading.Session = snapshot
	job.OpenSource = func(ctx context.Context) (source.Table, error) { return open.Source(ctx, reading) }
	job.OpenTarget = func(context.Context) (write.Target, error) { return target, nil }
	// The lock is shared, so only the whole group can start over.
	job.StartOver = nil
	follower, err := capture.New(job)
	if err != nil {
		return Result{}, err
	}
	defer follower.Close()
	result, err := follower.Pass(ctx)
	return resultOf(result), err
}
