package wait

import (
	"context"
	"errors"
	"time"

	"github.com/rowdrift/rowdrift/table"
)

// OtherRun describes, for messages, the lock that keeps two runs from writing to one target at once.
const OtherRun = "another rowdrift run that has the target"

// Await calls take, which blocks until it has a lock or its context ends. It gives a hint
// if that takes a while, and a *TimeoutError if it takes too long.
func (l Limit) Await(ctx context.Context, what string, take func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, l.Lock())
	defer cancel()
	hint := time.AfterFunc(l.hintDelay(), func() { l.announce(what) })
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
	const (
		firstPause   = 25 * time.Millisecond
		longestPause = 2 * time.Second
	)
	pauses := Doubling(firstPause, longestPause)
	longPauses := Doubling(releasePause, longestPause)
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
		if waited >= l.hintDelay() && !announced && !busy.silent {
			l.atSourceOf(err).announce(busy.Lock)
			announced = true
		}
		if waited >= l.Lock() {
			return atTableOf(err, &TimeoutError{Lock: busy.Lock, After: l.Lock()})
		}
		if busy.holders != nil || busy.silent {
			pauses = longPauses
		}
		if err := Pause(ctx, min(pauses.NextBackOff(), l.Lock()-waited)); err != nil {
			return err
		}
	}
}

// atSourceOf returns a Limit whose hints name the source table, if err arose there.
func (l Limit) atSourceOf(err error) Limit {
	if placed, ok := errors.AsType[*table.ReadError](err); ok && placed.Side == "source" {
		l.Place = placed.Table + " (source)"
	}
	return l
}

// atTableOf wraps err with the name of the table that other names, if it names one.
func atTableOf(other, err error) error {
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

// IsTransient reports whether an error is the end of a wait, after which another try may succeed.
func IsTransient(err error) bool {
	_, timedOut := errors.AsType[*TimeoutError](err)
	return timedOut || busyIn(err) != nil
}
