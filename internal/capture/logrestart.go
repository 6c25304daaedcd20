package capture

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// restart gives up the log so far, and compares the table at a new mark.
func (l *logged) restart(ctx context.Context, p *pass, gap *engine.Gap) (Result, error) {
	if gap != nil {
		p.fallBack(gap.Reason)
	}
	if p.Options.DryRun {
		return l.compare(ctx, p, engine.Position{})
	}
	// The comparison may yet be refused, as for a forgotten --scd. A slot that is still good
	// stays as it is until the commit, so that a corrected run finds every version in it.
	keepsSlot := false
	if gap == nil && l.name != "" && l.name == l.from.Slot {
		found, err := l.gapAfter(ctx, l.from)
		if err != nil {
			return Result{}, err
		}
		keepsSlot = found == nil
	}
	mark, err := l.log.BeginSnapshot(ctx, l.name, keepsSlot)
	if err != nil {
		return Result{}, l.failed(err)
	}
	return l.compare(ctx, p, mark)
}

// gapAfter returns nil if the log can be read from a mark. It reads none of it.
func (l *logged) gapAfter(ctx context.Context, from engine.Position) (*engine.Gap, error) {
	_, err := l.log.End(ctx, from)
	if gap := gapIn(err); gap != nil || err == nil {
		return gap, nil
	}
	return nil, l.failed(err)
}
