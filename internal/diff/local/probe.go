package local

import (
	"context"
	"io"
	"math"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// probedBlock is what a worker found out about a block of the new table. What
// depends on other blocks, namely whether a key was seen before, is left to delivery.
type probedBlock struct {
	batch   stream.Batch
	matches []match
	// inserted holds the keys that the old table lacks.
	inserted      entryBatch
	insertedRanks rise
	// fault, if set, is in the last of the matches.
	fault *equality.Fault
}

func (p *probedBlock) reset(blockSize int) {
	p.batch.Reset()
	p.inserted.reset(blockSize)
	p.matches = p.matches[:0]
	p.insertedRanks = rise{}
	p.fault = nil
}

type match struct {
	row  uint32
	line int32
}

// probe streams the new table past the index, and sends all but the deletes.
func (c *comparison) probe(ctx context.Context, x *index) error {
	spare := c.Limits.Memory - x.arena.OnHeap()
	if x.isRanked {
		// The hashes and the slots may still be needed. The arena keeps to seven eighths.
		spare = max(spare-4*int64(x.rows)-4*int64(c.slotsFor(x.rows)), c.Limits.Memory/8)
	}
	inserted := spill.NewPartitions(c.Limits.WithMemory(spare / 2))
	defer inserted.Close()
	var insertedRanks rise
	encode := c.sink.Encoder()
	err := source.Scan(ctx, c.tables[equality.New], source.Pass[probedBlock]{
		Workers: c.Limits.Workers, BlockSize: c.Limits.BlockSize,
		NewWorker: func() func(*record.Scanner, *probedBlock) error {
			finder := c.newFinder(x)
			encode := c.sink.Encoder()
			return func(rows *record.Scanner, probed *probedBlock) error {
				if err := finder.chooseSearch(); err != nil {
					return err
				}
				finder.probeBlock(rows, probed)
				if c.plan.Keyed() {
					probed.batch.Encode(encode)
				}
				return nil
			}
		},
		Deliver: func(_ *source.Block, firstLine int64, probed *probedBlock) error {
			if c.plan.Keyed() {
				if err := c.claimKeys(x, probed.matches, firstLine); err != nil {
					return err
				}
				if probed.fault != nil {
					last := probed.matches[len(probed.matches)-1]
					return c.faultError(probed.fault, x.line(last.row, c.plan.NewRecord(equality.Old)), firstLine+int64(last.line))
				}
				insertedRanks.join(probed.insertedRanks)
				if err := probed.inserted.addTo(inserted, firstLine); err != nil {
					return err
				}
			} else {
				c.claimDuplicates(x, probed)
				probed.batch.Encode(encode)
			}
			return c.sink.Consume(&probed.batch)
		},
	})
	x.slots = nil
	x.ranks = column[uint64]{}
	if err != nil || !insertedRanks.hasFallen {
		return err
	}
	return c.joinPartitions(ctx, [2]*spill.Partitions{equality.New: inserted}, spare/2, nil)
}

// claimKeys marks old rows as matched. If one is marked already, the new table has its key twice.
func (c *comparison) claimKeys(x *index, matches []match, firstLine int64) error {
	var memory machine.Prefetcher
	for i, m := range matches {
		if ahead := i + prefetchAhead; ahead < len(matches) && matches[ahead].row != m.row+prefetchAhead {
			machine.Ask(&memory, x.matchedOn.at(matches[ahead].row))
		}
		if i%prefetchAhead == 0 {
			memory.Flush()
		}
		line := firstLine + int64(m.line)
		matchedOn := x.matchedOn.at(m.row)
		if *matchedOn != 0 {
			return c.plan.DuplicateKey(equality.New, c.newIndexer(x).key(0, m.row), int64(*matchedOn), line)
		}
		*matchedOn = uint32(min(max(line, 1), math.MaxUint32))
	}
	return nil
}

// claimDuplicates is claimKeys for tables without a key. It gives each matched row the first equal old row that is
// still unmatched. If none is left, the row is an insert after all.
func (c *comparison) claimDuplicates(x *index, probed *probedBlock) {
	batch := &probed.batch
	matches := probed.matches
	kept := batch.Changes[:0]
	for _, change := range batch.Changes {
		if change.Op == table.Unchanged {
			if !x.claimDuplicate(matches[0].row) {
				change.Op = table.Insert
				change.Before = nil
			}
			matches = matches[1:]
		}
		if change.Op == table.Unchanged && !c.Unchanged {
			batch.Omitted++
		} else {
			kept = append(kept, change)
		}
	}
	batch.Changes = kept
}

func (x *index) claimDuplicate(first uint32) bool {
	row := first
	if *x.matchedOn.at(first) != 0 {
		if x.duplicates == nil || x.duplicates[first] == 0 {
			return false
		}
		row = x.duplicates[first]
		x.duplicates[first] = x.duplicates[row]
	}
	*x.matchedOn.at(row) = 1
	return true
}

type deletesJob struct {
	first, end uint32
	batch      stream.Batch
}

// sendDeletes sends the old rows that nothing matched.
func (c *comparison) sendDeletes(ctx context.Context, x *index) error {
	const bytesAhead = 4 << 10
	block := 0
	return pipeline.Run(ctx, c.Limits.Workers, pipeline.Stages[deletesJob]{
		Read: func(_ context.Context, job *deletesJob) error {
			if block == len(x.blocks) {
				return io.EOF
			}
			job.first, job.end = x.rowsOf(block)
			block++
			return nil
		},
		NewWorker: func() func(*deletesJob) error {
			old := c.newKeyRecord(equality.Old)
			encode := c.sink.Encoder()
			return func(job *deletesJob) error {
				job.batch.Reset()
				for row := job.first; row < job.end; row++ {
					if *x.matchedOn.at(row) != 0 {
						continue
					}
					raw := x.raw(row, job.end, old)
					job.batch.Add(table.Delete, raw, nil, nil)
					// Where one row is deleted, many after it often are.
					if rest := x.row(row); len(rest) > bytesAhead {
						machine.PrefetchBytes(rest[bytesAhead:], min(len(raw), longestPrefetch))
					}
				}
				job.batch.Encode(encode)
				return nil
			}
		},
		Deliver: func(job *deletesJob) error { return c.sink.Consume(&job.batch) },
	})
}
