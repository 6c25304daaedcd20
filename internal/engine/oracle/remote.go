package oracle

import (
	"context"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// serverSession is a session by its SID, which is soon used again, and its audit id, which is not.
type serverSession struct{ sid, auditID string }

func (s *session) identify(ctx context.Context) {
	s.Conn.Line.Identify(ctx, engine.Remote{
		Address: s.scope.Server,
		Connect: func(ctx context.Context) (engine.Session, error) { return logIn(ctx, s.server, usualCharsets) },
		Inspect: s.own.inspect,
		Kill:    s.own.kill,
	})
}

func (s serverSession) from() string {
	return fmt.Sprintf(" FROM gv$session WHERE sid = %s AND audsid = %s", s.sid, s.auditID)
}

func (s serverSession) inspect(ctx context.Context, observer engine.Session) (wait.Activity, error) {
	rows, err := engine.All(ctx, observer, "SELECT status, state, event, blocking_session"+s.from(), 4)
	if codeOf(err) == errNoObject {
		return wait.Activity{State: wait.Unknown, Detail: "have SELECT on GV_$SESSION granted to this user"}, nil
	}
	if err != nil || len(rows) == 0 {
		return wait.Activity{}, err
	}
	status := rows[0][0]
	waiting := rows[0][1] == "WAITING"
	event := rows[0][2]
	blocker := rows[0][3]
	switch {
	case status != "ACTIVE" || waiting && strings.HasPrefix(event, "SQL*Net") && strings.HasSuffix(event, "client"):
		return wait.Activity{State: wait.Absent}, nil
	case waiting && blocker != "" && strings.HasPrefix(event, "enq: T"):
		return wait.Activity{State: wait.Blocked, Detail: "a lock of session " + blocker}, nil
	}
	return wait.Activity{State: wait.Working}, nil
}

func (s serverSession) kill(ctx context.Context, observer engine.Session) error {
	rows, err := engine.All(ctx, observer, "SELECT serial#, inst_id"+s.from(), 2)
	if err != nil || len(rows) != 1 {
		return err
	}
	return observer.Exec(ctx, fmt.Sprintf("ALTER SYSTEM KILL SESSION '%s,%s,@%s' IMMEDIATE", s.sid, rows[0][0], rows[0][1]))
}
