package wait

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Doubling returns pauses that double from first to longest. Each is shortened at random by up to
// a quarter, so that runs which failed together do not all retry together.
func Doubling(first, longest time.Duration) *backoff.ExponentialBackOff {
	// The library's jitter goes both ways, so the intervals are centred below the bounds.
	return &backoff.ExponentialBackOff{
		InitialInterval:     first - first/8,
		MaxInterval:         longest - longest/8,
		Multiplier:          2,
		RandomizationFactor: 1.0 / 8,
	}
}

// Attempts says how often an operation is tried.
type Attempts struct {
	// Most counts the first attempt too.
	Most uint
	// Pause comes between two attempts.
	Pause time.Duration
}

// While repeats try for as long as it fails with an error that is transient. It returns the error
// of the last attempt, or ctx.Err() if ctx ended before an attempt succeeded or failed for good.
func (a Attempts) While(ctx context.Context, transient func(error) bool, try func() error) error {
	var last error
	operation := func() (struct{}, error) {
		last = try()
		if last != nil && transient(last) {
			return struct{}{}, last
		}
		return struct{}{}, nil
	}
	_, err := backoff.Retry(ctx, operation,
		backoff.WithBackOff(backoff.NewConstantBackOff(a.Pause)),
		backoff.WithMaxTries(a.Most),
		backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return last
}
