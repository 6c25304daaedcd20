package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
)

// guardServers refuses a run that the servers' own settings would make harmful.
func guardServers(ctx context.Context, from source.Table, target write.Target, l *layout.Layout) error {
	if err := guardReplication(ctx, target, l); err != nil {
		return l.Info.ErrorAt(0, err)
	}
	if err := guardVisibility(ctx, from, l); err != nil {
		return from.Info().ErrorAt(0, err)
	}
	return nil
}

// guardReplication refuses to write beside the server's own replication. A row that is still on
// its way would be written twice, and the replication would stop at the duplicate key.
func guardReplication(ctx context.Context, target write.Target, l *layout.Layout) error {
	isOverridden := l.Force || l.WritesReplica
	if l.DryRun || isOverridden && l.Found.Exists {
		return nil
	}
	replication, err := write.RunningReplication(ctx, target)
	if err != nil || replication == "" {
		return err
	}
	location, err := engine.Locate(ctx, l.Found.Session, l.Found.Name)
	if err != nil {
		return err
	}
	// A table that is created on the replica is not the primary's.
	if !l.Found.Exists {
		l.Settings.CreatedOn = location.Server
		return nil
	}
	if l.Settings.CreatedOn != "" && l.Settings.CreatedOn == location.Server {
		return nil
	}
	return fmt.Errorf("it is fed by %s, which is running, and would break on a change that this run had already made; "+
		"stop the writes to this table on the primary, let the replica catch up, and pass --force", replication)
}

// guardVisibility records which of the source's rows the user may see, and refuses a sync if that
// has changed: rows that are now hidden would count as deleted, and rows that were hidden would be copied.
func guardVisibility(ctx context.Context, from source.Table, l *layout.Layout) error {
	t, inDatabase := from.(*engine.Table)
	// Change files and logs state their deletes.
	if !inDatabase || !l.IsComparison() {
		return nil
	}
	inspector := t.Session.Abilities().RowSecurityInspector
	if inspector == nil {
		return nil
	}
	now, err := inspector.Visibility(ctx, t)
	if err != nil || now == "" {
		return err
	}
	l.Settings.Visibility = now
	before := l.Found.Stored().Visibility
	if now == before || before == "" && now == engine.AllRows {
		return nil
	}
	if before != "" && !l.Force {
		return visibilityChanged(before, now)
	}
	// Rows may have come into view without being written, so no position of --by holds.
	l.Reconcile = true
	return nil
}

func visibilityChanged(before, now string) error {
	const override = "or pass --force to make the target hold the rows that this user sees now"
	switch engine.AllRows {
	case before:
		return errors.New("row security applies to this user, as it did not in the last run, so hidden rows would count as deleted; " +
			"connect as a user who sees every row, " + override)
	case now:
		return errors.New("row security no longer applies to this user, as it did in the last run, so rows that it hid would be copied; " +
			"check the user and the policies, " + override)
	}
	return errors.New("its row security has changed since the last run (a policy, the user, or a setting that a policy reads), " +
		"so hidden rows would count as deleted; check those, " + override)
}

// guardHiddenRows refuses to delete rows that row security may only be hiding, from a target that
// has no record of what its source showed before. A file never has one.
func (r *run) guardHiddenRows(deleted int64) error {
	isFiltered := r.Settings.Visibility != "" && r.Settings.Visibility != engine.AllRows
	if deleted == 0 || !isFiltered || r.Found.Stored().Visibility != "" || r.Force {
		return nil
	}
	problem := fmt.Sprintf("row security applies to this user, so %s that only the target has may be hidden rather than deleted", display.Counted(deleted, "row"))
	override := "pass --force once to accept these policies"
	if r.Found.IsFile {
		override = "pass --force, since a file keeps no record of the policies"
	}
	return r.source.Info().ErrorAt(0, errors.New(problem+"; connect as a user who sees every row, or "+override))
}
