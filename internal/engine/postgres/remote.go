package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// backendIdentitySQL distinguishes a backend from one with the same pid on another server or at a later time.
const backendIdentitySQL = "SELECT pg_backend_pid(), extract(epoch FROM pg_postmaster_start_time())::numeric(20,6), extract(epoch FROM now())::numeric(20,6)"

// blocksOthersSQL is the condition that another program waits for a lock of the backend a, or behind it.
const blocksOthersSQL = `EXISTS (SELECT FROM pg_locks l JOIN pg_stat_activity other USING (pid)
	WHERE NOT l.granted AND l.locktype <> 'advisory' AND other.application_name <> a.application_name AND a.pid = ANY (pg_blocking_pids(l.pid)))`

// backend is a session's process on the server, as backendIdentitySQL describes it.
type backend struct {
	pid, serverStart, since string
	// pooled is set if a connection pool may have given the backend to another client. Only a replication
	// connection rules that out.
	pooled bool
}

// identify runs the session's first statements, each with its semicolon, and finds its backend in the same round trip.
func (s *session) identify(ctx context.Context, setup string, pooled bool) error {
	results, err := s.run(ctx, setup+" "+backendIdentitySQL)
	if err != nil {
		return s.explain(ctx, err)
	}
	cells := results[len(results)-1].Rows[0]
	b := backend{pid: string(cells[0]), serverStart: string(cells[1]), since: string(cells[2]), pooled: pooled}
	s.line.Identify(ctx, engine.Remote{
		Address: s.scope.Server,
		Connect: func(ctx context.Context) (engine.Session, error) { return dial(ctx, s.database, nil) },
		Inspect: b.inspect,
		Kill:    b.kill,
	})
	return nil
}

func (b backend) from() string {
	return fmt.Sprintf(" FROM pg_stat_activity a WHERE a.pid = %s AND extract(epoch FROM pg_postmaster_start_time())::numeric(20,6) = %s", b.pid, b.serverStart)
}

func (b backend) inspect(ctx context.Context, observer engine.Session) (wait.Activity, error) {
	rows, err := engine.All(ctx, observer, `SELECT (a.backend_start IS NULL)::int, a.wait_event_type,
		(SELECT min(relation::regclass::text) FROM pg_locks WHERE pid = a.pid AND NOT granted),
		array_to_string(pg_blocking_pids(a.pid), ', '), `+blocksOthersSQL+"::int,"+
		` (SELECT count(*) FROM pg_locks WHERE pid = a.pid AND NOT granted AND locktype = 'advisory'),
		(SELECT string_agg(DISTINCT virtualtransaction, ' ') FROM pg_locks WHERE pid IN (SELECT unnest(pg_blocking_pids(a.pid))))`+b.from(), 7)
	if err != nil || len(rows) == 0 {
		return wait.Activity{}, err
	}
	hidden := rows[0][0] == "1"
	waitsFor := rows[0][1]
	relation := rows[0][2]
	holders := rows[0][3]
	activity := wait.Activity{State: wait.Working, HoldsUp: rows[0][4] == "1", Holders: strings.Fields(rows[0][6])}
	switch {
	case hidden:
		activity.State = wait.Unknown
		activity.Detail = "this role may not see its own sessions in pg_stat_activity"
	case waitsFor == "Client":
		activity.State = wait.Absent
	case waitsFor != "Lock":
	case rows[0][5] != "0":
		activity.State = wait.Blocked
		activity.Detail = fmt.Sprintf("%s (server process %s)", wait.OtherRun, holders)
		// Keep waiting for another run even if that blocks others, because a run that reads a pipe could not
		// start over.
		activity.HoldsUp = false
	case relation != "":
		activity.State = wait.Blocked
		activity.Detail = fmt.Sprintf("a lock on %s (server process %s)", relation, holders)
	default:
		activity.State = wait.Blocked
		activity.Detail = fmt.Sprintf("another transaction to end (server process %s)", holders)
	}
	return activity, nil
}

func (b backend) kill(ctx context.Context, observer engine.Session) error {
	same := "extract(epoch FROM a.backend_start) <= " + b.since
	if b.pooled {
		same = "extract(epoch FROM a.xact_start)::numeric(20,6) = " + b.since
	}
	return observer.Exec(ctx, "SELECT pg_terminate_backend(a.pid)"+b.from()+" AND "+same)
}
