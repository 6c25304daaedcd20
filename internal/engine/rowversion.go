package engine

import (
	"context"
	"strconv"
)

// RowVersioner is a Session whose engine stamps a row whenever it is written.
type RowVersioner interface {
	// ChangedSince finds the rows that may have been written since an earlier
	// Window's Next, which is empty at first. It comes before any row is read,
	// and may begin the session's snapshot anew.
	ChangedSince(ctx context.Context, t *Table, previous string) (Window, error)
}

// Window is the rows of a snapshot that an earlier one may not have had as they are.
type Window struct {
	// Condition selects at least those rows. If it is empty, every row must be
	// read, and Reason says why unless this is the first window.
	Condition, Reason string
	// Next is stored once the rows are. No commit that this snapshot misses is before it.
	Next string
	// Note, if set, is a hint about the table for the first run.
	Note string
}

// TableFingerprinter is a Session that can tell when a table's rows may have changed without being written.
type TableFingerprinter interface {
	// TableFingerprint tells a table, but no query, from those of any server. It differs
	// once the table is another, as after a restore or a swap of names.
	TableFingerprint(ctx context.Context, t *Table) (string, error)
}

// CounterWindow is the Window of an engine whose row versions only grow. Each
// commit that the snapshot misses has a version from next on.
func CounterWindow(previous string, next uint64, from func(version uint64) string) Window {
	window := Window{Next: strconv.FormatUint(next, 10)}
	switch version, err := strconv.ParseUint(previous, 10, 64); {
	case previous == "":
	case err != nil:
		window.Reason = "the stored position cannot be read"
	case version > next:
		window.Reason = "the source's row versions have gone back, as after a restore"
	default:
		window.Condition = from(version)
	}
	return window
}
