package postgres

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

func advisoryLockSQL(name string) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte("rowdrift " + strings.ToLower(name)))
	return fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", hash.Sum64()>>1)
}

// lockTimeout returns a statement that sets lock_timeout, unless the session has a shorter one. It is a
// fallback for when wait.Line cannot open a second connection to watch the wait. It is two seconds longer than
// the line's limit, because the line's error says more.
func lockTimeout(limit wait.Limit) string {
	return fmt.Sprintf("SELECT set_config('lock_timeout', '%d', true) WHERE current_setting('lock_timeout')::interval NOT BETWEEN '1 ms' AND '%[1]d ms'",
		milliseconds(limit.Lock()+2*time.Second))
}

// AcquireRunLock takes an advisory lock on the name, since the table may not exist yet.
func (w writer) AcquireRunLock(ctx context.Context, name address.TableName) error {
	return w.Exec(ctx, advisoryLockSQL(name.Name))
}

// lockMode is a mode of LOCK TABLE, with the list of modes in pg_locks that are compatible with it.
type lockMode struct{ name, compatible string }

var (
	againstWriters = lockMode{"SHARE ROW EXCLUSIVE", "'AccessShareLock', 'RowShareLock', 'SIReadLock'"}
	againstAll     = lockMode{"ACCESS EXCLUSIVE", "'SIReadLock'"}
)

// LockTable lets others go on reading.
func (w writer) LockTable(ctx context.Context, t *engine.Table) error {
	if err := w.lockTable(ctx, t.From, againstWriters); err != nil {
		return err
	}
	w.line.GuardsTarget()
	return w.recordLoadMethod(ctx, t)
}

func (w writer) Alter(ctx context.Context, table, statement string) error {
	if err := w.lockTable(ctx, table, againstAll); err != nil {
		return err
	}
	return w.Exec(ctx, statement)
}

// lockTable locks a table without blocking other programs while it waits.
//
// PostgreSQL grants locks in the order of the requests. If a transaction that wrote to the table stays open for
// an hour, a plain LOCK TABLE waits that long, and so does every write that arrives after it. So lockTable
// polls with NOWAIT, which does not join the queue.
//
// A table with many short, overlapping transactions is never free, and polling would never succeed. Once its
// holders have twice been replaced entirely, they are known to be short, and lockTable joins the queue for half
// a second.
func (w writer) lockTable(ctx context.Context, table string, mode lockMode) error {
	statement := "LOCK TABLE " + table + " IN " + mode.name + " MODE"
	locked, err := w.tryLock(ctx, statement+" NOWAIT")
	if locked || err != nil {
		return err
	}
	earlier, err := w.holders(ctx, table, mode)
	if err != nil {
		return err
	}
	what := earlier.describe()
	return w.database.Wait.Await(ctx, what, func(ctx context.Context) error {
		for turnovers := 0; ; {
			now, err := w.holders(ctx, table, mode)
			if err != nil {
				return err
			}
			if !now.includesAnyOf(earlier) {
				earlier = now
				turnovers++
			}
			switch {
			case now.blocksOthers:
				return &wait.BusyError{Lock: what}
			case now.onlyMaintenance:
				// Autovacuum yields only to a statement that has waited for it. No write queues behind this mode.
				locked, err = w.tryLock(ctx, "LOCK TABLE "+table+" IN SHARE UPDATE EXCLUSIVE MODE; "+statement+" NOWAIT")
			case len(now.transactions) == 0:
				locked, err = w.tryLock(ctx, statement+" NOWAIT")
			case turnovers >= 2:
				turnovers = 0
				locked, err = w.tryLock(ctx, "SET LOCAL lock_timeout = 500; "+statement+"; SET LOCAL lock_timeout TO DEFAULT; "+lockTimeout(w.database.Wait))
			}
			if locked || err != nil {
				return err
			}
			if err := wait.Pause(ctx, 50*time.Millisecond); err != nil {
				return err
			}
		}
	})
}

// tryLock leaves the transaction as it was if the statements do not get their locks.
func (w writer) tryLock(ctx context.Context, statements string) (locked bool, err error) {
	err = w.Exec(ctx, "SAVEPOINT locking; "+statements+"; RELEASE locking")
	if hasCode(err, codeLocked) {
		return false, w.Exec(ctx, "ROLLBACK TO locking; RELEASE locking")
	}
	return err == nil, err
}

// holders are the transactions that have a conflicting lock on a table or on one of its descendants.
type holders struct {
	transactions, processes []string
	// onlyMaintenance is set if they are all like VACUUM. blocksOthers is set if another program waits for this
	// session.
	onlyMaintenance, blocksOthers bool
}

func (w writer) holders(ctx context.Context, table string, mode lockMode) (holders, error) {
	// A transaction otherwise keeps its first view of pg_stat_activity.
	if err := w.Exec(ctx, "SELECT pg_stat_clear_snapshot()"); err != nil {
		return holders{}, err
	}
	cells, err := engine.One(ctx, w, `WITH RECURSIVE tables (oid) AS (
			SELECT `+w.dialect.Text(table)+`::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN tables ON inhparent = oid)
		SELECT string_agg(DISTINCT virtualtransaction, ' '), string_agg(DISTINCT pid::text, ' '), bool_and(mode = 'ShareUpdateExclusiveLock')::int,
			(SELECT `+blocksOthersSQL+`::int FROM pg_stat_activity a WHERE a.pid = pg_backend_pid())
		FROM pg_locks JOIN tables ON relation = oid
		WHERE granted AND pid IS DISTINCT FROM pg_backend_pid() AND mode NOT IN (`+mode.compatible+`)
			AND database = (SELECT d.oid FROM pg_database d WHERE datname = current_database())`, 4)
	if err != nil {
		return holders{}, err
	}
	return holders{
		transactions: strings.Fields(cells[0]), processes: strings.Fields(cells[1]),
		onlyMaintenance: cells[2] == "1", blocksOthers: cells[3] == "1",
	}, nil
}

func (h holders) includesAnyOf(others holders) bool {
	return slices.ContainsFunc(others.transactions, func(id string) bool { return slices.Contains(h.transactions, id) })
}

func (h holders) describe() string {
	named := h.processes[:min(len(h.processes), 5)]
	return "an open transaction that has a lock on the table (server process " + cmp.Or(strings.Join(named, ", "), "unknown") + ")"
}
