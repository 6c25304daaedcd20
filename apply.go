package rowdrift

import (
	"cmp"
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/apply"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
)

// ApplyOptions are the flags of "rowdrift apply".
type ApplyOptions struct {
	// Diff is used as in SyncOptions, but Where is refused.
	Diff   DiffOptions
	Target TargetOptions
	Feed   FeedOptions
	// Force applies a change also to a row that is in neither its old nor its new
	// state, and at a position or a time that the target has passed.
	Force bool
	// MaxDeletes and Whole are as in SyncOptions, but the only default limit is one that the target remembers.
	MaxDeletes string
	Whole      bool
	// OracleSubscription names the Oracle CDC subscription whose view holds the changes. Its
	// window is extended first, and purged once the target has committed.
	OracleSubscription string
}

// Apply carries a csv, jsonl or parquet change file into a target, as Sync does. It
// also takes a feed, for which the target is what the base is for [Rebuild]. Records
// that the target was given before are skipped.
func Apply(ctx context.Context, changes Source, target string, options ApplyOptions) (Result, error) {
	settings := options.Target.settings()
	settings.Force = options.Force
	settings.Rejects = options.Feed.Rejects
	settings.MaxDeletes = options.MaxDeletes
	settings.Whole = options.Whole
	reading, writing, err := options.Diff.prepare(changes, "changes", target, &settings)
	if err = cmp.Or(options.Diff.refuseWhere("apply"), err); err != nil {
		return Result{}, err
	}
	var result Result
	run := func() (err error) {
		if options.OracleSubscription != "" {
			result, err = options.applyWindow(ctx, reading, writing, settings)
		} else {
			result, err = options.apply(ctx, reading, writing, settings, func() error { return nil })
		}
		return err
	}
	if options.Feed.Rejects != nil {
		// Starting over would write the rejected records twice.
		err = run()
	} else {
		err = startingOver(reading, writing)(ctx, run)
	}
	return result, err
}

// apply calls whenLocked before it opens the changes.
func (o ApplyOptions) apply(ctx context.Context, reading, writing open.Request, settings layout.Options, whenLocked func() error) (Result, error) {
	locked, err := open.Target(ctx, writing, settings.DryRun)
	if err != nil {
		return Result{}, err
	}
	defer locked.Close()
	if err := whenLocked(); err != nil {
		return Result{}, err
	}
	decoding := o.Feed.decoding(reading, o.Diff, write.DataColumns(locked, settings))
	if stored := locked.Describe().State; stored != nil {
		decoding.LastTable = state.LastTable(stored.Windows)
	}
	events, rows, err := open.FeedOrChanges(ctx, reading, decoding)
	var result apply.Result
	switch {
	case err != nil:
	case events != nil:
		result, err = apply.Feed(ctx, events, locked, settings)
	case o.Feed.Rejects != nil:
		err = errors.Join(rows.Info().ErrorAt(0, errors.New("--rejects is for feeds, and this is none; leave it out")), rows.Close())
	default:
		result, err = apply.Apply(ctx, rows, locked, settings)
	}
	return resultOf(capture.Result{Result: result}), err
}
