package wait

import (
	"context"
	"time"
)

// Connect opens a connection to a source. If that is slow while the run holds its target's lock, it fails with a
// *BusyError, and StartOver waits for the attempt to finish with the target released. That connection is then closed
// unused, since its snapshot would be older than the next lock on the target.
func Connect[Conn interface{ Close() }](ctx context.Context, limit Limit, connect func(context.Context) (Conn, error)) (Conn, error) {
	t := limit.Target
	patience := t.beginConnecting(func(ctx context.Context) error {
		conn, err := connect(ctx)
		if err == nil {
			conn.Close()
		}
		return err
	})
	if !t.current().canRestart {
		return connect(ctx)
	}

	type outcome struct {
		conn Conn
		err  error
	}
	opened := make(chan outcome, 1)
	go func() {
		start := time.Now()
		conn, err := connect(ctx)
		if err == nil {
			t.connected(time.Since(start), patience)
		}
		opened <- outcome{conn, err}
	}()
	select {
	case got := <-opened:
		return got.conn, got.err
	case <-time.After(patience):
	}

	connected := make(chan error, 1)
	go func() {
		got := <-opened
		if got.err == nil {
			got.conn.Close()
		}
		connected <- got.err
	}()
	limit.hint("it is slow to open, so the target is released until it answers")
	var none Conn
	return none, &BusyError{Lock: "a source that is slow to open", silent: true, connected: connected}
}

// beginConnecting returns how long the target may be held for a connection.
func (t *Target) beginConnecting(probe func(context.Context) error) time.Duration {
	if t == nil {
		return 0
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	// A run's first connection is the one to its source table.
	if t.probe == nil {
		t.probe = probe
	}
	return max(minAnswerTime, t.connecting)
}

// connected sets the time allowed for the next connection to twice what this one took. It can at most double, so a
// source that is always slow gets through in the end, while one long outage changes little.
func (t *Target) connected(took, patience time.Duration) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.connecting = 2 * min(took, patience)
}

// awaitSource returns once a source that was silent has taken a connection, or has failed to.
func (t *Target) awaitSource(ctx context.Context) error {
	t.mutex.Lock()
	outage := t.outage
	probe := t.probe
	t.mutex.Unlock()
	if outage == nil || probe == nil {
		return nil
	}
	var err error
	if busy := busyIn(outage); busy.connected != nil {
		err = <-busy.connected
		busy.connected = nil
	} else {
		err = probe(ctx)
	}
	if err != nil {
		return atTableOf(outage, err)
	}
	return nil
}
