package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
)

// applyOnce carries a change file or a feed into the target.
func applyOnce(ctx context.Context, spec Spec) (Result, error) {
	settings, reading, writing, err := prepare(spec, "changes")
	if err != nil {
		return Result{}, err
	}
	var result Result
	run := func() (err error) {
		if spec.OracleSubscription != "" {
			result, err = applyWindow(ctx, spec, reading, writing, settings)
		} else {
			result, err = applyLocked(ctx, spec, reading, writing, settings, func() error { return nil })
		}
		return err
	}
	if spec.Feed.Rejects != nil {
		// Starting over would write the rejected records twice.
		err = run()
	} else {
		err = startingOver(reading, writing)(ctx, run)
	}
	return result, err
}

// applyLocked calls whenLocked before it opens the changes.
func applyLocked(ctx context.Context, spec Spec, reading, writing open.Request, settings layout.Options, whenLocked func() error) (Result, error) {
	locked, err := open.Target(ctx, writing, settings.DryRun)
	if err != nil {
		return Result{}, err
	}
	defer locked.Close()
	if err := whenLocked(); err != nil {
		return Result{}, err
	}
	decoding := spec.feedOptions(reading, write.DataColumns(locked, settings))
	if stored := locked.Describe().State; stored != nil {
		decoding.LastTable = state.LastTable(stored.Windows)
	}
	events, rows, err := open.FeedOrChanges(ctx, reading, decoding)
	var result apply.Result
	switch {
	case err != nil:
	case events != nil:
		result, err = apply.Feed(ctx, events, locked, settings)
	case spec.Feed.Rejects != nil:
		err = errors.Join(rows.Info().ErrorAt(0, errors.New("--rejects is for feeds, and this is none; leave it out")), rows.Close())
	default:
		result, err = apply.Apply(ctx, rows, locked, settings)
	}
	return resultOf(capture.Result{Result: result}), err
}

// applyWindow moves a subscription's window only under the target's lock, so that
// one run cannot purge what another has just added to it.
func applyWindow(ctx context.Context, spec Spec, reading, writing open.Request, settings layout.Options) (Result, error) {
	window, err := open.OracleSubscription(ctx, reading, spec.OracleSubscription)
	if err != nil {
		return Result{}, err
	}
	defer window.Close()
	result, err := applyLocked(ctx, spec, reading, writing, settings, func() error {
		if settings.DryRun {
			settings.Notify("a dry run reads the subscription's window as it is, without extending it")
		} else if err := window.Extend(ctx); err != nil {
			return fmt.Errorf("extending the window of %s: %w", spec.OracleSubscription, err)
		}
		return nil
	})
	if err != nil || settings.DryRun {
		return result, err
	}
	// The commit may have ended the lock.
	locked, err := open.Target(ctx, writing, false)
	purged := false
	if err == nil {
		defer locked.Close()
		purged, err = window.Purge(ctx)
	}
	if err != nil {
		return result, fmt.Errorf("the changes are applied, and the next run will skip them, but the window of %s was not purged: %w", spec.OracleSubscription, err)
	}
	if !purged {
		settings.Notify("the window of " + spec.OracleSubscription + " was extended meanwhile, so the next run purges it")
	}
	return result, nil
}
