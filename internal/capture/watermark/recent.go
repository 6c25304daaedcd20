package watermark

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/capture/compare"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/pushdown"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// reading is one Read.
type reading struct {
	*changes
	mapping  *mapping.Mapping
	planner  *plan.Planner
	comparer *compare.Comparer
}

// outcome is the way that a reading took, and the position that it reached.
type outcome struct{ strategy, position string }

// rowCounts are those of the target's live rows and of the source, before the run, by equality.Side.
type rowCounts [2]int64

func (r *reading) find(ctx context.Context) (outcome, error) {
	m := r.mapping
	if r.window.Condition == "" || !canResume(m) {
		return r.compareAll(ctx)
	}
	byKey, err := compareKeysOnly(m, r.source.Info())
	if m.Input.Watermark != "" && (m.Watermark == mapping.None || err != nil) {
		m.Run.Notify(fmt.Sprintf("the target's column %q cannot be compared with the source's, so the whole table is; "+
			"make it a plain column of the same type", m.Input.Watermark))
		return r.compareAll(ctx)
	}
	if err != nil {
		return outcome{}, err
	}
	sums, err := r.newSums(ctx, byKey)
	if err != nil {
		return outcome{}, err
	}
	return (&recentRows{reading: r, sums: sums}).compare(ctx)
}

// newSums returns those of the target's live rows and of the source.
func (r *reading) newSums(ctx context.Context, byKey *equality.Plan) (*pushdown.KeySums, error) {
	m := r.mapping
	t := r.table.Target
	if t.Lake == nil {
		return pushdown.NewKeySums(ctx, [2]*engine.Table{t.Database.LiveRows(m), r.source}, byKey)
	}
	var columns []engine.Column
	for _, column := range m.Columns {
		columns = append(columns, column.Column)
	}
	read := func(cells []int) source.Produce { return t.Lake.ReadLive(m, cells) }
	return pushdown.NewKeySumsOutside(ctx, columns, read, r.source, byKey)
}

// canResume reports whether the rows that did not change in the source need no writing.
func canResume(m *mapping.Mapping) bool {
	stored := m.Target.State
	digestsAreValid := !m.UsesDigests || m.DigestsAreValid || m.IsPartial
	return stored != nil && !m.Input.Reconcile && !m.LacksColumns() && slices.Equal(stored.Key, m.Settings.Key) && digestsAreValid
}

// compareAll takes a new position and compares all rows.
func (r *reading) compareAll(ctx context.Context) (outcome, error) {
	position, _, err := r.advance(ctx, "")
	if err != nil {
		return outcome{}, err
	}
	strategy, err := r.comparer.All(ctx)
	return outcome{strategy, position}, err
}

// advance returns the next position, and whether the source has gone back from the last.
func (r *reading) advance(ctx context.Context, recent string) (position string, wentBack bool, err error) {
	if r.window.advance == nil {
		return r.window.Next, false, nil
	}
	position, reason, err := r.window.advance(ctx, recent)
	if err != nil {
		return "", false, r.source.Info().ErrorAt(0, err)
	}
	if reason != "" {
		r.table.FallBack(reason)
	}
	return position, reason != "", nil
}

// recentRows compares only some rows.
type recentRows struct {
	*reading
	// sums follow the changes that are planned, so that afterwards they differ only by deletes and late writes.
	sums *pushdown.KeySums
}

func (r *recentRows) compare(ctx context.Context) (found outcome, err error) {
	m := r.mapping
	ignoresDeletes := m.Settings.Deletes == state.IgnoreDeletes
	// Where the target is sure to have every key of the source, equal counts rule out a delete, and no sums are needed.
	// Rows can enter and leave --where without being written.
	countsSuffice := r.finder.isComplete && !m.IsPartial && (ignoresDeletes || r.sums.NewKeysAreDistinct())
	scanned := pushdown.ScanResult{Recent: r.window.Condition}
	if !countsSuffice {
		if scanned, err = r.sums.Scan(ctx, r.window.Condition); err != nil {
			return found, err
		}
	}
	found = outcome{r.finder.strategy, r.window.Next}
	if !scanned.Same {
		var wentBack bool
		if found.position, wentBack, err = r.advance(ctx, scanned.Recent); err != nil {
			return found, err
		}
		if wentBack {
			found.strategy, err = r.comparer.All(ctx)
			return found, err
		}
	}
	counts, inserted, err := r.upsert(ctx, scanned.Recent, target.RecentStage, countsSuffice)
	if err != nil {
		return found, err
	}
	surplus := counts[equality.Old] + inserted - counts[equality.New]
	if !countsSuffice || surplus < 0 || surplus > 0 && !ignoresDeletes {
		if counts, err = r.compareKeys(ctx, scanned.Recent); err != nil {
			return found, err
		}
	}
	r.planner.CountRest(counts[equality.Old], counts[equality.New])
	return found, nil
}

// upsert compares the source's rows that pass a condition with those of their keys in the target, and
// returns how many keys that makes live. If asked, each side counts its rows while the other is busy.
func (r *recentRows) upsert(ctx context.Context, condition, stage string, counting bool) (counts rowCounts, inserted int64, err error) {
	rows := r.mapping.Run.Limits.NewList()
	defer rows.Close()
	keys := r.planner.NewKeys()
	defer keys.Close()
	whileCounting := func(side equality.Side, work func(context.Context) error) error {
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return work(ctx) })
		if counting {
			both.Go(func() (err error) {
				counts[side], err = r.countRows(ctx, side)
				return err
			})
		}
		return both.Wait()
	}
	err = whileCounting(equality.Old, func(ctx context.Context) error { return r.fetch(ctx, condition, rows, keys) })
	if err != nil {
		return counts, 0, err
	}
	err = whileCounting(equality.New, func(ctx context.Context) (err error) {
		inserted, err = r.compareFetched(ctx, rows, target.Selection{Keys: keys, Stage: stage})
		return err
	})
	return counts, inserted, err
}

func (r *reading) countRows(ctx context.Context, side equality.Side) (int64, error) {
	if side == equality.Old {
		return r.table.Target.CountLive(ctx, r.mapping)
	}
	rows, err := r.source.Count(ctx)
	if err != nil {
		return 0, r.source.Info().ErrorAt(0, err)
	}
	return rows, nil
}

// fetch keeps the source's rows that pass a condition, and their keys.
func (r *recentRows) fetch(ctx context.Context, condition string, rows *spill.List, keys *plan.Keys) error {
	m := r.mapping
	selected := source.NewProduced(r.source.Info(), r.source.Reader(condition))
	defer selected.Stop()
	checked, done := m.Comparison.Read(equality.New, selected, m.Run.Limits)
	defer done()
	return m.EachRow(ctx, checked, func(row *record.Record, _ int64) error {
		if err := keys.Add(row.Raw); err != nil {
			return err
		}
		return rows.Add(row.Raw)
	})
}

func (r *recentRows) compareFetched(ctx context.Context, rows *spill.List, which target.Selection) (int64, error) {
	if rows.IsEmpty() {
		return 0, nil
	}
	if !r.mapping.KeysCanBeLookedUp() {
		which.Keys = nil
	}
	current, err := r.table.Target.Rows.Lookup(ctx, r.mapping, which)
	if err != nil {
		return 0, err
	}
	defer current.Close() //nolint:errcheck // it was only read
	fetched := source.NewProduced(r.source.Info(), rows.Each)
	defer fetched.Stop()
	var inserted atomic.Int64
	err = r.comparer.Rows(ctx, current, fetched, func(worker *plan.Worker, found *change.Change) bool {
		switch {
		case found.Op == table.Delete:
			// The lookup has given more rows than were wanted.
			return false
		case found.Op == table.Insert || worker.IsFlagged():
			inserted.Add(1)
			r.sums.ExpectInsert(found.After)
		default:
			r.sums.ExpectUpdate(found.Before, found.After)
		}
		return true
	})
	return inserted.Load(), err
}
