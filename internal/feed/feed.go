// Package feed is the contract of a stated sequence of changes, whose cells may be
// unsent: a CDC export, or an engine's log.
package feed

import (
	"context"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/source"
)

// Feed is read once.
type Feed interface {
	// Info describes the table that the events are about, and the records of their images.
	Info() *source.Info
	// Read passes each event to emit, for which it is valid until emit returns.
	// It returns nil only after the last.
	Read(ctx context.Context, emit func(*Event) error) error
	Close() error
}

// Op is what an event does.
type Op byte

// Snapshot is a row that was read and not changed: it is inserted, or replaces the key's row.
const (
	Insert   Op = 'I'
	Update   Op = 'U'
	Delete   Op = 'D'
	Snapshot Op = 'R'
	Truncate Op = 'T'
)

// Event is one change. An update's key is in Before if that is sent, and else in After.
type Event struct {
	Op            Op
	Before, After Image
	// At is the commit time, if it is known.
	At time.Time
	// Position is the event's place in its source, as users see it. Order sorts
	// as bytes in the order of the source. Without one, the order is that of Read.
	Position string
	Order    []byte
	// Stamp, if the feed's keys arrive in order, decides that order in place of Order.
	Stamp Stamp
	// Former, if set, is the event as it is digested in the stored windows that have no version.
	Former *Event
	// Line is the event's place in the feed, for messages.
	Line int64
	// Fault is set for a record that cannot be used. Its images, if any, give only its key.
	Fault error
	// Raw is the event as its feed has it, if that is a Quoter.
	Raw []byte
}

// Quoter is a Feed whose records can be set aside, in a file that is such a feed again.
type Quoter interface {
	// Head starts that file.
	Head() []byte
	// AppendQuoted appends an event's Raw with the reason, as whole lines.
	AppendQuoted(dst, raw []byte, reason string) []byte
}

// Facts are what a feed knows of all its events.
type Facts struct {
	// Table is the name of their table in the source, if they give it.
	Table string
	// KeysArriveInOrder is set if they may have come through a broker, whose partitions can lag
	// behind one another, but never reorder one key's records. Each event then has a Stamp.
	KeysArriveInOrder bool
	// SpansLogs is set unless all those stamps are of one log.
	SpansLogs bool
	// HasFormer is set if some events may have a Former.
	HasFormer bool
	// UpdatesAreWhole is set if an update with every cell may come before its row, as during an incremental snapshot.
	UpdatesAreWhole bool
	// IsRejects is set if they have been set aside before.
	IsRejects bool
	// OmitsComputed is set if a computed column is in them, but is never sent.
	OmitsComputed bool
}

// Describer is a Feed that has Facts.
type Describer interface{ Facts() Facts }

// FactsOf returns the zero Facts for a feed that has none.
func FactsOf(events Feed) Facts {
	if describer, ok := events.(Describer); ok {
		return describer.Facts()
	}
	return Facts{}
}

// NamesTable reports whether a name is a table's whole name, or its last parts, as orders is of shop.public.orders.
func NamesTable(name, whole string) bool {
	return strings.HasSuffix("."+strings.ToLower(whole), "."+strings.ToLower(name))
}

// Vetter is a Feed that may hold encoded values which it could not tell from plain ones.
type Vetter interface {
	// Doubts reports whether a column is such.
	Doubts(column int) bool
	// Vet fails if a column's value seems to be encoded, going by one that the base has in that column.
	Vet(column int, stored, sent []byte) error
}

// Image is a row of which some cells may not have been sent.
type Image struct {
	// Record has a cell for each column. It is nil if the event has no such image.
	Record []byte
	// Unsent, unless it is empty, has an entry for each column.
	Unsent []bool
	// Filler says which cells of a Before may not be old values. Those of the key always are.
	// NullFiller in an After says that its unsent cells may have been set to NULL.
	Filler Filler
}

// Filler is what a source puts in the place of old values that it does not have.
type Filler byte

// The kinds of filler.
const (
	NoFiller Filler = iota
	NullFiller
	AnyFiller
)

// Has reports whether a column was sent.
func (i *Image) Has(column int) bool {
	return i.Record != nil && (len(i.Unsent) == 0 || !i.Unsent[column])
}
