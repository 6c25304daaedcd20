package apply

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/diff/pushdown"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// keyPlan compares the target with rows of the source by their keys and their watermarks alone, without any tolerance.
func (c *catchUp) keyPlan(from *source.Info) (*equality.Plan, error) {
	rules := c.Equality
	rules.Columns = slices.Clone(c.Settings.Key)
	if c.Watermark != layout.None && !c.Columns[c.Watermark].IsKey {
		rules.Columns = append(rules.Columns, c.Columns[c.Watermark].Name)
	}
	rules.Ignore = nil
	rules.Tolerance = ""
	rules.Tolerances = nil
	return equality.NewPlan(&c.Info, from, rules)
}

// compareKeys deletes the keys that only the target has, and fetches the late rows: those
// that are not recent, although the target lacks them or has another watermark for them.
func (c *catchUp) compareKeys(ctx context.Context) error {
	buckets, err := c.sums.Compare(ctx)
	c.rows = buckets.Rows
	if err != nil || !buckets.Differ {
		return err
	}
	absent := c.newFold(c.Limits.Memory / 3)
	defer absent.close()
	found, err := c.diffKeys(ctx, buckets, absent)
	if err != nil {
		return err
	}
	if c.rows[equality.Old] < 0 {
		inBoth := found.Unchanged + found.Updated
		c.rows = [2]int64{inBoth + found.Deleted, inBoth + found.Inserted}
	}
	if found.Deleted > 0 && c.Deletes != layout.IgnoreDeletes {
		if err := absent.run(ctx); err != nil {
			return err
		}
	}
	if !found.hasLateRows {
		return nil
	}
	condition := c.recentFlag() + " = 0"
	if buckets.InNew != "" {
		condition = buckets.InNew + " AND " + condition
	}
	return c.upsert(ctx, condition, write.LackingStage, false)
}

// recentFlag is SQL that is 1 for a recent row and else 0, also where the condition is NULL.
func (c *catchUp) recentFlag() string {
	return "CASE WHEN " + c.Condition + " THEN 1 ELSE 0 END"
}

// keyChanges is how the keys and watermarks of some rows differ.
type keyChanges struct {
	table.Stats
	hasLateRows bool
}

// diffKeys compares the keys and watermarks in some buckets, and hands the deleted keys to a fold.
func (c *catchUp) diffKeys(ctx context.Context, buckets pushdown.KeyBuckets, absent *fold) (found keyChanges, err error) {
	flagged := *c.source.Info()
	flag := len(flagged.Columns)
	flagged.Columns = append(slices.Clip(flagged.Columns), source.Column{Name: layout.FieldName("recent"), Kind: table.Integer})
	flagged.Layout.Columns++
	plan, err := c.keyPlan(&flagged)
	if err != nil {
		return found, err
	}
	older := source.NewProduced(&c.Info, c.sums.OldKeys(buckets))
	defer older.Stop()
	newer := source.NewProduced(&flagged, c.sums.NewKeys(buckets, c.recentFlag()))
	defer newer.Stop()
	row := record.New(&flagged.Layout)
	note := func(change *change.Change) error {
		switch change.Op {
		case table.Delete:
			found.Deleted++
			if c.Deletes == layout.IgnoreDeletes {
				return nil
			}
			return absent.addFound(change)
		case table.Insert:
			found.Inserted++
		default:
			found.Updated++
		}
		row.Load(change.After)
		isRecent, _ := row.Cell(flag)
		found.hasLateRows = found.hasLateRows || string(isRecent) != "1"
		return nil
	}
	err = local.Diff(older, newer, plan, c.diffOptions(c.Limits.Memory/3*2, false)).Run(ctx, stream.Sink{Consume: func(batch *stream.Batch) error {
		found.Unchanged += batch.Omitted
		for i := range batch.Changes {
			if err := note(&batch.Changes[i]); err != nil {
				return err
			}
		}
		return nil
	}})
	return found, err
}
