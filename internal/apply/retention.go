package apply

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
)

// retentionGuard refuses a change table whose cleanup has removed changes that the target never had.
type retentionGuard struct {
	*run
	// table is nil for any other feed.
	table     *engine.Table
	inspector engine.RetentionInspector
	// newest is a position up to which the run reads every change.
	newest string
}

// guardRetention comes before the feed is read.
func (r *run) guardRetention(ctx context.Context, events feed.Feed) (*retentionGuard, error) {
	guard := &retentionGuard{run: r}
	t, inDatabase := events.Properties().ChangeTable.(*engine.Table)
	if !inDatabase {
		return guard, nil
	}
	inspector := t.Session.Abilities().RetentionInspector
	if inspector == nil {
		return guard, nil
	}
	retention, err := inspector.Retention(ctx, t)
	if err != nil {
		return nil, t.Info().ErrorAt(0, err)
	}
	return &retentionGuard{run: r, table: t, inspector: inspector, newest: retention.Newest}, nil
}

// check follows the reading, during which a cleanup may have run. overlaps says that the feed
// still had a record which was applied before. Each run records how far it has read, also one
// without changes, so that a table which was only quiet is not taken for one that has lost some.
func (g *retentionGuard) check(ctx context.Context, overlaps bool) error {
	if g.table == nil {
		return nil
	}
	retention, err := g.inspector.Retention(ctx, g.table)
	if err != nil {
		return g.table.Info().ErrorAt(0, err)
	}
	read := g.Settings.ReadThrough
	if windows := g.Settings.Windows; len(windows) > 0 {
		commit, _, _ := strings.Cut(windows[len(windows)-1].Last.Position, ":")
		read = max(read, commit)
	}
	g.Settings.ReadThrough = cmp.Or(g.newest, g.Settings.ReadThrough)
	switch {
	case read == "" || g.Force:
	case retention.Lost == "" && !overlaps:
		g.Notify(g.table.Info().Name + ": it no longer has the last change that was applied, and the server does not say how far its cleanup has gone; " +
			"if the last run was longer ago than its retention, sync the target from the table itself")
	case read < retention.Lost:
		return g.table.Info().ErrorAt(0, errors.New("its cleanup has gone past the last run, so changes may have been removed unread; "+
			"sync the target from the table itself, and then apply once with --force"))
	}
	return nil
}
