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
	// alive is when the session was last known to be working, and nextPoll when to ask the server again.
	alive, nextPoll time.Time
	// blocked is when the session was first seen to wait for the lock that it still waits for.
	blocked time.Time
	hinted  bool
	// unseen is since when polls have not found the session, and nextCheck when to check again who waits for the
	// run.
	unseen, nextCheck time.Time
	hintedUnseen      bool
}

// watch runs until the line is closed or cut. It detects silence by sampling counters, so that a read or a write
// need not read the clock.
func (l *Line) watch() {
	step := min(time.Second, l.limit.Silence()/8)
	current := silence{events: -1}
	for Pause(l.open, step/4) == nil {
		now := time.Now()
		if events := l.events.Load(); events != current.events || l.pending.Load() == 0 {
			current = silence{events: events, alive: now, nextPoll: now.Add(step)}
		}
		if now.Before(current.nextPoll) {
			continue
		}
		cause := l.poll(&current, step)
		// The answer may have come while the server was asked.
		if cause != nil && l.events.Load() == current.events && l.open.Err() == nil {
			l.broken.Store(true)
			l.Cut(cause)
			return
		}
	}
}

// poll asks the server what a silent session is doing, and returns the reason to give up, if there is one.
//
// One poll that does not find the session proves little, since a load balancer may have sent it to another server.
// So the line is given up only when no poll has found the session working for the whole limit.
func (l *Line) poll(s *silence, step time.Duration) error {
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
	s.nextPoll = now.Add(step)
	if activity.State != Absent {
		s.unseen = time.Time{}
	}
	held := l.limit.Target.current()
	pollInterval := limit / 4
	if held.dependsOn(l) {
		// Poll often, since other programs would be blocked until the run notices that the work has stopped.
		pollInterval = 2 * step
	}
	switch activity.State {
	case Absent:
		if now.Sub(s.alive) >= limit {
			return &TimeoutError{After: limit}
		}
		if held.dependsOn(l) && !s.hintedUnseen {
			s.nextPoll = now.Add(step / 2)
		}
		return l.stillUnseen(ctx, s, step)
	case Working:
		s.alive = now
		s.blocked = time.Time{}
		s.nextPoll = now.Add(pollInterval)
	case Unknown:
		// Giving up could cut a query that is running.
		if now.Sub(s.alive) >= limit && !s.hinted {
			l.limit.hint("the server is silent but alive, and does not show whether it is at work, so --timeout cannot end this wait: " + activity.Detail)
			s.hinted = true
		}
		s.nextPoll = now.Add(pollInterval)
	case Blocked:
		s.alive = now
		if s.blocked.IsZero() {
			// The first poll came one step after the statement began to wait.
			s.blocked = now.Add(-step)
		}
		if err := l.giveWayToLock(ctx, s, held, activity, step); err != nil {
			return err
		}
		return l.stillBlocked(s, activity.Detail)
	}
	return nil
}

// ask returns the session's activity. A silent server may not answer this either. If the run has to give way
// meanwhile, ask returns the reason as its error.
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

// stillUnseen handles a session that is silent and that polls do not find. It tells the user once, and returns a
// *BusyError if the run may be blocking others.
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
	if held.dependsOn(l) && (!held.seesWaiters || held.blocksOthers(ctx)) {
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
	case held.seesWaiters:
		if held.blocksOthers(ctx) {
			return &BusyError{Lock: activity.Detail}
		}
	case held.canRestart:
		// Give way only after a second poll, since the first may have caught a running query at a momentary lock.
		patience := l.limit.Target.lockPatience()
		if patience == 0 {
			s.nextPoll = s.alive.Add(step / 4)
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
	if waited >= l.limit.hintDelay() && !s.hinted {
		l.limit.announce(lock)
		s.hinted = true
	}
	if waited >= l.limit.Lock() {
		return &TimeoutError{Lock: lock, After: l.limit.Lock()}
	}
	return nil
}
