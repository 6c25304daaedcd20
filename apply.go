package rowdrift

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/job"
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
	result, err := job.Apply(ctx, options.spec(changes, target))
	return Result(result), err
}

func (o ApplyOptions) spec(changes Source, target string) job.Spec {
	spec := o.Diff.spec(job.CommandApply, changes, Address(target))
	o.Target.fill(&spec)
	spec.Feed = o.Feed.spec()
	spec.Force = o.Force
	spec.MaxDeletes = o.MaxDeletes
	spec.Whole = o.Whole
	spec.OracleSubscription = o.OracleSubscription
	return spec
}
