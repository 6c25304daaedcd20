package wait

import (
	"context"
	"errors"
	"time"

	"github.com/rowdrift/rowdrift/table"
)

// OtherRun is what a run waits for until it is its turn at a target.
const OtherRun = "another rowdrift run that has the target"

// Await calls take, which blocks until it has a lock or its context ends. It gives a hint
// if that takes a while, and a *TimeoutError if it takes too long.
func (l Limit) Await(ctx context.Context, what string, take func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, l.Lock())
	defer cancel()
	hint := time.AfterFunc(l.quietFor(), func() { l.announce(what) })
	defer hint.Stop()

	err := take(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return &TimeoutError{Lock: what, After: l.Lock()}
	}
	return err
}

// Retry calls try again, after a pause that grows, for as long as it fails with a *BusyError.
// Hints and the bound are those of Await, counted from the first failure.
func (l Limit) Retry(ctx context.Context, try func() error) error {
	const firstPause, longestPause = 25 * time.Millisecond, 2 * time.Second
	pauses := Doubling(firstPause, longestPause)
	longPauses := Doubling(othersTurn, longestPause)
	var since time.Time
	announced := false
	for {
		err := try()
		busy := busyIn(err)
		if busy == nil {
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		waited := time.Since(since)
		if waited >= l.quietFor() && !announced && !busy.silent {
			l.atSourceOf(err).announce(busy.Lock)
			announced = true
		}
		if waited >= l.Lock() {
			return inPlaceOf(err, &TimeoutError{Lock: busy.Lock, After: l.Lock()})
		}
		if busy.holders != nil || busy.silent {
			pauses = longPauses
		}
		if err := Pause(ctx, min(pauses.NextBackOff(), l.Lock()-waited)); err != nil {
			return err
		}
	}
}

// atSourceOf has hints name the source, if an error arose there.
func (l Limit) atSourceOf(err error) Limit {
	if placed, ok := errors.AsType[*table.ReadError](err); ok && placed.Side == "source" {
		l.Place = placed.Table + " (source)"
	}
	return l
}

// inPlaceOf puts an error at the table that another names, if it names one.
func inPlaceOf(other, err error) error {
	if placed, ok := errors.AsType[*table.ReadError](other); ok {
		return &table.ReadError{Table: placed.Table, Side: placed.Side, Err: err}
	}
	return err
}

// Pause waits, unless ctx ends first.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// MayPass reports whether an error is the end of a wait, after which another try may succeed.
func MayPass(err error) bool {
	_, timedOut := errors.AsType[*TimeoutError](err)
	return timedOut || busyIn(err) != nil
}
