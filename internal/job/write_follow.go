package job

import (
	"context"

	"github.com/cenkalti/backoff/v5"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/open"
)

// NewBackoff returns the pauses after passes that fail one after another.
func NewBackoff() backoff.BackOff { return capture.NewBackoff() }

// newSchedule returns a function that waits after a pass, and reports whether another is to be made.
func newSchedule(spec Spec) (func(ctx context.Context, failure error) bool, error) {
	schedule, err := capture.NewSchedule(spec.Every)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, failure error) bool { return schedule.Wait(ctx, false, failure) }, nil
}

// follow is the loop of [Follow].
func follow(ctx context.Context, spec Spec, yield func(Result, error) bool) {
	failed := Result{Target: open.NameOf(spec.To.Address)}
	follower, schedule, err := newFollower(spec)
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
		if err != nil && ctx.Err() != nil || !yield(result, err) || !schedule.Wait(ctx, passed.Backlog && !spec.DryRun, err) {
			return
		}
	}
}

func newFollower(spec Spec) (*capture.Follower, *capture.Schedule, error) {
	schedule, err := capture.NewSchedule(spec.Every)
	if err != nil {
		return nil, nil, err
	}
	job, err := captureJob(spec)
	if err != nil {
		return nil, nil, err
	}
	follower, err := capture.New(job)
	return follower, schedule, err
}
