package mysql

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// serverIdentitySQL tells apart the servers that one address may lead to.
const serverIdentitySQL = "CONCAT_WS(' ', @@hostname, @@port, @@server_id)"

// thread is a session on the server.
type thread struct {
	id, server string
	// started distinguishes it from a thread that got the same id after a restart.
	started time.Time
}

func (s *session) remote(t thread) engine.Remote {
	return engine.Remote{
		Address: s.scope.Server,
		Connect: func(ctx context.Context) (engine.Session, error) { return dial(ctx, s.database) },
		Inspect: t.inspect,
		Kill:    t.kill,
	}
}

// networkStates are those of a thread that waits for its client.
var networkStates = []string{"Sending to client", "Writing to net", "Receiving from client", "Reading from net"}

// find returns the thread's command and state, or nil if the observer's server lacks it.
func (t thread) find(ctx context.Context, observer engine.Session) ([]string, error) {
	// The server counts whole seconds, and its clock may have been set since.
	const slack = 2 * time.Second
	age := time.Since(t.started)
	uptime, err := engine.One(ctx, observer, "SHOW GLOBAL STATUS LIKE 'Uptime'", 2)
	if err != nil || time.Duration(engine.Number(uptime[1]))*time.Second < age-age/100-slack {
		return nil, err
	}
	rows, err := engine.All(ctx, observer, "SELECT command, state, "+serverIdentitySQL+" FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND id = "+t.id, 3)
	if err != nil || len(rows) == 0 || rows[0][2] != t.server {
		return nil, err
	}
	return rows[0][:2], nil
}

func (t thread) inspect(ctx context.Context, observer engine.Session) (wait.Activity, error) {
	found, err := t.find(ctx, observer)
	if found == nil {
		return wait.Activity{}, err
	}
	command := found[0]
	state := found[1]
	switch {
	case command == "Sleep" || slices.Contains(networkStates, state):
		return wait.Activity{State: wait.Absent}, nil
	case isLockWait(state):
		return wait.Activity{State: wait.Blocked, Detail: "another session's " + strings.TrimPrefix(state, "Waiting for ")}, nil
	}
	return wait.Activity{State: wait.Working}, nil
}

func isLockWait(state string) bool {
	return strings.HasPrefix(state, "Waiting for ") && (strings.HasSuffix(state, " lock") || strings.HasSuffix(state, " flush"))
}

func (t thread) kill(ctx context.Context, observer engine.Session) error {
	found, err := t.find(ctx, observer)
	if found == nil {
		return err
	}
	return observer.Exec(ctx, "KILL "+t.id)
}

// withoutQueueing runs a statement that locks a whole table, and returns a *wait.BusyError if the table is in
// use. While such a statement waits, every later one on that table waits behind it. The server's shortest lock
// timeout is a second, so a second connection interrupts the statement sooner.
func (s *session) withoutQueueing(ctx context.Context, statement string) error {
	if err := s.Exec(ctx, "SET @rowdrift_timeout = @@lock_wait_timeout, lock_wait_timeout = 1"); err != nil {
		return err
	}
	stopWatching := s.interruptIfBlocked(ctx)
	err := s.Exec(ctx, statement)
	interrupted := stopWatching()
	if hasNumber(err, errLockTimeout) || interrupted && hasNumber(err, errInterrupted) {
		err = &wait.BusyError{Lock: "an open transaction that has used the table"}
	}
	restoreErr := s.Exec(ctx, "SET lock_wait_timeout = @rowdrift_timeout")
	if err != nil {
		return err
	}
	return restoreErr
}

// interruptIfBlocked watches the session's next statement. Once stop has returned, no later statement is at risk.
func (s *session) interruptIfBlocked(ctx context.Context) (stop func() (interrupted bool)) {
	const moment = 50 * time.Millisecond
	observer, err := dial(ctx, s.database)
	if err != nil {
		return func() bool { return false }
	}
	running, finish := context.WithCancel(ctx)
	outcome := make(chan bool)
	go func() {
		blocked := 0
		for blocked < 2 && wait.Pause(running, moment) == nil {
			if activity, _ := s.thread.inspect(ctx, observer); activity.State == wait.Blocked {
				blocked++
			} else {
				blocked = 0
			}
		}
		interrupted := blocked == 2 && observer.Exec(ctx, "KILL QUERY "+s.thread.id) == nil
		observer.Close()
		outcome <- interrupted
	}()
	return func() bool {
		finish()
		return <-outcome
	}
}
