package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/cluster"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
)

// pass is a job while its target is locked.
type pass struct {
	Job
	target write.Target
	// stored is what the last pass committed. It is empty after --reset.
	stored state.Capture
	// identity, if set, tells the source table from any other, by whatever address it is reached.
	identity string
	// slots is nil unless the pass is by log, into a database.
	slots *slotRecord
	// relocked is set if the pass has started over after errRelock.
	relocked bool
}

// begin reads what a locked target has on record. It keeps another method from orphaning what --by log made on the source.
func (p *pass) begin(ctx context.Context, target write.Target) (err error) {
	p.target = target
	if p.stored, err = write.Followed(ctx, target); err != nil {
		return err
	}
	slots, err := slotsOf(ctx, target, p.stored)
	if err != nil {
		return err
	}
	info := &target.Describe().Info
	switch {
	case p.By == byLog:
		p.slots = slots
	case p.Options.DryRun && !p.Options.Reset:
	case p.stored.By == byLog:
		return info.ErrorAt(0, fmt.Errorf("it follows %s --by log; pass that, or stop following with rowdrift detach", p.stored.Source))
	case slots != nil && len(slots.all) > 0:
		return info.ErrorAt(0, fmt.Errorf("an unfinished first copy by log has left replication slot %s; pass --by log, or drop the slot with rowdrift detach", slots.all[0].Name))
	}
	if p.Options.Reset {
		p.stored = state.Capture{}
	}
	return nil
}

// openTable opens the source for a method that needs a database on both sides. The table must be closed.
func (p *pass) openTable(ctx context.Context) (*engine.Table, error) {
	if err := cluster.RefuseRows(p.target); err != nil {
		return nil, err
	}
	from, err := p.OpenSource(ctx)
	if err != nil {
		return nil, err
	}
	t, inDatabase := from.(*engine.Table)
	switch {
	case !inDatabase:
		err = from.Info().ErrorAt(0, fmt.Errorf("--by %s needs a source in a database; for a file, use --by diff", p.By))
	case write.IsFile(p.target):
		err = fmt.Errorf("--by %s keeps its position in the target, which a file cannot; name a table, or use --by diff", p.By)
	default:
		return t, nil
	}
	return nil, errors.Join(err, from.Close())
}

// resume returns the stored position if it holds for the source as it is now, and
// else nothing, with a note that says why. It fills in Options.Capture, except
// for its Position. identity is whatever else the position depends on.
func (p *pass) resume(t *engine.Table, identity ...string) string {
	now := state.Capture{By: p.By, Source: t.Info().Name, Shape: shapeOf(cmp.Or(p.identity, t.Info().Name), identity, t, &p.Options)}
	p.Options.Capture = now
	switch {
	case p.stored.By == "":
	case p.stored.By != now.By:
		p.fallBack("the last run was --by " + p.stored.By)
	case p.stored.Shape == "":
		p.fallBack("the target was dropped, emptied or partly altered since the last run")
	case p.stored.Shape != now.Shape && p.stored.Source != now.Source:
		p.fallBack("the last run followed " + p.stored.Source)
	case p.stored.Shape != now.Shape:
		p.fallBack("the source, its columns or the options have changed since the last run")
	default:
		return p.stored.Position
	}
	return ""
}

// fallBack says why a pass reads every row.
func (p *pass) fallBack(reason string) {
	p.Options.Notify(reason + ", so the whole table is compared")
}
