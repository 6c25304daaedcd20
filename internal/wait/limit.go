// Package wait bounds each wait for a server or a lock. It is what --timeout sets.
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
	// defaultLock is long, since a run that waits for its turn is in nobody's way.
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

// quietFor is how long a lock is waited for without a hint.
func (l Limit) quietFor() time.Duration { return min(hintAfter, l.Lock()/2) }

func (l Limit) hint(text string) {
	if l.Notify != nil {
		l.Notify(l.Place + ": " + text)
	}
}

func (l Limit) announce(what string) {
	l.hint(fmt.Sprintf("waiting for %s; --timeout allows %s", what, l.Lock()))
}

// TimeoutError is the end of a wait that took too long. Its cause may pass by itself.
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

// BusyError is a lock that was not waited for, because others would have queued behind
// the run meanwhile. The caller gives up its own locks, and may then start over with Retry.
type BusyError struct {
	// Lock says what is in the way, and reads well after "waiting for".
	Lock string

	// holders is set if the run gave way to a lock without knowing whether anyone waits for it.
	holders []string
	// silent is set if what is in the way is a source that does not answer.
	silent bool
	// connected, if set, gives the outcome of the connection to it that is still under way.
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
