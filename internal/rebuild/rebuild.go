// Package rebuild turns a feed's events into changes of whole rows.
//
// Many feeds send only the cells that changed. Each cell that was not sent is copied down from
// the row's previous version, which is the result of the key's last event or, before the first,
// the row in the base: the table as it was before the feed. With ? for a cell that was not sent:
//
//	base               id=1 name=Ann  city=Oslo
//	update 1,?,Rome    id=1 name=Ann  city=Rome
//	update 1,Anna,?    id=1 name=Anna city=Rome
//	insert 2,Bob,?     ErrUnsent, since key 2 has no earlier version
//
// Whole rows are always records in the base's layout, so a cell that is copied down keeps its
// bytes. So does a cell that was sent but is equal to the stored one, as 1.0 may be to 1.00.
//
// A run has three steps. ReadFeed stores the events, which shows the keys that they touch.
// LoadBase stores the base's rows for those keys. Replay applies the events to those rows in
// order. Events and rows both move to temporary files when they outgrow their memory.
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

// Converter converts a feed's cells to the form in which the base stores them.
type Converter interface {
	// Load moves to another of the feed's records.
	Load(image []byte)
	// Cell takes the index of one of the feed's columns. Its text is valid until the next call.
	Cell(column int) (text []byte, null bool, err error)
}

// Options describe a run.
type Options struct {
	// Plan has the base as its old table and the feed as its new one.
	Plan      *equality.Plan
	Converter Converter
	Limits    spill.Limits
	// OnKey, if set, is called once for each key, with a record of the feed that has it.
	// It runs during ReadFeed, on another goroutine.
	OnKey func(image []byte) error
	// Unchecked are the base's columns that are not compared with old values, such as one that is about to be added.
	Unchecked []int
	// KeepsDeleted is set if a deleted row stays in the base.
	KeepsDeleted bool
	// DeletesUnmarked is set if such a row cannot be told from a live one.
	DeletesUnmarked bool
	// Force turns off the checks for conflicts.
	Force bool
	// Rejects, if set, takes the events that cannot be used, which otherwise stop the run.
	Rejects *Rejects
	// SetAside, if the base remembers them, has the keys of which earlier runs rejected a record.
	SetAside *state.SetAside
	// Remedy ends the message of a conflict.
	Remedy string
	Notify func(string)
}

// Rebuilder is one run: ReadFeed, LoadBase, and then Replay. It must be closed.
type Rebuilder struct {
	options            Options
	plan               *equality.Plan
	baseSide, feedSide *stream.Side
	matcher            *equality.Matcher
	// columns has an entry for each of the base's.
	columns []column
	// key has the indexes of the key's columns in the feed.
	key []int

	store  *store
	events *spill.Ordered
	// ReadFeed sets these two.
	properties feed.Properties
	truncates  bool

	// before and after are reused to read the feed's records, and baseRow and otherRow the base's.
	before, after, baseRow, otherRow *record.Record
}

// column is one of the base's columns.
type column struct {
	// feedIndex is its index in the feed, or none.
	feedIndex int
	// pair is its number for Matcher.Differs, or none if it is in the key or is not compared.
	pair             int
	isKey, unchecked bool
	// warnedComputed is set once the user has been told that the column may be computed.
	warnedComputed bool
	// samples are some of its values in the base, if those of the feed may be encoded.
	samples [][]byte
}

const none = stream.NotSent

// New returns a Rebuilder for a plan that has a key.
func New(options Options) *Rebuilder {
	plan := options.Plan
	limits := options.Limits
	return &Rebuilder{
		options:  options,
		plan:     plan,
		baseSide: &plan.Shape.Before,
		feedSide: &plan.Shape.After,
		matcher:  plan.NewMatcher(),
		columns:  baseColumns(plan, options.Unchecked),
		key:      plan.Shape.Schema.Key,
		store:    newStore(limits.WithMemory(limits.Memory / 2)),
		events:   spill.NewOrdered(limits.WithMemory(limits.Memory / 3)),
		before:   plan.NewRecord(equality.New),
		after:    plan.NewRecord(equality.New),
		baseRow:  plan.NewRecord(equality.Old),
		otherRow: plan.NewRecord(equality.Old),
	}
}

func baseColumns(plan *equality.Plan, unchecked []int) []column {
	shape := &plan.Shape
	columns := make([]column, len(shape.Before.Columns))
	for i, index := range shape.Before.Cells {
		if index == none {
			continue
		}
		columns[index] = column{
			feedIndex: shape.After.Cells[i],
			pair:      none,
			isKey:     slices.Contains(shape.Schema.Key, i),
			unchecked: slices.Contains(unchecked, index),
		}
	}
	for i, pair := range plan.Pairs()[len(shape.Schema.Key):] {
		columns[pair.Cells[equality.Old]].pair = i
	}
	return columns
}

// Close releases the disk space.
func (r *Rebuilder) Close() {
	r.store.close()
	r.events.Close()
}

// KeyCount returns the number of keys that the events touch. After a truncate and LoadBase, that includes all the base's.
func (r *Rebuilder) KeyCount() int64 { return r.store.count }

// Truncates reports whether the events touch every row of the base, whatever its key.
func (r *Rebuilder) Truncates() bool { return r.truncates }
