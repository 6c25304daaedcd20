package rowdrift

import (
	"context"
	"iter"
	"time"

	"github.com/rowdrift/rowdrift/internal/job"
)

// Follow runs [Sync] at an interval, and yields the outcome of each pass, until ctx
// is done or the loop is left. Reset and Reconcile hold for the first pass only.
//
// A pass that fails has written nothing, and is tried again after a pause that grows.
// But until one has succeeded, any error other than a server's outage or a timeout is the last thing yielded.
func Follow(ctx context.Context, from Source, target string, every time.Duration, options SyncOptions) iter.Seq2[Result, error] {
	spec := options.spec(from, target)
	spec.Every = every
	return func(yield func(Result, error) bool) {
		for result, err := range job.Follow(ctx, spec) {
			if !yield(Result(result), err) {
				return
			}
		}
	}
}
