package wait

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// answerPatience is the least that a source gets to take a connection, or to show a session at work.
	answerPatience = 1500 * time.Millisecond
	// othersTurn is long enough for a program that polls for the target's lock to find it free.
	othersTurn = time.Second
)

// Target is a run's hold on its target. It tells the run's other connections when to give way.
// A nil Target is never held.
type Target struct {
	mutex sync.Mutex
	held  bool
	// guard is the line whose session has the lock. A file has none.
	guard *Line
	// showsWaiters is set if the guard's Activity has HoldsUp. Otherwise someone may wait at any time.
	showsWaiters bool
	// startsOver is set for a run that loses only time by giving way.
	startsOver bool

	// connecting is what the source's last connection suggests that the next may take.
	connecting time.Duration
	// probe connects to the source and hangs up.
	probe func(context.Context) error
	// outage is why the run last gave way to a silent source, until that answers again.
	outage error
	// silences counts how often this pass has done so in the middle of a statement.
	silences int
	locks    sourceLocks
}

// sourceLocks is what a pass has learnt from giving way to locks in its source.
type sourceLocks struct {
	since     time.Time
	holders   []string
	turnovers int
	// patience is how much longer than usual the next try may wait.
	patience time.Duration
}

// GuardsTarget says that this is the line whose session keeps other programs' writes off the target.
func (l *Line) GuardsTarget() { l.limit.Target.hold(l, true) }

// GuardsTargetBlindly is GuardsTarget for an engine that does not show who waits for the session.
func (l *Line) GuardsTargetBlindly() { l.limit.Target.hold(l, false) }

// HoldFile says that the run has locked a file, which does not show who waits for it.
func (t *Target) HoldFile() { t.hold(nil, false) }

func (t *Target) hold(guard *Line, showsWaiters bool) {
	if t == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.held = true
	t.guard = guard
	t.showsWaiters = showsWaiters
}

// Release says that the lock has ended. Closing the line that guards the target says so too.
func (t *Target) Release() {
	if t == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.held = false
}

// hold is how a target is held at one moment. The zero value is not at all.
type hold struct {
	guard *Line
	// asks is set if the guard can be asked who waits. yields is set if the run may give way without asking.
	asks, yields bool
}

func (t *Target) current() hold {
	if t == nil {
		return hold{}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.held || t.guard != nil && t.guard.open.Err() != nil {
		return hold{}
	}
	return hold{guard: t.guard, asks: t.showsWaiters, yields: t.startsOver}
}

// dependsOn reports whether a wait on another line than the guard may be a reason to give way.
func (h hold) dependsOn(line *Line) bool { return (h.asks || h.yields) && h.guard != line }

// holdsUp reports whether another program is seen to wait for the run.
func (h hold) holdsUp(ctx context.Context) bool {
	return h.asks && h.guard.session().Activity(ctx).HoldsUp
}

// silencePatience doubles with each silence of a pass, so that a query which runs unseen gets through in the end.
func (t *Target) silencePatience() time.Duration {
	if t == nil {
		return answerPatience
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return max(answerPatience, t.connecting) << t.silences
}

func (t *Target) lockPatience() time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.locks.patience
}

// StartOver is Retry for a whole pass, which locks the target and then opens its source.
// After giving way to a silent source, it leaves the target alone until that source answers.
func (l Limit) StartOver(ctx context.Context, pass func() error) error {
	t := l.Target
	t.beginPass()
	return l.Retry(ctx, func() error {
		if err := t.awaitSource(ctx); err != nil {
			return err
		}
		err := pass()
		t.learnFrom(err, l.Lock())
		return err
	})
}

func (t *Target) beginPass() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.startsOver = true
	t.silences = 0
	t.locks = sourceLocks{}
}

func (t *Target) learnFrom(err error, limit time.Duration) {
	busy := busyIn(err)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.outage = nil
	switch {
	case busy == nil:
	case busy.connected != nil:
		t.outage = err
	case busy.silent:
		t.outage = err
		t.silences++
	case busy.holders != nil:
		t.locks.gaveWayTo(busy.holders, limit)
	}
}

// gaveWayTo keeps tries short for as long as one transaction is in the way. A source that passes from
// holder to holder may never be free, though, and only a place in its queue gets a run through. So from
// the second change of holders on, the next try may take as long as all before it, within the limit.
func (s *sourceLocks) gaveWayTo(holders []string, limit time.Duration) {
	s.patience = 0
	if s.since.IsZero() {
		s.since = time.Now()
		s.holders = holders
	}
	if slices.ContainsFunc(holders, func(holder string) bool { return slices.Contains(s.holders, holder) }) {
		return
	}
	s.holders = holders
	s.turnovers++
	if s.turnovers >= 2 {
		waited := time.Since(s.since)
		s.patience = max(min(waited, limit-waited), 0)
	}
}
