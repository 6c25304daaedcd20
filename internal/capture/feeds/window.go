package feeds

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/target"
)

// window is that of an Oracle CDC subscription. It moves only under the
// target's lock, so that one run cannot purge what another has just added to it.
type window struct {
	name         string
	subscription engine.Subscription
	notify       func(string)
	isApplied    bool
}

func extendWindow(ctx context.Context, name string, t capture.Table) (*window, error) {
	subscription, err := open.OracleSubscription(ctx, t.From, name)
	if err != nil {
		return nil, err
	}
	w := &window{name: name, subscription: subscription, notify: t.Options.Run.Notify}
	if t.Options.Run.DryRun {
		w.notify("a dry run reads the subscription's window as it is, without extending it")
		return w, nil
	}
	if err := subscription.Extend(ctx); err != nil {
		subscription.Close()
		return nil, fmt.Errorf("extending the window of %s: %w", name, err)
	}
	return w, nil
}

// purge locks the target again, since the commit may have ended the lock.
func (w *window) purge(ctx context.Context, lock target.Locker) error {
	locked, err := lock(ctx)
	purged := false
	if err == nil {
		defer locked.Close()
		purged, err = w.subscription.Purge(ctx)
	}
	if err != nil {
		return fmt.Errorf("the changes are applied, and the next run will skip them, but the window of %s was not purged: %w", w.name, err)
	}
	if !purged {
		w.notify("the window of " + w.name + " was extended meanwhile, so the next run purges it")
	}
	return nil
}
