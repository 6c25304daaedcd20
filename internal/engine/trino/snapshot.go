package trino

import (
	"context"
	"database/sql/driver"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
)

// snapshot is a read-only transaction, in which Iceberg shows a table as it was when it was first read.
type snapshot struct {
	autocommit *session
	stop       context.CancelFunc
	stopped    chan struct{}
	// tables holds the schemas that were listed.
	tables map[string][]address.TableName
}

func (s *session) beginSnapshot(ctx context.Context) error {
	autocommit, err := open(ctx, s.config)
	if err != nil {
		return err
	}
	if _, err := s.conn.(driver.ConnBeginTx).BeginTx(ctx, driver.TxOptions{ReadOnly: true}); err != nil {
		autocommit.Close()
		return s.explain(ctx, err)
	}
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.snapshot = &snapshot{autocommit: autocommit, stop: stop, stopped: make(chan struct{}), tables: map[string][]address.TableName{}}
	go s.keepAlive(alive)
	return nil
}

// keepAlive pings until ctx is done. By default the server drops a transaction after five idle minutes, and
// this one is idle while the other table is read.
func (s *session) keepAlive(ctx context.Context) {
	defer close(s.snapshot.stopped)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
			_ = s.Exec(ctx, "SELECT 1") // the next statement shows a fault
		}
	}
}

// autocommit returns a session without a transaction.
func (s *session) autocommit() *session {
	if s.snapshot == nil {
		return s
	}
	return s.snapshot.autocommit
}

func (s *session) endSnapshot() {
	const timeout = 2 * time.Second
	if s.snapshot == nil {
		return
	}
	s.snapshot.stop()
	<-s.snapshot.stopped
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_ = s.Exec(ctx, "ROLLBACK") // the server would drop it in time
	s.snapshot.autocommit.Close()
}
