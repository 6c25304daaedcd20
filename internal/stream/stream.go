// Package stream connects a producer of changes to a consumer.
//
// A [Stream] sends batches to a [Sink]. Their rows are borrowed records, valid only until Consume returns. A sink
// that keeps a change copies it with [Rows.Own].
package stream

import (
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Stream is a source of changes. It runs once.
type Stream struct {
	Shape *Shape
	// Strategy names how the changes are found.
	Strategy string
	// Used, if set, returns after the run the strategy that was really used, which differs from Strategy after a
	// fallback.
	Used func() string
	// Run sends every batch to the sink. It returns nil only when the source has been read completely. After an
	// error, the batches sent so far must be discarded.
	Run func(context.Context, Sink) error
	// Totals, if set, is tried in place of Run when no change is wanted. It returns
	// nil if only Run can tell.
	Totals func(context.Context) (*Totals, error)
	// Unsettled, if set, returns after the run the number of rows that were neither sent as changes nor found unchanged.
	Unsettled func() int64
	// Amounts, if set, may be called once after a run that gave these totals.
	Amounts func(context.Context, table.Stats) (Amounts, error)
}

// Shape says how to read the rows of a stream.
type Shape struct {
	Schema        table.Schema
	Before, After Side
	// Zone, if set, is that of the timestamps which have none.
	Zone         *time.Location
	StoreOptions StoreOptions
	// KeysRepeat is set when several rows of a table may have the same key.
	KeysRepeat bool
	// Commits is set when the changes have a commit time or a position, which the output then has fields for.
	Commits bool
	// Terms are printed in every report, beside the columns that are not compared.
	Terms Terms
	// Definitions is set if the tables' definitions were compared too.
	Definitions *Definitions
	MaxChanges  ChangeLimit
}

// Definitions is what a diff with --ddl has found before it reads any row.
type Definitions struct {
	Differences []table.Difference
	Listed      []table.Listed
}

// StoreOptions has the options of a comparison that also bear on how a new value is stored.
type StoreOptions struct {
	Trim, ZeroDatesAreNull bool
	TimePrecision          time.Duration
	// Types has the kinds that the user named, by their columns' indexes in the schema.
	Types map[int]table.Kind
}

// Batch is a run of changes, valid until the sink's Consume returns.
type Batch struct {
	Changes []change.Change
	// Omitted counts the unchanged rows that are not in Changes.
	Omitted int64
	// Encoded is what the sink's encoder made of Changes.
	Encoded []byte
	// Err is the failure of a BatchEncoder. It is left to Consume, so that the first in the order of the changes is reported.
	Err error

	changed []int32
	metas   []change.Meta
}

// Reset empties the batch and keeps its storage.
func (b *Batch) Reset() {
	*b = Batch{Changes: b.Changes[:0], Encoded: b.Encoded[:0], changed: b.changed[:0], metas: b.metas[:0]}
}

// Add appends a change. It copies changed, and borrows the rows.
func (b *Batch) Add(op table.Op, before, after []byte, changed []int32) {
	start := len(b.changed)
	if len(changed) > 0 {
		b.changed = append(b.changed, changed...)
	}
	// Filling it in place is faster than appending a finished one.
	b.Changes = append(b.Changes, change.Change{})
	added := &b.Changes[len(b.Changes)-1]
	added.Op = op
	added.Before = before
	added.After = after
	added.Changed = b.changed[start:]
}

// AddChange is Add for a change of whole rows that may have a Meta. It copies the Meta, and borrows its position.
func (b *Batch) AddChange(c *change.Change) {
	b.Add(c.Op, c.Before, c.After, c.Changed)
	if c.Meta != nil {
		b.metas = append(b.metas, *c.Meta)
		b.Changes[len(b.Changes)-1].Meta = &b.metas[len(b.metas)-1]
	}
}

// Encoder appends its form of a change to dst. It belongs to one goroutine.
type Encoder func(dst []byte, change *change.Change) []byte

// BatchEncoder fills a batch's Encoded, or fails. It belongs to one goroutine.
type BatchEncoder func(*Batch) error

// Encode fills Encoded and Err. A nil encoder leaves them empty.
func (b *Batch) Encode(encode BatchEncoder) {
	if encode != nil {
		b.Err = encode(b)
	}
}

// Sink is a consumer of changes.
type Sink struct {
	// NewEncoder, if set, lets the source's workers format batches in parallel.
	NewEncoder func() Encoder
	// NewBatchEncoder takes its place for work that can fail.
	NewBatchEncoder func() BatchEncoder
	// Consume takes the batches in order, on the goroutine that called Run.
	Consume func(*Batch) error

	discards bool
}

// Encoder returns an encoder for one goroutine, or nil if the sink has none.
func (s Sink) Encoder() BatchEncoder {
	if s.NewBatchEncoder != nil {
		return s.NewBatchEncoder()
	}
	if s.NewEncoder == nil {
		return nil
	}
	encode := s.NewEncoder()
	return func(b *Batch) error {
		for i := range b.Changes {
			b.Encoded = encode(b.Encoded, &b.Changes[i])
		}
		return nil
	}
}

// NotSent is the position of a column that a side's records lack.
const NotSent = -1

// Side says where one side's records hold each column of the schema.
type Side struct {
	// Name is the table's name, safe to show.
	Name   string
	Layout *record.Layout
	// Columns are the table's own, and Cells has the index among them of each
	// column of the schema.
	Columns []source.Column
	Cells   []int
	// Dialect is the engine's SQL, and Table the parts of the table's name there.
	// A file has neither, and a query no Table.
	Dialect *sqltext.Dialect
	Table   []string
	// Script is set along with Table.
	Script *sqltext.Table
	// Style, if set, returns the date order and the decimal mark of a column's text. They are final for the rows
	// delivered so far.
	Style func(column int) value.Style
}

// Discard is the sink for when only the totals matter.
var Discard = Sink{Consume: func(*Batch) error { return nil }, discards: true}
