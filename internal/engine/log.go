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

// LogKeeper is a LogReader for which Log.Join leaves something on the server.
type LogKeeper interface {
	// FindLog returns what Join has made under a name.
	FindLog(ctx context.Context, name string) (KeptLog, error)
	// HasPassed reports whether the reader under a mark's name has acknowledged a later mark.
	HasPassed(ctx context.Context, mark Mark) (bool, error)
	// DropLog removes what Join has made. It ends the session's snapshot.
	DropLog(ctx context.Context, name string) error
	// ReserveLog sets KeptLog.Reserved, if the publication is rowdrift's. It ends the session's snapshot.
	ReserveLog(ctx context.Context, name string) error
}

// KeptLog is what a server keeps for one reader of its log.
type KeptLog struct {
	Slot bool
	// Publication is set only for one that rowdrift made.
	Publication bool
	// Reserved is set once the reader has moved. A new target in its old place needs another name.
	Reserved bool
}

// Log is the changes of one table. It must be closed. Only Acknowledge and Close
// may be called once the table is closed.
type Log interface {
	// Join begins the session's snapshot anew, and returns the mark that parts the
	// transactions which it sees from the others. It may fail with ErrRebuilt. The
	// log before the mark is given up, unless an earlier mark of that name is to be read from.
	Join(ctx context.Context, name string, keepEarlier bool) (Mark, error)
	// End returns a mark after all that is committed, or a *Gap if the log cannot be read from the given one.
	End(ctx context.Context, from Mark) (Mark, error)
	// Read passes on the changes between two marks, spelled as Session.Query spells
	// them. A *Gap voids what was passed on. Reading consumes nothing.
	Read(ctx context.Context, from, to Mark, emit func(*feed.Event) error) error
	// Acknowledge lets the server discard the log before a mark.
	Acknowledge(ctx context.Context, mark Mark) error
	Close()
}

// Mark is a place between two transactions of a log.
type Mark struct {
	// Place is in the engine's own notation.
	Place string
	// Name is that of what holds the log back on the server, if anything does.
	Name string
	// Origin is a digest of all that Place depends on, such as the server.
	Origin string
	// Form is a digest of what can change a table's rows without a trace in the
	// log. When it differs, the log can still be read, but is not the whole story.
	Form string
}

const markVersion = "v1"

// String is the stored form.
func (m Mark) String() string {
	return m.Place + " (" + strings.Join([]string{markVersion, m.Name, m.Origin, m.Form}, ":") + ")"
}

// ParseMark reports whether text is what Mark.String wrote.
func ParseMark(text string) (Mark, bool) {
	start := strings.LastIndex(text, " ("+markVersion+":")
	parts := strings.Split(strings.TrimSuffix(text[start+1:], ")"), ":")
	if start < 0 || len(parts) != 4 {
		return Mark{}, false
	}
	return Mark{Place: text[:start], Name: parts[1], Origin: parts[2], Form: parts[3]}, true
}

// Fingerprint digests rows of a catalog for a Mark.
func Fingerprint(rows ...[]string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", rows))
	return hex.EncodeToString(digest[:10])
}

// Gap is a change of the table that its log does not spell out. Only comparing the table can bridge it.
type Gap struct {
	Reason string
	// Before, if set, is the Place up to which the log can be read.
	Before string
	// Overtaken is set when someone else may be reading under the mark's name.
	Overtaken bool
}

func (g *Gap) Error() string { return g.Reason }

// Unfit reports a server or a table whose log cannot be followed.
func Unfit(message, remedy string) error { return &ServerError{Message: message, Remedy: remedy} }
