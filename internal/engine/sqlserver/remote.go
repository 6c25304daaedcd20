package sqlserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// tag is a random binary literal that identifies a session, as its CONTEXT_INFO. A session id would not do,
// because the server soon reuses it.
type tag string

const tagSize = 16

func (s *session) identify(ctx context.Context, database address.Database) error {
	random := make([]byte, tagSize)
	_, _ = rand.Read(random) // it never fails
	own := tag(fmt.Sprintf("0x%x", random))
	if err := s.Exec(ctx, "SET CONTEXT_INFO "+string(own)); err != nil {
		return err
	}
	s.Conn.Line.Identify(ctx, engine.Remote{
		Address: s.scope.Server,
		Connect: func(ctx context.Context) (engine.Session, error) { return dial(ctx, database) },
		Inspect: own.inspect,
		Kill:    own.kill,
	})
	return nil
}

func (t tag) condition() string {
	return fmt.Sprintf("SUBSTRING(s.context_info, 1, %d) = %s", tagSize, t)
}

func (t tag) inspect(ctx context.Context, observer engine.Session) (wait.Activity, error) {
	// Without the right, a session sees only itself.
	visible, err := engine.One(ctx, observer, "SELECT COUNT(*) FROM sys.dm_exec_sessions", 1)
	if err != nil {
		return wait.Activity{}, err
	}
	if engine.Number(visible[0]) <= 1 {
		return wait.Activity{State: wait.Unknown, Detail: "have VIEW SERVER STATE granted to this user"}, nil
	}
	rows, err := engine.All(ctx, observer, "SELECT r.wait_type, r.blocking_session_id FROM sys.dm_exec_sessions s"+
		" JOIN sys.dm_exec_requests r ON r.session_id = s.session_id WHERE "+t.condition(), 2)
	if err != nil || len(rows) == 0 {
		return wait.Activity{}, err
	}
	waitType := rows[0][0]
	blocker := rows[0][1]
	switch {
	case waitType == "ASYNC_NETWORK_IO":
		return wait.Activity{State: wait.Absent}, nil
	case strings.HasPrefix(waitType, "LCK_"):
		return wait.Activity{State: wait.Blocked, Detail: "a lock of session " + blocker}, nil
	}
	return wait.Activity{State: wait.Working}, nil
}

func (t tag) kill(ctx context.Context, observer engine.Session) error {
	rows, err := engine.All(ctx, observer, "SELECT s.session_id FROM sys.dm_exec_sessions s WHERE "+t.condition(), 1)
	if err != nil || len(rows) != 1 {
		return err
	}
	return observer.Exec(ctx, "KILL "+rows[0][0])
}
