package watermark

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/capture/compare"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/diff/pushdown"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// compareKeysOnly compares the target with rows of the source by their keys and their watermarks alone.
func compareKeysOnly(m *mapping.Mapping, from *source.Info) (*equality.Plan, error) {
	columns := slices.Clone(m.Settings.Key)
	if m.Watermark != mapping.None && !m.Columns[m.Watermark].IsKey {
		columns = append(columns, m.Columns[m.Watermark].Name)
	}
	return m.CompareOnly(from, columns)
}

// compareKeys deletes the keys that only the target has, and fetches the late rows: those
// that are not recent, although the target lacks them or has another watermark for them.
func (r *recentRows) compareKeys(ctx context.Context, recent string) (rowCounts, error) {
	buckets, err := r.sums.Compare(ctx)
	counts := rowCounts(buckets.Rows)
	if err != nil || !buckets.Differ {
		return counts, err
	}
	// The flag is 0 also where the condition is NULL.
	isRecent := "CASE WHEN " + recent + " THEN 1 ELSE 0 END"
	absent := bykey.NewJoin(r.planner, r.table.Target.Rows, r.mapping.Run.Limits.Memory/3)
	defer absent.Close()
	found, err := r.diffKeys(ctx, buckets, isRecent, absent)
	if err != nil {
		return counts, err
	}
	if counts[equality.Old] < 0 {
		inBoth := found.Unchanged + found.Updated
		counts = rowCounts{inBoth + found.Deleted, inBoth + found.Inserted}
	}
	if found.Deleted > 0 && r.mapping.Settings.Deletes != state.IgnoreDeletes {
		if err := r.comparer.Joined(ctx, absent); err != nil {
			return counts, err
		}
	}
	if !found.hasLateRows {
		return counts, nil
	}
	condition := isRecent + " = 0"
	if buckets.InNew != "" {
		condition = buckets.InNew + " AND " + condition
	}
	_, _, err = r.upsert(ctx, condition, target.LackingStage, false)
	return counts, err
}

// keyChanges is how the keys and watermarks of some rows differ.
type keyChanges struct {
	table.Stats
	hasLateRows bool
}

// diffKeys compares the keys and watermarks in some buckets, and adds the deleted keys to a join.
func (r *recentRows) diffKeys(ctx context.Context, buckets pushdown.KeyBuckets, isRecent string, absent *bykey.Join) (found keyChanges, err error) {
	m := r.mapping
	flagged := *r.source.Info()
	flag := len(flagged.Columns)
	flagged.Columns = append(slices.Clip(flagged.Columns), source.Column{Name: mapping.FieldName("recent"), Kind: table.Integer})
	flagged.Layout.Columns++
	byKey, err := compareKeysOnly(m, &flagged)
	if err != nil {
		return found, err
	}
	older := source.NewProduced(&m.Info, r.sums.OldKeys(buckets))
	defer older.Stop()
	newer := source.NewProduced(&flagged, r.sums.NewKeys(buckets, isRecent))
	defer newer.Stop()
	row := record.New(&flagged.Layout)
	differences := local.Diff(older, newer, byKey, r.comparer.DiffOptions(m.Run.Limits.Memory/3*2))
	unchanged, err := compare.EachChange(ctx, differences, func(c *change.Change) error {
		switch c.Op {
		case table.Delete:
			found.Deleted++
			if m.Settings.Deletes == state.IgnoreDeletes {
				return nil
			}
			return absent.AddFound(c)
		case table.Insert:
			found.Inserted++
		default:
			found.Updated++
		}
		row.Load(c.After)
		cell, _ := row.Cell(flag)
		found.hasLateRows = found.hasLateRows || string(cell) != "1"
		return nil
	})
	found.Unchanged = unchanged
	return found, err
}
