package wait

import (
	"context"
	"time"
)

// silence is one stretch of time in which the client waits and no byte moves.
type silence struct {
	// events is the line's count as the silence began.
	events int64
	// alive is when the session was last known to be at work, and nextLook when the server is to be asked.
	alive, nextLook time.Time
	// blocked is when the session was first seen to wait for the lock that it still waits for.
	blocked time.Time
	hinted  bool
}

// watch runs until the line is closed or cut. It only counts, so a read or a write need not ask the clock.
func (l *Line) watch() {
	step := min(time.Second, l.limit.Silence()/8)
	current := silence{events: -1}
	for Pause(l.open, step/4) == nil {
		now := time.Now()
		if events := l.events.Load(); events != current.events || l.pending.Load() == 0 {
			current = silence{events: events, alive: now, nextLook: now.Add(step)}
		}
		if now.Before(current.nextLook) {
			continue
		}
		cause := l.look(&current, step)
		// The answer may have come while the server was asked.
		if cause != nil && l.events.Load() == current.events && l.open.Err() == nil {
			l.broken.Store(true)
			l.Cut(cause)
			return
		}
	}
}

// look asks the server about a silence, and returns the reason to give up, if there is one.
//
// One look that finds nothing proves little, since a load balancer may lead it to another
// server. So the line is given up only when none has found the session at work for the whole limit.
func (l *Line) look(s *silence, step time.Duration) error {
	limit := l.limit.Silence()
	ctx, cancel := context.WithTimeout(l.open, max(limit-time.Since(s.alive), limit/4))
	defer cancel()
	var activity Activity
	if remote := l.session(); remote != nil {
		activity = remote.Activity(ctx)
	}

	now := time.Now()
	s.nextLook = now.Add(step)
	switch activity.State {
	case Absent:
		if now.Sub(s.alive) >= limit {
			return &TimeoutError{After: limit}
		}
	case Working:
		s.alive = now
		s.blocked = time.Time{}
		s.nextLook = now.Add(limit / 4)
	case Unknown:
		// Giving up could cut a query that is running.
		if now.Sub(s.alive) >= limit && !s.hinted {
			l.limit.hint("the server is silent but alive, and does not show whether it is at work, so --timeout cannot end this wait: " + activity.Detail)
			s.hinted = true
		}
		s.nextLook = now.Add(limit / 4)
	case Blocked:
		s.alive = now
		if l.limit.Target.holdsUp(ctx, l, activity) {
			return &BusyError{Lock: activity.Detail}
		}
		return l.stillBlocked(s, activity.Detail, step)
	}
	return nil
}

func (l *Line) stillBlocked(s *silence, lock string, step time.Duration) error {
	if s.blocked.IsZero() {
		// The first look came a step after the statement.
		s.blocked = s.alive.Add(-step)
	}
	waited := s.alive.Sub(s.blocked)
	if waited >= l.limit.quietFor() && !s.hinted {
		l.limit.announce(lock)
		s.hinted = true
	}
	if waited >= l.limit.Lock() {
		return &TimeoutError{Lock: lock, After: l.limit.Lock()}
	}
	return nil
}
