// Package wait bounds each wait for a server or a lock. It is what --timeout sets.
//
// A slow statement is not an error, so there is no plain deadline. A [Line] watches a connection's sockets, and when
// no byte has moved for a while, it asks the server over a second connection what the session is doing. It waits for
// as long as the session works, and gives up with a [TimeoutError] if the session stays blocked or cannot be found.
//
// A sync locks its target before it reads its source, so a stalled source would also stall every program that waits
// for the target. In that case the run gives way: the wait ends early with a [BusyError], the run releases its
// locks, and [Limit.StartOver] tries the whole pass again. [Target] is the state that a run's connections share for
// this.
package wait

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	defaultConnecting = 15 * time.Second
	defaultSilence    = time.Minute
	// defaultLock is long, since a run that waits for its first lock blocks nobody else.
	defaultLock = 10 * time.Minute
	hintAfter   = 3 * time.Second
)

// Limit says how long to wait, and whom to tell. The zero value has the defaults and gives no hints.
type Limit struct {
	// Timeout, if set, replaces each of the defaults.
	Timeout time.Duration
	Notify  func(hint string)
	// Place names the table or the database in a hint.
	Place string
	// Target is shared by the connections of a run that writes.
	Target *Target
}

// Connecting is how long a server has to take a connection.
func (l Limit) Connecting() time.Duration { return cmp.Or(l.Timeout, defaultConnecting) }

// Silence is how long a server may neither answer nor be seen at work.
func (l Limit) Silence() time.Duration { return cmp.Or(l.Timeout, defaultSilence) }

// Lock is how long another may hold a lock that is needed.
func (l Limit) Lock() time.Duration { return cmp.Or(l.Timeout, defaultLock) }

// hintDelay is how long a lock is waited for before the user is told.
func (l Limit) hintDelay() time.Duration { return min(hintAfter, l.Lock()/2) }

func (l Limit) hint(text string) {
	if l.Notify != nil {
		l.Notify(l.Place + ": " + text)
	}
}

func (l Limit) announce(what string) {
	l.hint(fmt.Sprintf("waiting for %s; --timeout allows %s", what, l.Lock()))
}

// TimeoutError ends a wait that took too long. A later attempt may succeed.
type TimeoutError struct {
	// Lock says what was waited for. It is empty if the server was silent.
	Lock  string
	After time.Duration
}

func (e *TimeoutError) Error() string {
	if e.Lock == "" {
		return fmt.Sprintf("the server was silent for %s, and was not seen at work on the statement; check the server and the network, or raise --timeout", e.After)
	}
	return fmt.Sprintf("waited %s for %s; run again when that has ended, or raise --timeout", e.After, e.Lock)
}

// BusyError ends a wait early, because other programs would have queued behind the run's own locks meanwhile. The
// caller releases those, and may then start over with Retry.
type BusyError struct {
	// Lock says what is in the way, and reads well after "waiting for".
	Lock string

	// holders is set if the run gave way to a lock without knowing whether anyone waits for it.
	holders []string
	// silent is set if what is in the way is a source that does not answer.
	silent bool
	// connected, if set, delivers the result of an attempt to connect to that source which is still running.
	connected <-chan error
}

func busyIn(err error) *BusyError {
	busy, _ := errors.AsType[*BusyError](err)
	return busy
}

// GaveWayToSilence reports whether an error is a *BusyError for a source that does not answer.
func GaveWayToSilence(err error) bool {
	busy := busyIn(err)
	return busy != nil && busy.silent
}

func (e *BusyError) Error() string {
	return "waiting for " + e.Lock + " would hold up other programs; run again when that has ended"
}
