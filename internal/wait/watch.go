package wait

import (
	"context"
	"fmt"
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
	// unseen is when the looks began that have not found the session, and nextCheck when to see again who waits for the run.
	unseen, nextCheck time.Time
	hintedUnseen      bool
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
	if s.unseen.IsZero() {
		s.unseen = time.Now()
	}
	activity, err := l.ask(ctx, s, step)
	if err != nil {
		return err
	}

	now := time.Now()
	s.nextLook = now.Add(step)
	if activity.State != Absent {
		s.unseen = time.Time{}
	}
	held := l.limit.Target.current()
	atLeisure := limit / 4
	if held.dependsOn(l) {
		// Others would wait for as long as it takes to notice that the work has stopped.
		atLeisure = 2 * step
	}
	switch activity.State {
	case Absent:
		if now.Sub(s.alive) >= limit {
			return &TimeoutError{After: limit}
		}
		if held.dependsOn(l) && !s.hintedUnseen {
			s.nextLook = now.Add(step / 2)
		}
		return l.stillUnseen(ctx, s, step)
	case Working:
		s.alive = now
		s.blocked = time.Time{}
		s.nextLook = now.Add(atLeisure)
	case Unknown:
		// Giving up could cut a query that is running.
		if now.Sub(s.alive) >= limit && !s.hinted {
			l.limit.hint("the server is silent but alive, and does not show whether it is at work, so --timeout cannot end this wait: " + activity.Detail)
			s.hinted = true
		}
		s.nextLook = now.Add(atLeisure)
	case Blocked:
		s.alive = now
		if s.blocked.IsZero() {
			// The first look came a step after the statement.
			s.blocked = now.Add(-step)
		}
		if err := l.giveWayToLock(ctx, s, held, activity, step); err != nil {
			return err
		}
		return l.stillBlocked(s, activity.Detail)
	}
	return nil
}

// ask returns the session's activity. A server that is silent may not answer this either,
// so the run may have to give way meanwhile, and the error is then the reason.
func (l *Line) ask(ctx context.Context, s *silence, step time.Duration) (Activity, error) {
	remote := l.session()
	if remote == nil {
		return Activity{}, nil
	}
	answer := make(chan Activity, 1)
	l.background.Go(func() { answer <- remote.Activity(ctx) })
	for {
		select {
		case activity := <-answer:
			return activity, nil
		case <-time.After(step / 4):
		}
		if l.events.Load() != s.events {
			return Activity{State: Working}, nil
		}
		if err := l.stillUnseen(ctx, s, step); err != nil {
			return Activity{}, err
		}
	}
}

// stillUnseen says that a session is neither heard nor seen, and gives way if the run may be holding others up.
func (l *Line) stillUnseen(ctx context.Context, s *silence, step time.Duration) error {
	now := time.Now()
	if !l.mindsSilence.Load() || now.Sub(s.unseen) < l.limit.Target.silencePatience() || now.Before(s.nextCheck) {
		return nil
	}
	s.nextCheck = now.Add(step)
	if !s.hintedUnseen {
		l.limit.hint(fmt.Sprintf("waiting for the server, which is silent and is not seen at work; --timeout allows %s", l.limit.Silence()))
		s.hintedUnseen = true
	}
	held := l.limit.Target.current()
	if held.dependsOn(l) && (!held.asks || held.holdsUp(ctx)) {
		return &BusyError{Lock: "a server that is silent", silent: true}
	}
	return nil
}

// giveWayToLock returns a *BusyError if the run is, or may be, holding others up while its session is Blocked.
func (l *Line) giveWayToLock(ctx context.Context, s *silence, held hold, activity Activity, step time.Duration) error {
	switch {
	case held.guard == l:
		if activity.HoldsUp {
			return &BusyError{Lock: activity.Detail}
		}
	case held.asks:
		if held.holdsUp(ctx) {
			return &BusyError{Lock: activity.Detail}
		}
	case held.yields:
		// It takes a second look, since the first may have met a running query at a lock that lasts a moment.
		patience := l.limit.Target.lockPatience()
		if patience == 0 {
			s.nextLook = s.alive.Add(step / 4)
		}
		if s.alive.Sub(s.blocked) <= step+patience {
			return nil
		}
		holders := activity.Holders
		if len(holders) == 0 {
			holders = []string{activity.Detail}
		}
		return &BusyError{Lock: activity.Detail, holders: holders}
	}
	return nil
}

func (l *Line) stillBlocked(s *silence, lock string) error {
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
