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

// LogReader is a Session whose server keeps a log of committed changes.
type LogReader interface {
	// OpenLog fails unless the log has all that is needed to follow a table of this
	// session by a key, which is given as places of columns. It creates nothing.
	OpenLog(ctx context.Context, at address.Database, t *Table, key []int) (Log, error)
}

// SlotManager is a LogReader for which Log.Join leaves something on the server.
type SlotManager interface {
	// FindSlot returns what Join has made under a name.
	FindSlot(ctx context.Context, name string) (SlotStatus, error)
	// SlotIsPast reports whether the reader under a mark's name has acknowledged a later mark.
	SlotIsPast(ctx context.Context, mark Position) (bool, error)
	// DropSlot removes what Join has made. It ends the session's snapshot.
	DropSlot(ctx context.Context, name string) error
	// ReserveSlot sets KeptLog.Reserved, if the publication is rowdrift's. It ends the session's snapshot.
	ReserveSlot(ctx context.Context, name string) error
}

// SlotStatus is what a server keeps for one reader of its log.
type SlotStatus struct {
	Slot bool
	// Publication is set only for one that rowdrift made.
	Publication bool
	// Reserved is set once the reader has moved. A new target in its old place needs another name.
	Reserved bool
}

// Log is the changes of one table. It must be closed. Only Acknowledge and Close
// may be called once the table is closed.
type Log interface {
	// BeginSnapshot begins the session's snapshot anew, and returns the mark that parts the
	// transactions which it sees from the others. It may fail with ErrRebuilt. The
	// log before the mark is given up, unless an earlier mark of that name is to be read from.
	BeginSnapshot(ctx context.Context, name string, keepEarlier bool) (Position, error)
	// End returns a mark after all that is committed, or a *Gap if the log cannot be read from the given one.
	End(ctx context.Context, from Position) (Position, error)
	// Read passes on the changes between two marks, spelled as Session.Query spells
	// them. A *Gap voids what was passed on. Reading consumes nothing.
	Read(ctx context.Context, from, to Position, emit func(*feed.Event) error) error
	// Acknowledge lets the server discard the log before a mark.
	Acknowledge(ctx context.Context, mark Position) error
	Close()
}

// Position is a place between two transactions of a log.
type Position struct {
	// Offset is in the engine's own notation.
	Offset string
	// Slot is that of what holds the log back on the server, if anything does.
	Slot string
	// Lineage is a digest of all that Place depends on, such as the server.
	Lineage string
	// Definition is a digest of what can change a table's rows without a trace in the
	// log. When it differs, the log can still be read, but is not the whole story.
	Definition string
}

const positionVersion = "v1"

// String is the stored form.
func (m Position) String() string {
	return m.Offset + " (" + strings.Join([]string{positionVersion, m.Slot, m.Lineage, m.Definition}, ":") + ")"
}

// ParsePosition reports whether text is what Mark.String wrote.
func ParsePosition(text string) (Position, bool) {
	start := strings.LastIndex(text, " ("+positionVersion+":")
	parts := strings.Split(strings.TrimSuffix(text[start+1:], ")"), ":")
	if start < 0 || len(parts) != 4 {
		return Position{}, false
	}
	return Position{Offset: text[:start], Slot: parts[1], Lineage: parts[2], Definition: parts[3]}, true
}

// Fingerprint digests rows of a catalog for a Mark.
func Fingerprint(rows ...[]string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", rows))
	return hex.EncodeToString(digest[:10])
}

// Gap is a change of the table that its log does not spell out. Only comparing the table can bridge it.
type Gap struct {
	Reason string
	// ReadableUntil, if set, is the Place up to which the log can be read.
	ReadableUntil string
	// SlotContended is set when someone else may be reading under the mark's name.
	SlotContended bool
}

func (g *Gap) Error() string { return g.Reason }

// LogUnusable reports a server or a table whose log cannot be followed.
func LogUnusable(message, remedy string) error { return &ServerError{Message: message, Remedy: remedy} }
