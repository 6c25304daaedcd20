package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/pushdown"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// Recent is the rows of a source that may have been written since the last run.
type Recent struct {
	// Condition selects them. If it is empty, any row may have been.
	Condition string
	// IsComplete is set if no row outside it can have been written.
	IsComplete bool
	// Strategy names the way in which they were found.
	Strategy string
	// Advance, if set, gives the next position, which Options.Capture keeps otherwise. It costs a scan, so
	// it is not called when the source is as it was. It takes a condition for the recent rows, or none.
	// If the source has gone back from the last position, all rows are compared.
	Advance func(ctx context.Context, recent string) (position string, wentBack bool, err error)
}

// SyncRecent is Sync that reads only the recent rows. It finds deletes by sums of keys, and late writes
// by the column of --by column in those sums. It compares all rows where the target needs that.
func SyncRecent(ctx context.Context, from *engine.Table, recent Recent, target write.Target, options layout.Options) (Result, error) {
	c := &catchUp{Recent: recent}
	result, err := syncBy(ctx, from, target, options, func(r *run) (string, func(context.Context) error) {
		c.run = r
		d, inDatabase := target.(write.Table)
		if !inDatabase || recent.Condition == "" || !r.canResume() {
			return "", c.startOver
		}
		c.tables = [2]*engine.Table{d.LiveRows(r.Layout), from}
		return "", c.find
	})
	if err != nil {
		return Result{}, err
	}
	result.Strategy = c.Strategy
	return result, nil
}

// canResume reports whether the rows that did not change in the source need no writing.
func (r *run) canResume() bool {
	return r.Stored != nil && !r.Reconcile && !r.LacksColumns() && slices.Equal(r.Stored.Key, r.Settings.Key) && (r.HashColumn == "" || r.DigestsHold || r.Partial)
}

// catchUp is a run that compares only some rows.
type catchUp struct {
	*run
	Recent
	// tables are the target's live rows and the source, and rows their counts before the run.
	tables [2]*engine.Table
	rows   [2]int64
	sums   *pushdown.KeySums
	// revived counts the keys that the run makes live.
	revived atomic.Int64
}

// startOver takes a new position and compares all rows.
func (c *catchUp) startOver(ctx context.Context) error {
	if _, err := c.advance(ctx, ""); err != nil {
		return err
	}
	return c.compareAll(ctx)
}

func (c *catchUp) compareAll(ctx context.Context) error {
	// A stored digest does not show a watermark that is stale.
	if c.RefreshesWatermark() {
		c.Strategy = "local"
		return c.compareRows(ctx)
	}
	strategy, find := c.wholeComparison()
	c.Strategy = strategy
	return find(ctx)
}

func (c *catchUp) advance(ctx context.Context, recent string) (wentBack bool, err error) {
	if c.Advance == nil {
		return false, nil
	}
	c.Settings.Capture.Position, wentBack, err = c.Advance(ctx, recent)
	if err != nil {
		return false, c.source.Info().ErrorAt(0, err)
	}
	return wentBack, nil
}

func (c *catchUp) find(ctx context.Context) error {
	plan, err := c.keyPlan(c.source.Info())
	if c.ByColumn != "" && (c.Watermark == layout.None || err != nil) {
		c.Notify(fmt.Sprintf("the target's column %q cannot be compared with the source's, so the whole table is; "+
			"make it a plain column of the same type", c.ByColumn))
		return c.startOver(ctx)
	}
	if err != nil {
		return err
	}
	if c.sums, err = pushdown.NewKeySums(ctx, c.tables, plan); err != nil {
		return err
	}
	// Where the target is sure to have every key of the source, equal counts rule out a delete.
	// Rows can enter and leave --where without being written.
	counts := c.IsComplete && !c.Partial && (c.Deletes == layout.IgnoreDeletes || c.sums.NewKeysAreDistinct())
	survey := pushdown.Survey{Recent: c.Condition}
	if !counts {
		if survey, err = c.sums.Survey(ctx, c.Condition); err != nil {
			return err
		}
	}
	c.Condition = survey.Recent
	if !survey.Same {
		wentBack, err := c.advance(ctx, c.Condition)
		if err != nil {
			return err
		}
		if wentBack {
			return c.compareAll(ctx)
		}
	}
	if err := c.upsert(ctx, c.Condition, write.RecentStage, counts); err != nil {
		return err
	}
	surplus := c.rows[equality.Old] + c.revived.Load() - c.rows[equality.New]
	if !counts || surplus < 0 || surplus > 0 && c.Deletes != layout.IgnoreDeletes {
		if err := c.compareKeys(ctx); err != nil {
			return err
		}
	}
	c.CountRest(c.rows[equality.Old], c.rows[equality.New])
	return nil
}

func (c *catchUp) count(ctx context.Context, side equality.Side) error {
	t := c.tables[side]
	rows, err := t.Count(ctx)
	if err != nil {
		return t.Info().ErrorAt(0, err)
	}
	c.rows[side] = rows
	return nil
}

// upsert compares the source's rows that pass a condition with those of their keys in the
// target. If asked, each side counts its rows while the other is busy.
func (c *catchUp) upsert(ctx context.Context, condition, stage string, counts bool) error {
	rows := c.Limits.NewList()
	keys := decide.NewActions(c.Limits.TempDir)
	defer rows.Close()
	defer keys.Close()
	countWhile := func(side equality.Side, work func(context.Context) error) error {
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return work(ctx) })
		if counts {
			both.Go(func() error { return c.count(ctx, side) })
		}
		return both.Wait()
	}
	if err := countWhile(equality.Old, func(ctx context.Context) error { return c.fetch(ctx, condition, rows, keys) }); err != nil {
		return err
	}
	return countWhile(equality.New, func(ctx context.Context) error {
		if rows.IsEmpty() {
			return nil
		}
		which := write.Selection{Keys: keys, Stage: stage}
		if !c.KeysCanBeLookedUp() {
			which.Keys = nil
		}
		current, err := c.target.Read(ctx, c.Layout, which)
		if err != nil {
			return err
		}
		defer current.Close() //nolint:errcheck // it was only read
		fetched := source.NewProduced(c.source.Info(), rows.Each)
		defer fetched.Stop()
		return c.carry(ctx, current, fetched, func(p *decide.Policy, change *change.Change) bool {
			switch {
			case change.Op == table.Delete:
				// The target was read beyond the wanted keys.
				return false
			case change.Op == table.Insert || p.IsFlagged():
				c.revived.Add(1)
				c.sums.ExpectInsert(change.After)
			default:
				c.sums.ExpectUpdate(change.Before, change.After)
			}
			return true
		})
	})
}

// fetch keeps the source's rows that pass a condition, and their keys as the target spells them.
func (c *catchUp) fetch(ctx context.Context, condition string, rows *spill.List, keys *decide.Actions) error {
	selected := source.NewProduced(c.source.Info(), c.tables[equality.New].Reader(condition))
	defer selected.Stop()
	checked, done := c.Plan.Read(equality.New, selected, c.Limits)
	defer done()
	p := c.NewPolicy()
	return eachRow(ctx, checked, c.Limits, func(row *record.Record, _ int64) error {
		return cmp.Or(p.NoteKey(keys, row.Raw), rows.Add(row.Raw))
	})
}
