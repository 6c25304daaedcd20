package engine

import (
	"context"
	"errors"
)

// ErrRebuilt means that a session cannot read a table as its snapshot had it. A newer session can.
var ErrRebuilt = errors.New("the table is being truncated, altered or replaced; run again when that has finished")

// ReadLocker is a Session whose snapshot does not outlast TRUNCATE and its like.
type ReadLocker interface {
	// LockForRead keeps those off the tables of a query without rows, or fails with
	// ErrRebuilt if one came after the snapshot or is waiting its turn. The
	// session then goes on.
	LockForRead(ctx context.Context, query string) error
}

// LockForRead makes sure that a session reads the table as its snapshot had it, or fails with ErrRebuilt.
func (t *Table) LockForRead(ctx context.Context, session Session) error {
	if pinner := session.Abilities().ReadLocker; pinner != nil {
		return pinner.LockForRead(ctx, session.Dialect().Traits().Limit(t.Select([]string{"1"}, ""), 0))
	}
	return nil
}
