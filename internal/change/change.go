// Package change has the one type for a change of a row, its encoding for temporary
// storage, and the rule that says whether a change conflicts with the row that it finds.
package change

import (
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Feeds and logs have two operations beyond those of package table. Package rebuild
// turns them into inserts, updates and deletes, so they never reach a user.
const (
	// Snapshot is a row that was read rather than changed. It is an upsert.
	Snapshot table.Op = 'R'
	// Truncate deletes every row, and has none itself.
	Truncate table.Op = 'T'
)

// Change is a table.Change whose rows are still encoded as records. It borrows all
// its memory, so whoever passes one on says how long it is valid.
//
// A diff fills slices of these. A field that a diff does not set belongs in Meta.
type Change struct {
	Op table.Op
	// Before and After are nil where there is no such row. An empty record is a row: one empty cell.
	Before, After []byte
	// Changed has the indexes of an update's changed columns, ascending, once the rows have been compared.
	Changed []int32
	// Meta is nil for a change that a comparison found.
	Meta *Meta
}

// Meta is what a change file, a feed or a log says about a change, beside its rows.
type Meta struct {
	// At is the commit time, or the zero time.
	At time.Time
	// Position is the change's position in its source, as users see it. It may be empty.
	Position []byte
	// Line is where the input has the change, for messages.
	Line int64
	// UnsentBefore and UnsentAfter mark the cells that the source left out. Each is
	// either empty, for a whole row, or has an entry for every column.
	UnsentBefore, UnsentAfter []bool
	// Filler says which cells of Before may not be old values.
	Filler Filler
	// UnsentMayBeNull is set if the source cannot tell the unsent cells of After from cells that were set to NULL.
	UnsentMayBeNull bool
	// OldValuesMatched is set once old values outside the key have been found to be those of the stored row.
	OldValuesMatched bool
}

// Filler is what a source writes for old values that it does not have. The key's cells are never filler.
type Filler byte

const (
	// NoFiller means that every cell which was sent is an old value.
	NoFiller Filler = iota
	// NullFiller means that a NULL may stand for any value.
	NullFiller
	// AnyFiller means that no cell outside the key can be trusted.
	AnyFiller
)

// Row returns the row as it now is or, after a delete, as it last was.
func (c *Change) Row() []byte {
	if c.Op == table.Delete {
		return c.Before
	}
	return c.After
}

// HasBefore reports whether the change has a column's old cell.
func (c *Change) HasBefore(column int) bool {
	return c.Before != nil && (c.Meta == nil || isSent(c.Meta.UnsentBefore, column))
}

// HasAfter reports whether the change has a column's new cell.
func (c *Change) HasAfter(column int) bool {
	return c.After != nil && (c.Meta == nil || isSent(c.Meta.UnsentAfter, column))
}

func isSent(unsent []bool, column int) bool { return len(unsent) == 0 || !unsent[column] }

// AppendAt appends the commit time in ISO 8601, if it is known. m may be nil.
func (m *Meta) AppendAt(dst []byte) []byte {
	if m == nil || m.At.IsZero() {
		return dst
	}
	return value.AppendInstant(dst, m.At)
}

// AppendPosition appends the position, if there is one. m may be nil.
func (m *Meta) AppendPosition(dst []byte) []byte {
	if m == nil {
		return dst
	}
	return append(dst, m.Position...)
}

// Label names the commit on one line that is safe for a terminal. m may be nil.
func (m *Meta) Label() string {
	label := string(m.AppendAt(nil))
	if m == nil || len(m.Position) == 0 {
		return label
	}
	return strings.TrimSpace(label + " position " + display.Text(string(m.Position)))
}
