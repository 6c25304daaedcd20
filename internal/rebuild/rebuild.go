// Package rebuild turns a feed's events into changes of whole rows, by copying
// each cell that was not sent down from the row's previous version.
//
// The events are spooled, which shows the keys that they touch. The base's rows
// for those keys go into a store, against which the events are then replayed in
// order. Whole rows are always records of the base, so a cell that is copied down
// keeps its bytes.
package rebuild

import (
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Converter spells a feed's cells as the base does.
type Converter interface {
	Load(image []byte)
	// Cell takes one of the feed's columns. Its text is valid until the next call.
	Cell(column int) (text []byte, null bool, err error)
}

// Options describe a run.
type Options struct {
	// Plan has the base as its old table and the feed as its new one.
	Plan      *equality.Plan
	Converter Converter
	Limits    spill.Limits
	// OnKey, if set, is shown each key once, in a record of the feed, while that is still being read.
	OnKey func(image []byte) error
	// Unchecked are the base's columns whose values say nothing of the source's.
	Unchecked []int
	// KeepsDeleted is set when the base goes on holding deleted rows, and DeletesUnmarked when it
	// may not tell them from the others.
	KeepsDeleted, DeletesUnmarked bool
	// Force overlooks old values, and rows that are in the way.
	Force bool
	// Rejects, if set, takes the events that cannot be used, which otherwise stop the run.
	Rejects *Rejects
	// SetAside, if the base remembers them, has the keys of which earlier runs rejected a record.
	SetAside *state.SetAside
	// Remedy says what to do about an event that does not fit the base.
	Remedy string
	Notify func(string)
}

// Rebuilder is one run: ReadFeed, LoadBase, and then Replay. It must be closed.
type Rebuilder struct {
	Options
	store      *store
	events     *spill.Ordered
	filter     filter
	matcher    *equality.Matcher
	properties feed.Properties
	held       *held
	// columns has an entry for each of the base's.
	columns []column
	// key has the feed's columns of the key.
	key []int
	// before and after are for the feed's records, and older and other for the base's.
	before, after, older, other *record.Record
	truncates                   bool
}

type column struct {
	// fed is the feed's column, and pair its number for Matcher.Differs. Either may be none.
	fed, pair        int
	isKey, unchecked bool
	// isNoted is set once the user has been told that the column may be computed.
	isNoted bool
	// examples are some of the base's values, if the feed doubts the column.
	examples [][]byte
}

const none = stream.NotSent

// New returns a Rebuilder for a plan that has a key.
func New(options Options) *Rebuilder {
	plan := options.Plan
	memory := options.Limits.Memory
	r := &Rebuilder{
		Options: options, matcher: plan.NewMatcher(), key: plan.Shape.Schema.Key,
		store: newStore(options.Limits.WithMemory(memory / 2)), events: spill.NewOrdered(options.Limits.WithMemory(memory / 3)),
		before: plan.NewRecord(equality.New), after: plan.NewRecord(equality.New), older: plan.NewRecord(equality.Old), other: plan.NewRecord(equality.Old),
		columns: make([]column, len(plan.Shape.Before.Columns)),
	}
	for i, place := range plan.Shape.Before.Cells {
		if place != none {
			r.columns[place] = column{fed: plan.Shape.After.Cells[i], pair: none, isKey: slices.Contains(r.key, i), unchecked: slices.Contains(options.Unchecked, place)}
		}
	}
	for i, pair := range plan.Pairs()[len(r.key):] {
		r.columns[pair.Cells[equality.Old]].pair = i
	}
	if options.SetAside != nil {
		r.held = newHeld(*options.SetAside)
	}
	return r
}

// Close releases the disk space.
func (r *Rebuilder) Close() {
	r.store.close()
	r.events.Close()
}

// KeyCount returns the number of keys that the events touch.
func (r *Rebuilder) KeyCount() int64 { return r.store.count }

// Truncates reports whether the events touch every row of the base, whatever its key.
func (r *Rebuilder) Truncates() bool { return r.truncates }
