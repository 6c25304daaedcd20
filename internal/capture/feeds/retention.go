package feeds

import (
	"context"
	"errors"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/mapping"
)

// retention refuses a change table whose cleanup has removed changes that the target never had.
type retention struct {
	table     *engine.Table
	inspector engine.RetentionInspector
	// newest is a position up to which the run reads every change. Each run stores it, also one
	// without changes, so that a table which was only quiet is not taken for one that has lost some.
	newest string
}

// watchRetention comes before the feed is read. It returns nil for a feed that no server cleans up.
func watchRetention(ctx context.Context, events feed.Feed) (*retention, error) {
	t, inDatabase := events.Properties().ChangeTable.(*engine.Table)
	if !inDatabase {
		return nil, nil
	}
	inspector := t.Session.Abilities().RetentionInspector
	if inspector == nil {
		return nil, nil
	}
	before, err := inspector.Retention(ctx, t)
	if err != nil {
		return nil, t.Info().ErrorAt(0, err)
	}
	return &retention{table: t, inspector: inspector, newest: before.Newest}, nil
}

// check follows the reading, during which a cleanup may have run. overlaps says that the feed still had a record which was applied before.
func (r *retention) check(ctx context.Context, m *mapping.Mapping, overlaps bool) error {
	info := r.table.Info()
	now, err := r.inspector.Retention(ctx, r.table)
	if err != nil {
		return info.ErrorAt(0, err)
	}
	read := m.Checkpoint.ReadThrough
	if windows := m.Checkpoint.Windows; len(windows) > 0 {
		commit, _, _ := strings.Cut(windows[len(windows)-1].Last.Position, ":")
		read = max(read, commit)
	}
	switch {
	case read == "" || m.Run.Force:
	case now.Lost == "" && !overlaps:
		m.Run.Notify(info.Name + ": it no longer has the last change that was applied, and the server does not say how far its cleanup has gone; " +
			"if the last run was longer ago than its retention, sync the target from the table itself")
	case read < now.Lost:
		return info.ErrorAt(0, errors.New("its cleanup has gone past the last run, so changes may have been removed unread; "+
			"sync the target from the table itself, and then apply once with --force"))
	}
	return nil
}
