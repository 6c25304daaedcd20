package local

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// diffPartitioned splits both tables by the hash of the key, joins each pair of
// partitions, and sorts the changes back into the order of their lines.
func (c *comparison) diffPartitioned(ctx context.Context, started *store) error {
	// Each side's partitions take an eighth, the sorter a quarter and the joins the rest.
	eighth := c.Limits.Memory / 8
	var sides [2]*spill.Partitions
	for side, t := range [2]source.Table{started.rewind(c.tables[equality.Old]), c.tables[equality.New]} {
		sides[side] = spill.NewPartitions(c.Limits.WithMemory(eighth))
		defer sides[side].Close()
		if err := c.partition(ctx, equality.Side(side), t, sides[side]); err != nil {
			return err
		}
		started.close()
	}
	sorter := stream.NewSorter(c.Limits.WithMemory(2 * eighth))
	defer sorter.Close()
	if err := c.joinPartitions(ctx, sides, 4*eighth, sorter); err != nil {
		return err
	}
	sides[equality.Old].Close()
	sides[equality.New].Close()
	return sorter.Drain(ctx, c.sink)
}

func (c *comparison) partition(ctx context.Context, side equality.Side, t source.Table, into *spill.Partitions) error {
	return source.Scan(ctx, t, source.Pass[entryBatch]{
		Workers: c.Limits.Workers, BlockSize: c.Limits.BlockSize, LowMemory: true,
		NewWorker: func() func(*record.Scanner, *entryBatch) error {
			matcher := c.plan.NewMatcher()
			row := c.newKeyRecord(side)
			var key []byte
			return func(rows *record.Scanner, entries *entryBatch) error {
				entries.reset(c.Limits.BlockSize)
				for rows.Next(row) {
					key = matcher.AppendKey(key[:0], side, row)
					entries.add(partitionOf(c.hash(key), 0), int32(rows.Line), key, row.Raw)
				}
				return nil
			}
		},
		Deliver: func(_ *source.Block, firstLine int64, entries *entryBatch) error {
			return entries.addTo(into, firstLine)
		},
	})
}

// joinResults gathers what the joins of all partitions find.
type joinResults struct {
	sync.Mutex
	// sorter is nil when only repeated keys are looked for.
	sorter *stream.Sorter
	// failures holds the failure with the lowest line on each side.
	failures [2]failure
}

type failure struct {
	line int64
	err  error
}

func (c *comparison) joinPartitions(ctx context.Context, sides [2]*spill.Partitions, memory int64, sorter *stream.Sorter) error {
	results := &joinResults{sorter: sorter}
	workers, ctx := errgroup.WithContext(ctx)
	var next atomic.Int32
	for range c.Limits.Workers {
		workers.Go(func() error {
			j := c.newJoiner(results, memory/int64(c.Limits.Workers))
			join := func(index uint8) error { return j.joinOrSplit(ctx, sides, index, 1) }
			if c.plan.Shape.KeysRepeat {
				p := j.newPairer()
				defer p.arena.Close()
				join = func(index uint8) error {
					return pipeline.Guard(func() error { return p.pairPartition(ctx, sides, index) })
				}
			}
			for index := next.Add(1) - 1; index < spill.Fanout; index = next.Add(1) - 1 {
				if err := join(uint8(index)); err != nil {
					return err
				}
			}
			return j.flush()
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return cmp.Or(results.failures[equality.Old].err, results.failures[equality.New].err)
}

// joinOrSplit joins a pair of partitions, after splitting them if they are too large.
func (j *joiner) joinOrSplit(ctx context.Context, sides [2]*spill.Partitions, index uint8, level int) error {
	var entries, size int64
	for _, partitions := range sides {
		if partitions != nil {
			sideEntries, sideSize := partitions.Size(index)
			entries += sideEntries
			size += sideSize
		}
	}
	needed := size + entries*keyTableCost
	room := max(j.memory/2, 1)
	switch {
	case entries == 0 || ctx.Err() != nil:
		return ctx.Err()
	// A partition that is still too large at the last level holds a few keys many times over. It fits, since a join
	// keeps each key once.
	case needed <= room || entries <= 2 || level == partitionLevels:
		return j.join(sides, index)
	}
	// More parts than are needed would be written in tiny pieces.
	parts := min(2*(needed/room+1), spill.Fanout)
	var finer [2]*spill.Partitions
	var stored []byte
	for side := range finer {
		finer[side] = spill.NewFewPartitions(j.Limits.WithMemory(j.memory/(4*partitionLevels)), parts)
		defer finer[side].Close()
		err := readEntries(sides[side], index, func(e *entry) error {
			stored = appendEntry(stored[:0], 0, e.key, e.record)
			return addRun(finer[side], uint8(int64(partitionOf(j.hash(e.key), level))%parts), e.line, 1, stored)
		})
		if err != nil {
			return err
		}
	}
	for index := range parts {
		if err := j.joinOrSplit(ctx, finer, uint8(index), level+1); err != nil {
			return err
		}
	}
	return nil
}
