package engine

import (
	"context"
	"errors"
)

// ErrRebuilt means that a session cannot read a table as of its snapshot. The caller should try again in a new
// session.
var ErrRebuilt = errors.New("the table is being truncated, altered or replaced; run again when that has finished")

// ReadLocker protects a snapshot from DDL, in engines where the snapshot alone does not.
//
// In PostgreSQL, for example, TRUNCATE ignores older snapshots:
//
//	reader: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
//	other:  BEGIN; TRUNCATE orders; INSERT INTO orders ...; COMMIT
//	reader: SELECT * FROM orders  -- no rows, neither the old nor the new
//
// A sync would then delete every row of its target. So Describe calls LockForRead before any row is read, and
// whoever restarts a snapshot must call it again.
type ReadLocker interface {
	// LockForRead runs a query that returns no rows, to lock its tables against DDL until the transaction ends.
	// It fails with ErrRebuilt if DDL has rebuilt one of them since the snapshot began, or is queued for its
	// lock. The session stays usable after that error.
	LockForRead(ctx context.Context, query string) error
}

// LockForRead makes sure that a session reads the table as its snapshot had it, or fails with ErrRebuilt.
func (t *Table) LockForRead(ctx context.Context, session Session) error {
	if locker := session.Abilities().ReadLocker; locker != nil {
		return locker.LockForRead(ctx, session.Dialect().Traits().Limit(t.Select([]string{"1"}, ""), 0))
	}
	return nil
}
