package job

import (
	"context"

	"github.com/cenkalti/backoff/v5"

	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/replicate"
)

// NewBackoff returns the pauses after passes that fail one after another.
func NewBackoff() backoff.BackOff { return replicate.NewBackoff() }

// newSchedule returns a function that waits after a pass, and reports whether another is to be made.
func newSchedule(spec Spec) (func(ctx context.Context, failure error) bool, error) {
	schedule, err := replicate.NewSchedule(spec.Every)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, failure error) bool { return schedule.Wait(ctx, false, failure) }, nil
}

// follow is the loop of [Follow].
func follow(ctx context.Context, spec Spec, yield func(Result, error) bool) {
	failed := Result{Target: open.NameOf(spec.To.Address)}
	schedule, err := replicate.NewSchedule(spec.Every)
	if err != nil {
		yield(failed, err)
		return
	}
	job, err := syncJob(spec)
	if err != nil {
		yield(failed, err)
		return
	}
	loop := replicate.New(job)
	defer loop.Close()
	for {
		outcome, err := loop.Pass(ctx)
		result := resultOf(outcome, 0)
		if err != nil {
			result = failed
		}
		if err != nil && ctx.Err() != nil {
			return
		}
		if !yield(result, err) || !schedule.Wait(ctx, outcome.More, err) {
			return
		}
	}
}
