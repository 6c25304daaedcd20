// Package apply carries changes into a target, as a mirror or as history.
//
// A run lays the target out, finds each key's changes, has a policy decide on them, and
// has the target write. This package finds the changes; each other step has a package below it.
package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Result is what a run did or, in a dry run, would do.
type Result struct {
	table.Stats
	Target  string
	Created bool
	// Rejected counts the records that were set aside.
	Rejected int64
}

// NothingDone is the result of a run that left a target as it was.
func NothingDone(target write.Target, strategy string) Result {
	return Result{Target: target.Describe().Info.Name, Stats: table.Stats{Columns: map[string]int64{}, ColumnsAdded: []string{}, ColumnsRemoved: []string{}, Strategy: strategy}}
}

// run is one sync or apply.
type run struct {
	*decide.Decisions
	target      write.Target
	source      source.Table
	closeSource func() error
	// cascaded counts the rows that other tables lose through their foreign keys.
	cascaded map[string]int64
}

func newRun(ctx context.Context, from source.Table, closeSource func() error, target write.Target, options layout.Options) (*run, error) {
	if options.Stated && !options.DryRun {
		if err := guardLog(ctx, target); err != nil {
			return nil, err
		}
	}
	found := target.Describe()
	options.Recall(found)
	origin := found.Stored().Origin
	if options.IsComparison() {
		var err error
		if origin, err = guardDirection(ctx, from, found, options.Force); err != nil {
			return nil, err
		}
	}
	l, err := layout.New(from, found, target.ColumnsFor, options)
	if err != nil {
		return nil, err
	}
	l.Settings.Origin = origin
	if err := adoptOpenEnd(ctx, l); err != nil {
		return nil, err
	}
	if l.Settings.SCD == 2 && !l.AsOf.IsZero() {
		newest, err := target.Newest(ctx, l)
		if err != nil {
			return nil, l.Info.ErrorAt(0, err)
		}
		if l.AsOf.Before(newest) {
			return nil, l.Info.ErrorAt(0, fmt.Errorf("--as-of %s is before its newest version, of %s; load extracts in the order of their times",
				l.AsOf.UTC().Format(time.RFC3339Nano), newest.Format(time.RFC3339Nano)))
		}
	}
	if err := guardServers(ctx, from, target, l); err != nil {
		return nil, err
	}
	return &run{Decisions: decide.New(l, target.Fit), target: target, source: from, closeSource: closeSource}, nil
}

// finish writes the actions, unless this is a dry run. The source is closed
// first, since it may be reading from what is to be written.
func (r *run) finish(ctx context.Context, strategy string) (Result, error) {
	if err := errors.Join(ctx.Err(), r.closeSource()); err != nil {
		return Result{}, err
	}
	if err := r.guard(ctx); err != nil {
		return Result{}, err
	}
	// Writes of one kind void the position of the other.
	if writes := r.Actions.Changes() > 0; writes && !r.Stated {
		r.Settings.Windows = nil
	} else if !writes && r.Stated && r.Stored != nil && !r.Reset {
		r.Settings.Capture = r.Stored.Capture
	}
	if !r.DryRun && r.Journal != nil {
		if err := r.Record(ctx, r.Journal); err != nil {
			return Result{}, r.Info.ErrorAt(0, err)
		}
	}
	if !r.DryRun {
		if err := r.target.Write(ctx, r.Decisions); err != nil {
			return Result{}, r.Info.ErrorAt(0, err)
		}
	}
	sum := r.Total()
	exists := r.Found.Exists
	result := Result{Target: r.Info.Name, Created: !exists, Stats: table.Stats{
		Inserted: sum.Inserted, Updated: sum.Updated, Deleted: sum.Deleted, Unchanged: sum.Unchanged,
		Columns: map[string]int64{}, ColumnsAdded: []string{}, ColumnsRemoved: []string{}, Strategy: strategy,
		Cascaded: r.cascaded,
	}}
	for i, column := range r.Columns {
		if sum.Cells[i] > 0 {
			result.Columns[column.Name] = sum.Cells[i]
		}
		if column.Missing && exists {
			result.ColumnsAdded = append(result.ColumnsAdded, column.Name)
		}
	}
	return result, nil
}
