package replicate

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

const firstRetry, lastRetry = 250 * time.Millisecond, 30 * time.Second

// NewBackoff returns the pauses after passes that fail one after another.
func NewBackoff() backoff.BackOff { return wait.Doubling(firstRetry, lastRetry) }

// Schedule paces the passes of a service.
type Schedule struct {
	every time.Duration
	// began is when the last pass did.
	began     time.Time
	backoff   backoff.BackOff
	succeeded bool
}

// NewSchedule starts with a pass that is due now.
func NewSchedule(every time.Duration) (*Schedule, error) {
	if every <= 0 {
		return nil, fmt.Errorf("--every %s is no interval; give a duration such as 10s", every)
	}
	return &Schedule{every: every, began: time.Now(), backoff: NewBackoff()}, nil
}

// Wait follows a pass, and reports whether another is to be made. None is once ctx is done,
// or if no pass has worked yet and the fault is in the job rather than in a connection or a lock.
func (s *Schedule) Wait(ctx context.Context, backlog bool, failure error) bool {
	pause, goesOn := s.pause(backlog, failure)
	if !goesOn {
		return false
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	s.began = time.Now()
	return ctx.Err() == nil
}

func (s *Schedule) pause(backlog bool, failure error) (pause time.Duration, goesOn bool) {
	if failure != nil {
		return s.backoff.NextBackOff(), s.succeeded || engine.IsTransient(failure)
	}
	s.backoff.Reset()
	s.succeeded = true
	if backlog {
		return 0, true
	}
	return s.every - time.Since(s.began), true
}
