package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/warehouse"
)

// SyncTablesOptions are the flags of "rowdrift sync" for every table of a schema.
type SyncTablesOptions struct {
	// Sync holds for each table, and its Diff as in [DiffTablesOptions]. Track and [ByLog] are refused.
	Sync SyncOptions
}

// Check fails for options that are wrong whatever the tables are.
func (o SyncTablesOptions) Check() error {
	switch {
	case len(o.Sync.Target.Track) > 0:
		return errors.New("--track is for one table; give it in one run on that table by itself, and the target remembers it")
	case o.Sync.By == ByLog:
		return errors.New("--by log reads the whole log for each table, so it cannot go with *; use --by rowversion, or list the tables as jobs for rowdrift run")
	}
	return cmp.Or(o.Sync.Diff.checkForMany(), o.Sync.Check())
}

// SyncTables syncs each table of a schema into that of its name in another, several
// at once. Its addresses and results are like those of [DiffTables].
//
// Targets that foreign keys tie are read from one snapshot and written in one
// transaction, so they fail together. Any other has its own.
func SyncTables(ctx context.Context, from, target string, options SyncTablesOptions) ([]TableResult, error) {
	return syncTables(ctx, from, target, options, nil)
}

// FollowTables runs [SyncTables] at an interval, as [Follow] runs [Sync], and so takes
// up tables that are new. A pass counts as failed only if no table of it succeeded.
func FollowTables(ctx context.Context, from, target string, every time.Duration, options SyncTablesOptions) iter.Seq2[[]TableResult, error] {
	return func(yield func([]TableResult, error) bool) {
		schedule, err := capture.NewSchedule(every)
		if err = cmp.Or(err, capture.CheckRepeatable(options.Sync.Target.AsOf)); err != nil {
			yield(nil, err)
			return
		}
		for passed := map[string]bool{}; ; {
			results, err := syncTables(ctx, from, target, options, passed)
			failure := err
			for _, result := range results {
				if result.Err == nil && result.Status != TableOnlyTarget {
					passed[result.Name] = !options.Sync.Target.DryRun
					failure = nil
				}
			}
			if failure != nil && ctx.Err() != nil || !yield(results, err) || !schedule.Wait(ctx, false, failure) {
				return
			}
		}
	}
}

// syncTables neither resets nor reconciles the tables that have passed.
func syncTables(ctx context.Context, from, target string, options SyncTablesOptions, passed map[string]bool) ([]TableResult, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	planned, err := newSchemaRun(ctx, [2]string{from, target}, [2]string{"source", "target"}, options.Sync.Diff)
	if err != nil {
		return nil, err
	}
	r := schemaSync{planned, options.Sync, passed}
	if len(passed) == 0 {
		r.noteVirtual()
	}
	for i, pair := range r.pairs {
		if pair.First.Name == "" {
			r.results[i].Status = TableOnlyTarget
		}
	}
	groups := warehouse.Groups(r.pairs, r.schemas[1].Keys)
	most := len(groups)
	if r.schemas[1].HasOneWriter && !r.sync.Target.DryRun {
		most = 1
	}
	r.each(len(groups), most, func(piece int) {
		if group := groups[piece]; len(group.Keys) > 0 {
			r.syncTied(ctx, group)
		} else {
			r.syncAlone(ctx, group.Places[0])
		}
	})
	return r.results, r.failures()
}

type schemaSync struct {
	*schemaRun
	sync   SyncOptions
	passed map[string]bool
}

// tableSync is the arguments of Sync for one table.
type tableSync struct {
	SyncOptions
	from   Source
	target string
}

func (r schemaSync) table(place int) tableSync {
	pair := r.pairs[place]
	own := tableSync{r.sync, Address(r.schemas[0].Address(pair.First.Name)), r.schemas[1].Address(cmp.Or(pair.Second.Name, pair.First.Name))}
	// The heirs get their rows in their own runs.
	if r.schemas[1].IsParent(pair.Second) {
		own.from = Address(r.schemas[0].OwnRows(pair.First))
		own.target = r.schemas[1].OwnRows(pair.Second)
	}
	own.Diff = r.optionsFor(place)
	if r.passed[pair.Name()] {
		own.Target.Reset = false
		own.Reconcile = false
		own.Force = false
	}
	r.results[place].Target = open.NameOf(own.target)
	return own
}

func (r schemaSync) syncAlone(ctx context.Context, place int) {
	own := r.table(place)
	if r.pairs[place].Ambiguous {
		r.record(place, Result{}, fmt.Errorf("%s (target): another table's name differs from this only in case, and might get its rows; create it under its exact name, or rename one", r.results[place].Target))
		return
	}
	result, err := Sync(ctx, own.from, own.target, own.SyncOptions)
	r.record(place, result, err)
}
