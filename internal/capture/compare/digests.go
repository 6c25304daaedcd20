package compare

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
)

// compareDigests reads only the target's keys and digests at first, and then its rows whose digests differ.
func (c *Comparer) compareDigests(ctx context.Context) error {
	m := c.mapping
	memory := m.Run.Limits.Memory
	rows, done := m.Comparison.Read(equality.New, m.Input.Table, m.Run.Limits)
	defer done()
	options := c.DiffOptions(memory / 3 * 2)
	if options.Early {
		// With their digests, the rows of a mapped file would have to wait in a temporary one.
		options.Early = false
		var stop func()
		rows, stop = local.Prefetch(ctx, rows, options.Limits)
		defer stop()
	}
	digestColumn := source.Column{Name: m.Columns[m.Hash].Name}
	digested := source.Extend(rows, []source.Column{digestColumn}, c.planner.NewDigestAppender)
	byDigest, err := m.CompareOnly(digested.Info(), []string{digestColumn.Name})
	if err != nil {
		return err
	}
	byDigest.Follow(m.Comparison, equality.New)
	current, err := c.target.Rows.Lookup(ctx, m, target.Selection{DigestsOnly: true})
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	suspects := bykey.NewJoin(c.planner, c.target.Rows, memory/3)
	defer suspects.Close()
	unchanged, err := EachChange(ctx, local.Diff(current, digested, byDigest, options), suspects.AddFound)
	if err != nil {
		return err
	}
	c.planner.CountUnchanged(unchanged)
	return c.Joined(ctx, suspects)
}
