package wait_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowdrift/rowdrift/internal/wait"
)

// The tests in this file run on the clock of synctest, so their hours pass at once.

// session is a server's end of a line, whose activity never changes.
type session struct {
	activity wait.Activity
	ended    atomic.Bool
}

func (s *session) Server() string                         { return "test" }
func (s *session) Activity(context.Context) wait.Activity { return s.activity }

func (s *session) End(context.Context) bool {
	s.ended.Store(true)
	return true
}

// query waits on a new line for an answer that takes an hour. It returns why the line was cut, if it was.
func query(t *testing.T, limit wait.Limit, remote *session) error {
	t.Helper()
	client, server := net.Pipe()
	answer := time.AfterFunc(time.Hour, func() { _, _ = server.Write([]byte{1}) })
	defer answer.Stop()
	line := wait.NewLine(limit)
	defer line.Close(func() {})
	line.Hold(client)
	line.Identify(t.Context(), remote)
	_, err := line.Watch(client, client).Read(make([]byte, 1))
	if (err == nil) != (line.Err() == nil) {
		t.Errorf("the read gave %v, and the line %v", err, line.Err())
	}
	return line.Err()
}

func TestStatementThatMayBeRunningIsNeverCut(t *testing.T) {
	for _, state := range []wait.State{wait.Working, wait.Unknown} {
		synctest.Test(t, func(t *testing.T) {
			remote := &session{activity: wait.Activity{State: state}}
			if err := query(t, wait.Limit{Timeout: time.Minute}, remote); err != nil || remote.ended.Load() {
				t.Errorf("in state %d: got %v; ended: %t", state, err, remote.ended.Load())
			}
		})
	}
}

func TestAbsentOrBlockedSessionTimesOutAndIsEnded(t *testing.T) {
	for _, activity := range []wait.Activity{{State: wait.Absent}, {State: wait.Blocked, Detail: "a lock on t"}} {
		synctest.Test(t, func(t *testing.T) {
			var hints atomic.Int32
			remote := &session{activity: activity}
			err := query(t, wait.Limit{Timeout: time.Minute, Notify: func(string) { hints.Add(1) }}, remote)
			timeout, ok := errors.AsType[*wait.TimeoutError](err)
			if !ok || timeout.Lock != activity.Detail || hints.Load() != 1 || !remote.ended.Load() {
				t.Errorf("%+v: got %v after %d hints; ended: %t", activity, err, hints.Load(), remote.ended.Load())
			}
		})
	}
}

func TestBlockedSourceGivesWayOnlyIfSomeoneWaitsForTheTarget(t *testing.T) {
	for _, someoneWaits := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			limit := wait.Limit{Timeout: 2 * time.Hour, Target: &wait.Target{}}
			guard := wait.NewLine(limit)
			defer guard.Close(func() {})
			guard.Identify(t.Context(), &session{activity: wait.Activity{HoldsUp: someoneWaits}})
			guard.GuardsTarget()
			err := query(t, limit, &session{activity: wait.Activity{State: wait.Blocked, Detail: "a lock on s"}})
			if _, gaveWay := errors.AsType[*wait.BusyError](err); gaveWay != someoneWaits || !gaveWay && err != nil {
				t.Errorf("someone waits: %t; got %v", someoneWaits, err)
			}
		})
	}
}

type connection struct{ closed bool }

func (c *connection) Close() { c.closed = true }

func TestSlowConnectionIsAwaitedWithTheTargetReleasedAndNotUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := wait.Limit{Target: &wait.Target{}}
		var opened []*connection
		connect := func(ctx context.Context) (*connection, error) {
			if len(opened) == 0 {
				time.Sleep(time.Minute)
			}
			opened = append(opened, &connection{})
			return opened[len(opened)-1], ctx.Err()
		}
		var used *connection
		passes := 0
		err := limit.StartOver(t.Context(), func() (err error) {
			passes++
			limit.Target.HoldFile()
			defer limit.Target.Release()
			used, err = wait.Connect(t.Context(), limit, connect)
			return err
		})
		if err != nil || passes != 2 || len(opened) != 2 || !opened[0].closed || used != opened[1] || used.closed {
			t.Errorf("got %v after %d passes and %d connections", err, passes, len(opened))
		}
	})
}

func TestAwaitTellsATimeoutFromACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := wait.Limit{Timeout: time.Minute}
		neverFree := func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		if err := limit.Await(t.Context(), "a lock", neverFree); !wait.IsTransient(err) {
			t.Errorf("got %v; want a timeout", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := limit.Await(ctx, "a lock", neverFree); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v after cancelling", err)
		}
	})
}

func TestRetryRepeatsOnlyWhileBusyAndWithinTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := wait.Limit{Timeout: time.Minute}
		busy := &wait.BusyError{Lock: "a lock"}
		failure := errors.New("no such table")
		results := []error{busy, busy, failure, nil}
		err := limit.Retry(t.Context(), func() error {
			next := results[0]
			results = results[1:]
			return next
		})
		if !errors.Is(err, failure) {
			t.Errorf("got %v; want %v", err, failure)
		}
		err = limit.Retry(t.Context(), func() error { return busy })
		if timeout, ok := errors.AsType[*wait.TimeoutError](err); !ok || timeout.Lock != busy.Lock {
			t.Errorf("got %v; want a timeout", err)
		}
	})
}
