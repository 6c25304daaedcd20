// Package feed is the contract of a stated sequence of changes, whose cells may be
// unsent: a CDC export, or an engine's log.
package feed

import (
	"context"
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

// Partitioned is a Feed that may come through a broker. Its partitions can lag behind
// one another, but each key's records arrive in order.
type Partitioned interface{ KeysArriveInOrder() bool }

// Vetter is a Feed that may hold encoded values which it could not tell from plain ones.
type Vetter interface {
	// Vet fails if a column's value seems to be encoded, going by the one that it is to replace.
	Vet(column int, stored, sent []byte) error
}

// Image is a row of which some cells may not have been sent.
type Image struct {
	// Record has a cell for each column. It is nil if the event has no such image.
	Record []byte
	// Unsent, unless it is empty, has an entry for each column.
	Unsent []bool
	// Filler says which cells of a Before may not be old values. Those of the key always are.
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
