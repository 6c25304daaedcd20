package engine

import (
	"context"
	"strconv"
)

// RowVersioner is for engines that give a row a new version whenever it is written.
type RowVersioner interface {
	// ChangedSince selects the rows that may have been written since the Next of an earlier Window. For the
	// first pass, previous is empty. Call it before reading any row, because it may restart the session's
	// snapshot.
	ChangedSince(ctx context.Context, t *Table, previous string) (Window, error)
}

// Window selects the rows that may have changed between an earlier snapshot and this one.
type Window struct {
	// Condition selects at least those rows. If it is empty, every row must be
	// read, and Reason says why unless this is the first window.
	Condition, Reason string
	// Next is the checkpoint to commit with the rows. Every commit that this snapshot does not see is at or
	// after it.
	Next string
	// Note, if set, is a hint about the table for the first run.
	Note string
}

// TableFingerprinter detects the changes to a table that row versions and watermark columns do not show.
type TableFingerprinter interface {
	// TableFingerprint identifies a table, which must not be a query, among those of all servers. It changes
	// when the table is replaced, as by a restore or a swap of names.
	TableFingerprint(ctx context.Context, t *Table) (string, error)
}

// CounterWindow returns the Window of an engine whose row versions only increase. Every commit that the
// snapshot does not see must have a version of at least next. from writes the condition for rows from a version
// on.
func CounterWindow(previous string, next uint64, from func(version uint64) string) Window {
	window := Window{Next: strconv.FormatUint(next, 10)}
	version, err := strconv.ParseUint(previous, 10, 64)
	switch {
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
