package compare

import (
	"context"
	"strings"

	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// suitsDataFirst reports whether a history is large, is likely to have few changes, and finds rows by their keys cheaply.
func (c *Comparer) suitsDataFirst() bool {
	const fewestRows, rowsPerChange = 100_000, 10
	m := c.mapping
	database := c.target.Database
	if m.Settings.SCD != 2 || database == nil || !m.Target.Exists || m.Target.Table.Rows < fewestRows || c.needsUnchanged() {
		return false
	}
	last := m.Target.Stored().Last
	changes := last.Updated + last.Deleted
	return changes < m.Target.Table.Rows/rowsPerChange && database.Writer().WriteAbilities().ArrayBinder != nil && database.LooksUpByKey(changes)
}

// compareDataFirst reads the current versions without their times and numbers, and then in whole those that differ.
// The server formats less, and an unchanged row often has the very bytes of the source's, which are passed over unsplit.
func (c *Comparer) compareDataFirst(ctx context.Context) error {
	m := c.mapping
	memory := m.Run.Limits.Memory
	current, err := c.target.Rows.Lookup(ctx, m, target.Selection{DataOnly: true})
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	byData := m.Comparison.WithLeadingCells(current.Info())
	suspects := bykey.NewJoin(c.planner, c.target.Rows, memory/3)
	defer suspects.Close()
	lacking := strings.Repeat(",", len(m.Columns)-len(current.Info().Columns))
	var whole []byte
	changes := byData.WithHints(local.Diff(current, m.Input.Table, byData, c.DiffOptions(memory/3*2)), m.Run.Notify)
	unchanged, err := EachChange(ctx, changes, func(found *change.Change) error {
		widened := *found
		if found.Op != table.Insert {
			whole = append(append(whole[:0], found.Before...), lacking...)
			widened.Before = whole
		}
		return suspects.AddFound(&widened)
	})
	if err != nil {
		return err
	}
	c.planner.CountUnchanged(unchanged)
	return c.Joined(ctx, suspects)
}
