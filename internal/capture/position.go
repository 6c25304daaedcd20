package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
)

// checkReset fails if a target that follows a log is reset with options that contradict it. A slot that
// is dropped cannot be had back, so such a run must neither get that far nor be told to detach.
func (t Table) checkReset() error {
	if !t.Options.Table.Reset || t.Target.Stored().Capture.By != state.ByLog {
		return nil
	}
	if _, err := t.Options.Table.Resolve(t.Target.Target); err != nil {
		return t.Target.Info.ErrorAt(0, err)
	}
	return nil
}

// PositionWithoutLog returns the stored position for a sync that is not by log, or none after --reset.
// It refuses a target that follows a log, since the sync would lose the only record of its replication slot.
func (t Table) PositionWithoutLog(ctx context.Context) (state.Capture, error) {
	if err := t.checkReset(); err != nil {
		return state.Capture{}, err
	}
	stored, err := t.Target.Position(ctx)
	if err != nil {
		return stored, err
	}
	info := &t.Target.Info
	var slots []state.Slot
	if t.Target.Ledger != nil {
		if slots, err = t.Target.Ledger.Slots(ctx); err != nil {
			return stored, info.ErrorAt(0, err)
		}
	}
	switch {
	case t.Options.Run.DryRun && !t.Options.Table.Reset:
	case stored.By == state.ByLog:
		return stored, info.ErrorAt(0, fmt.Errorf("it follows %s --by log; pass that, or stop following with rowdrift detach", stored.Source))
	case len(slots) > 0:
		return stored, info.ErrorAt(0, fmt.Errorf("an unfinished first copy by log has left replication slot %s; pass --by log, or drop the slot with rowdrift detach", slots[0].Name))
	case t.Options.Table.Reset:
		return state.Capture{}, nil
	}
	return stored, nil
}

// OpenInDatabase opens the source for a --by that keeps a position, and so needs a database on both sides. The table must be closed.
func (t Table) OpenInDatabase(ctx context.Context, by string) (*engine.Table, error) {
	if err := t.Target.CheckTakesRows(); err != nil {
		return nil, err
	}
	from, err := open.Source(ctx, t.From)
	if err != nil {
		return nil, err
	}
	opened, inDatabase := from.(*engine.Table)
	switch {
	case !inDatabase:
		err = from.Info().ErrorAt(0, fmt.Errorf("--by %s needs a source in a database; for a file, use --by diff", by))
	case t.Target.IsFile:
		err = fmt.Errorf("--by %s keeps its position in the target, which a file cannot; name a table, or use --by diff", by)
	default:
		return opened, nil
	}
	return nil, errors.Join(err, from.Close())
}

// Resume returns what the target is to store of the source as it is now. That has the stored
// Position if it still holds. Otherwise it has none, and the user is told why.
// fingerprint, if set, tells the source table from any other, by whatever address it is reached.
func (t Table) Resume(from *engine.Table, by, fingerprint string, stored state.Capture) state.Capture {
	name := from.Info().Name
	now := state.Capture{By: by, Source: name, Shape: shapeOf(cmp.Or(fingerprint, name), nil, from, &t.Options)}
	if stored.By == now.By && stored.Shape == now.Shape {
		now.Position = stored.Position
	} else if stored.By != "" {
		t.FallBack(WhyVoid(stored, now.By, now.Source))
	}
	return now
}

// WhyVoid says why a stored position does not hold for a run, given its --by and the name of its source.
func WhyVoid(stored state.Capture, by, source string) string {
	switch {
	case stored.By != by:
		return "the last run was --by " + stored.By
	case stored.Shape == "":
		return cmp.Or(stored.Reason, "the target was dropped, emptied or partly altered since the last run")
	case stored.Source != source:
		return "the last run followed " + stored.Source
	}
	return "the source, its columns or the options have changed since the last run"
}

// FallBack tells the user why a pass reads every row.
func (t Table) FallBack(reason string) {
	t.Options.Run.Notify(reason + ", so the whole table is compared")
}
