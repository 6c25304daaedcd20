package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/feed"
)

// LogReader is for engines whose server keeps a log of committed changes.
type LogReader interface {
	// OpenLog checks that the log has all that is needed to follow a table of this session by a key, which is
	// given as indexes into t.Columns. It creates nothing on the server.
	OpenLog(ctx context.Context, at address.Database, t *Table, key []int) (Log, error)
}

// SlotManager is for engines in which Log.BeginSnapshot creates a replication slot and a publication. Both have
// the same name, and the server retains its log until the slot is acknowledged or dropped.
type SlotManager interface {
	// FindSlot reports what exists on the server under a name.
	FindSlot(ctx context.Context, name string) (SlotStatus, error)
	// SlotIsPast reports whether a position's slot has been acknowledged beyond that position.
	SlotIsPast(ctx context.Context, position Position) (bool, error)
	// DropSlot drops the slot, and the publication if rowdrift created it. It ends the session's snapshot.
	DropSlot(ctx context.Context, name string) error
	// ReserveSlot sets SlotStatus.Reserved, if rowdrift created the publication. It ends the session's
	// snapshot.
	ReserveSlot(ctx context.Context, name string) error
}

// SlotStatus is what a server keeps for one reader of its log.
type SlotStatus struct {
	Slot bool
	// Publication is set only if rowdrift created it.
	Publication bool
	// Reserved is set once the slot's target has moved elsewhere. A new target at the old location must then
	// choose another name.
	Reserved bool
}

// Log is the committed changes of one table. It must be closed. Once the table is closed, only Acknowledge and
// Close may be called.
//
// The first pass copies a snapshot, and stores the position at which that was taken:
//
//	position, _ := log.BeginSnapshot(ctx, slot, false)
//	// Read the table through its session. Commit the rows and the position in the target.
//
// Each later pass applies the changes from the stored position on:
//
//	end, _ := log.End(ctx, position)
//	log.Read(ctx, position, end, emit)
//	// Commit the changes and end in the target. Only then:
//	log.Acknowledge(ctx, end)
//
// Reading consumes nothing, so a pass that dies before its commit is simply repeated. If End or Read returns a
// *Gap, the log does not have every change, and the caller must compare the table with a new snapshot.
type Log interface {
	// BeginSnapshot restarts the session's snapshot, and returns its position: the snapshot sees exactly the
	// transactions before it. It may fail with ErrRebuilt.
	//
	// The slot is created anew, which gives up the log before that position. With keepEarlier the existing slot
	// is left alone, so that the caller can still read from an earlier position.
	BeginSnapshot(ctx context.Context, name string, keepEarlier bool) (Position, error)
	// End returns a position after every committed transaction, or a *Gap if the log cannot be read from the
	// given one.
	End(ctx context.Context, from Position) (Position, error)
	// Read passes the changes between two positions to emit, with values formatted as Session.Query formats
	// them. After a *Gap, the caller must discard the events that it was given.
	Read(ctx context.Context, from, to Position, emit func(*feed.Event) error) error
	// Acknowledge lets the server discard the log before a position.
	Acknowledge(ctx context.Context, position Position) error
	Close()
}

// Position is a point between two transactions in a log.
type Position struct {
	// Offset is in the engine's own notation, such as an LSN, or a binlog file and an offset in it.
	Offset string
	// Slot names the replication slot that retains the log. It is empty in an engine without slots.
	Slot string
	// Lineage is a digest of all that gives Offset its meaning, such as the server's identity. If it changes,
	// the log cannot be read from this position.
	Lineage string
	// Definition is a digest of the parts of the table's definition whose change can rewrite rows without
	// logging them, as ALTER TYPE does. If it changes, the log can still be read, but the table must be
	// compared too.
	Definition string
}

const positionVersion = "v1"

// String is the stored form.
func (m Position) String() string {
	return m.Offset + " (" + strings.Join([]string{positionVersion, m.Slot, m.Lineage, m.Definition}, ":") + ")"
}

// ParsePosition reads what Position.String wrote, and reports whether the text has that form.
func ParsePosition(text string) (Position, bool) {
	start := strings.LastIndex(text, " ("+positionVersion+":")
	parts := strings.Split(strings.TrimSuffix(text[start+1:], ")"), ":")
	if start < 0 || len(parts) != 4 {
		return Position{}, false
	}
	return Position{Offset: text[:start], Slot: parts[1], Lineage: parts[2], Definition: parts[3]}, true
}

// Fingerprint returns a short digest of rows from a catalog. Targets store it, so the algorithm must not
// change.
func Fingerprint(rows ...[]string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", rows))
	return hex.EncodeToString(digest[:10])
}

// Gap is the error for a change to the table that its log does not record row by row. Only comparing the whole
// table can recover from it.
type Gap struct {
	Reason string
	// ReadableUntil, if set, is the Offset up to which the log is complete.
	ReadableUntil string
	// SlotContended is set when another reader may be using the same slot.
	SlotContended bool
}

func (g *Gap) Error() string { return g.Reason }

// LogUnusable reports a server or a table whose log cannot be followed.
func LogUnusable(message, remedy string) error { return &ServerError{Message: message, Remedy: remedy} }
