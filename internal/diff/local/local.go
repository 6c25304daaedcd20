// Package local compares two tables in this process, by a hash join with the old table as the build side.
//
//  1. load keeps the old table's rows where they can be read at random, and ranks their keys.
//  2. buildIndex makes a hash table of row numbers, and finds duplicate keys. If the ranks rise, it needs neither.
//  3. probe streams the new table past the index. A row with no match is an insert. A match is an update or
//     unchanged, and marks its old row.
//  4. sendDeletes reports the old rows that were never marked.
//
// A rank or a hash only finds candidates. Every match is confirmed by comparing the keys, so a collision costs time and
// never changes the result. Without a key, the whole row is the key and the tables are compared as multisets.
//
// If the old table is too large for step 1, diffPartitioned splits both tables by the hash of the key, joins each
// pair of partitions, and sorts the changes back by line. Either way, and whatever the number of workers, the
// changes come in the order of the new table, followed by the deletes in the order of the old:
//
//	old    new    changes
//	1,a    4,d    I 4,d
//	2,b    2,x    U 2,x
//	3,c    1,a    D 3,c
//
// Tables whose keys may repeat are always partitioned, and a pairer takes the place of the join.
//
// An error, such as a duplicate key, may come after some changes were sent. The caller must then discard those.
package local

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Options tune a comparison. Only Unchanged affects its result.
type Options struct {
	Limits spill.Limits
	// CacheSize is the most bytes of rows that can be read at random without thrashing.
	CacheSize int64
	// Unchanged adds the unchanged rows to the stream.
	Unchanged bool
	// Early starts reading the new table at once, instead of after the old one. It helps when a server is slow to
	// send the old one.
	Early bool
	// Watch, if set, wraps each table before its first row is read.
	Watch func(equality.Side, source.Table) source.Table
	// DropHashBits are cleared in every hash, so that tests can make keys collide.
	DropHashBits uint64
}

// comparison is what every step of one run shares.
type comparison struct {
	Options
	plan   *equality.Plan
	tables [2]source.Table
	sink   stream.Sink
	seed   *equality.Seed
}

// Diff returns the changes that turn one table into the other.
func Diff(older, newer source.Table, plan *equality.Plan, options Options) stream.Stream {
	return stream.Stream{Shape: &plan.Shape, Strategy: "local", Run: func(ctx context.Context, sink stream.Sink) error {
		c := &comparison{Options: options, plan: plan, tables: [2]source.Table{older, newer}, sink: sink, seed: equality.NewSeed()}
		err := pipeline.Guard(func() error { return c.run(ctx) })
		// If a table changed while it was read, a result cannot be trusted, and a failure is probably due to that.
		for _, t := range c.tables {
			if changed := t.Verify(); changed != nil && ctx.Err() == nil {
				return t.Info().ErrorAt(0, changed)
			}
		}
		return err
	}}
}

func (c *comparison) run(ctx context.Context) error {
	for side, t := range c.tables {
		var done func()
		c.tables[side], done = c.plan.Read(equality.Side(side), t, c.Limits)
		defer done()
		if c.Watch != nil {
			c.tables[side] = c.Watch(equality.Side(side), c.tables[side])
		}
	}
	if c.Early {
		var done func()
		c.tables[equality.New], done = Prefetch(ctx, c.tables[equality.New], c.Limits)
		defer done()
	}
	kept := c.newStore()
	defer kept.close()
	if c.plan.Shape.KeysRepeat {
		return c.diffPartitioned(ctx, kept)
	}
	err := c.load(ctx, kept)
	switch {
	case errors.Is(err, errTooLarge):
		return c.diffPartitioned(ctx, kept)
	case err != nil:
		return err
	}
	index, err := c.buildIndex(ctx, kept)
	if err != nil {
		return err
	}
	if err := c.probe(ctx, index); err != nil {
		return err
	}
	return c.sendDeletes(ctx, index)
}

// newKeyRecord returns a Record for rows of which mostly the key is read.
func (c *comparison) newKeyRecord(side equality.Side) *record.Record {
	row := c.plan.NewRecord(side)
	row.Expect(c.plan.KeyCells(side))
	return row
}

// newKeyBatch is newKeyRecord for a group of rows.
func (c *comparison) newKeyBatch(side equality.Side) *record.Batch {
	batch := record.NewBatch(&c.plan.Tables[side].Layout, groupSize)
	batch.Expect(c.plan.KeyCells(side))
	return batch
}

// faultError adds the table's name and the line to a fault.
func (c *comparison) faultError(fault *equality.Fault, oldLine, newLine int64) error {
	return c.plan.Tables[fault.Side].ErrorAt([...]int64{oldLine, newLine}[fault.Side], fault.Err)
}

// hash hashes a key from AppendKey. It has nothing to do with the hash of a rank.
func (c *comparison) hash(key []byte) uint64 { return c.seed.Hash(key) &^ c.DropHashBits }
