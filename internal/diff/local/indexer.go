package local

import (
	"bytes"
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/spill"
)

var errDuplicateKey = errors.New("a key repeats")

// buildIndex finds the old table's repeated keys. It leaves the hash table for later, if the ranks prove that there are none.
func (c *comparison) buildIndex(ctx context.Context, s *store) (_ *index, err error) {
	x := &index{store: s, rowMask: 1<<bits.Len32(s.rows) - 1}
	s.isRanked = s.isRanked && s.rows > 0
	x.hashTable = sync.OnceValue(func() error { return c.fillSlots(ctx, x) })
	if x.isRanked {
		x.firstRank = *s.ranks.at(0)
		x.lastRank = *s.ranks.at(s.rows - 1)
		x.matchedOn, err = newColumn[uint32](s.arena, s.rows)
		return x, err
	}
	err = x.hashTable()
	s.hashes.clear()
	x.matchedOn = s.hashes
	s.hashes = column[uint32]{}
	return x, err
}

// fillSlots gives each worker a range of the slots, so that none needs a lock.
func (c *comparison) fillSlots(ctx context.Context, x *index) (err error) {
	if err := x.hashRanks(); err != nil {
		return err
	}
	if x.slots, err = spill.Array[uint32](x.arena, c.slotsFor(x.rows)); err != nil {
		return err
	}
	workers, workCtx := errgroup.WithContext(ctx)
	leftOver := make([][]uint32, c.Limits.Workers)
	for i := range leftOver {
		workers.Go(func() error {
			return pipeline.Guard(func() (err error) {
				leftOver[i], err = c.newIndexer(x).fill(workCtx, len(x.slots)*i/len(leftOver), len(x.slots)*(i+1)/len(leftOver))
				return err
			})
		})
	}
	err = workers.Wait()
	last := c.newIndexer(x)
	for _, row := range slices.Concat(leftOver...) {
		if _, duplicate := last.insert(row, noSlot); duplicate != noRow && err == nil {
			err = errDuplicateKey
		}
	}
	if errors.Is(err, errDuplicateKey) {
		return last.insertInOrder(ctx)
	}
	return err
}

// indexer inserts rows. It belongs to one goroutine.
type indexer struct {
	*index
	plan    *equality.Plan
	matcher *equality.Matcher
	record  *record.Record
	keys    [2][]byte
}

func (c *comparison) newIndexer(x *index) *indexer {
	return &indexer{index: x, plan: c.plan, matcher: c.plan.NewMatcher(), record: c.plan.NewRecord(equality.Old)}
}

func (x *indexer) key(buffer int, row uint32) []byte {
	x.record.Load(x.row(row))
	x.keys[buffer] = x.matcher.AppendKey(x.keys[buffer][:0], equality.Old, x.record)
	return x.keys[buffer]
}

// noSlot stands in place of a slot number.
const noSlot = -1

// insert adds a row, and returns its slot and noRow. If a row with the same key is there already, it returns that
// row and its slot instead. If probing reaches the slot end, which belongs to another worker, it gives up and
// returns noSlot.
func (x *indexer) insert(row uint32, end int) (slot int, duplicate uint32) {
	hash := *x.hashes.at(row)
	tag := x.tag(hash)
	slot = x.home(hash)
	for x.slots[slot] != 0 {
		if entry := x.slots[slot]; entry&^x.rowMask == tag {
			duplicate = entry&x.rowMask - 1
			if *x.hashes.at(duplicate) == hash && bytes.Equal(x.key(0, row), x.key(1, duplicate)) {
				return slot, duplicate
			}
		}
		slot = x.after(slot)
		if slot == end {
			return noSlot, noRow
		}
	}
	x.slots[slot] = tag | (row + 1)
	return slot, noRow
}

// fill inserts the rows whose home is in a range of the slots, and returns the few that would run past its end.
func (x *indexer) fill(ctx context.Context, first, end int) (leftOver []uint32, err error) {
	own := make([]uint16, min(x.rows, pageSize))
	var memory machine.Prefetcher
	stop := end % len(x.slots)
	slots := x.slots
	for page, hashes := range x.hashes.pages {
		count := 0
		for i, hash := range hashes {
			// Written so that it compiles without a branch, which could not be predicted.
			own[count] = uint16(i)
			if uint(x.home(hash)-first) < uint(end-first) {
				count++
			}
		}
		for i, inPage := range own[:count] {
			if ahead := i + prefetchAhead; ahead < count {
				machine.Ask(&memory, &x.slots[x.home(hashes[own[ahead]])])
			}
			if i%prefetchAhead == 0 {
				memory.Flush()
			}
			row := uint32(page)<<pageBits + uint32(inPage)
			hash := hashes[inPage]
			if home := x.home(hash); slots[home] == 0 {
				slots[home] = x.tag(hash) | (row + 1)
				continue
			}
			if slot, duplicate := x.insert(row, stop); duplicate != noRow {
				return nil, errDuplicateKey
			} else if slot == noSlot {
				leftOver = append(leftOver, row)
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return leftOver, nil
}

// insertInOrder rebuilds the index on one goroutine once a key is known to repeat, so that the result does not
// depend on which worker came first. It inserts the last row first, which leaves each key's first row in the index.
// If the tables have a key, it returns the error for the earliest duplicate.
func (x *indexer) insertInOrder(ctx context.Context) (err error) {
	clear(x.slots)
	if !x.plan.Keyed() {
		if x.duplicates, err = spill.Array[uint32](x.arena, int(x.rows)); err != nil {
			return err
		}
	}
	first := x.rows
	second := x.rows
	for row := x.rows; row > 0; {
		row--
		if row%pageSize == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		slot, duplicate := x.insert(row, noSlot)
		if duplicate == noRow {
			continue
		}
		x.slots[slot] = x.slots[slot]&^x.rowMask | (row + 1)
		if x.duplicates != nil {
			x.duplicates[row] = duplicate
		} else if duplicate < second {
			first = row
			second = duplicate
		}
	}
	if first < x.rows {
		return x.plan.DuplicateKey(equality.Old, x.key(0, first), x.line(first, x.record), x.line(second, x.record))
	}
	return nil
}
