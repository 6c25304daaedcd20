package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/open"
)

// Follow runs [Sync] at an interval, and yields the outcome of each pass, until ctx
// is done or the loop is left. Reset and Reconcile hold for the first pass only.
//
// A pass that fails has written nothing, and is tried again after a pause that grows.
// But until one has succeeded, any error other than a server's outage or a timeout is the last thing yielded.
func Follow(ctx context.Context, from Source, target string, every time.Duration, options SyncOptions) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		failed := Result{Target: open.NameOf(target)}
		follower, schedule, err := options.follower(from, target, every)
		if err != nil {
			yield(failed, err)
			return
		}
		defer follower.Close()
		for {
			passed, err := follower.Pass(ctx)
			result := resultOf(passed)
			if err != nil {
				result = failed
			}
			if err != nil && ctx.Err() != nil || !yield(result, err) || !schedule.Wait(ctx, passed.Backlog && !options.Target.DryRun, err) {
				return
			}
		}
	}
}

func (o SyncOptions) follower(from Source, target string, every time.Duration) (*capture.Follower, *capture.Schedule, error) {
	schedule, err := capture.NewSchedule(every)
	err = cmp.Or(err, capture.CheckRepeatable(o.Target.AsOf))
	switch {
	case err != nil:
		return nil, nil, err
	case from.reader != nil || (open.Request{Address: from.address, Memory: from.memory}).ReadsStdin():
		return nil, nil, errors.New("--every reads the source again and again, which a stream does not allow; name a file or a table")
	}
	job, err := o.job(from, target)
	if err != nil {
		return nil, nil, err
	}
	follower, err := capture.New(job)
	return follower, schedule, err
}
