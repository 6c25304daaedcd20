package capture

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply"
	"github.com/rowdrift/rowdrift/internal/engine"
)

const byRowVersion = "rowversion"

// watermark is a method that selects the rows written since a position.
type watermark struct {
	// strategy and isComplete are those of apply.Recent.
	strategy   string
	isComplete bool
	window     func(ctx context.Context, t *engine.Table, previous string) (window, error)
}

// window is the rows that a pass reads.
type window struct {
	engine.Window
	// advance, if set, gives a later position than Next. It takes a condition for the window's rows, or
	// none. It also gives a reason if the previous position turns out not to hold.
	advance func(ctx context.Context, within string) (next, reason string, err error)
}

var rowVersion = watermark{strategy: byRowVersion, isComplete: true, window: versionWindow}

func versionWindow(ctx context.Context, t *engine.Table, previous string) (window, error) {
	versioner := t.Session.Abilities().RowVersioner
	if versioner == nil {
		return window{}, fmt.Errorf("%s has no row versions; use --by column:NAME or --by diff", t.Session.Dialect().Traits().Name)
	}
	changed, err := versioner.ChangedSince(ctx, t, previous)
	return window{Window: changed}, err
}

func (watermark) close() {}

func (w watermark) run(ctx context.Context, p *pass) (Result, error) {
	t, err := p.openTable(ctx)
	if err != nil {
		return Result{}, err
	}
	window, err := w.open(ctx, p, t)
	if err != nil {
		return Result{}, errors.Join(t.Info().ErrorAt(0, err), t.Close())
	}
	p.Options.Capture.Position = window.Next
	recent := apply.Recent{Condition: window.Condition, IsComplete: w.isComplete, Strategy: w.strategy}
	if window.advance != nil {
		recent.Advance = func(ctx context.Context, within string) (string, bool, error) {
			next, reason, err := window.advance(ctx, within)
			if reason != "" {
				p.fallBack(reason)
			}
			return next, reason != "", err
		}
	}
	result, err := apply.SyncRecent(ctx, t, recent, p.target, p.Options)
	return Result{Result: result}, err
}

func (w watermark) open(ctx context.Context, p *pass, t *engine.Table) (window window, err error) {
	if identifier := t.Session.Abilities().TableFingerprinter; identifier != nil && t.Name.Name != "" {
		if p.identity, err = identifier.TableFingerprint(ctx, t); err != nil {
			return window, err
		}
	}
	if window, err = w.window(ctx, t, p.resume(t)); err != nil {
		return window, err
	}
	if window.Reason != "" {
		p.fallBack(window.Reason)
	}
	if window.Note != "" && p.stored.By != p.By {
		p.Options.Notify(window.Note)
	}
	return window, nil
}
