package local

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// store keeps the old table's rows within reach: where they lie if the table is
// mapped, else on the heap, else in a spool that is mapped once it is complete.
// Rows are numbered from 0.
type store struct {
	blocks []storedBlock
	// places holds each row's block in its upper half, and its offset in the lower.
	places column[uint64]
	// hashes holds the hash of each row's key.
	hashes column[uint32]
	rows   uint32
	// size is the bytes of all rows, and onHeap of those that count as memory.
	size, onHeap int64
	spool        *spill.File
	// arena holds the columns and the index.
	arena *spill.Arena
}

type storedBlock struct {
	data      []byte
	spooled   spill.Extent
	firstLine int64
	firstRow  uint32
	// rowPerLine is set when no line is blank and no row takes several.
	rowPerLine bool
}

// newStore leaves an eighth of the memory for the keys that the new table inserts.
func newStore(limits spill.Limits) *store {
	return &store{spool: spill.NewFile(limits.TempDir), arena: spill.NewArena(limits.WithMemory(limits.Memory / 8 * 7))}
}

func (s *store) close() {
	s.spool.Close()
	s.arena.Close()
}

// row returns bytes that start with the row's record.
func (s *store) row(row uint32) []byte {
	place := *s.places.at(row)
	return s.blocks[place>>32].data[uint32(place):]
}

// line counts from the start of the row's block, and is too slow for any but errors.
func (s *store) line(row uint32, cells *record.Record) int64 {
	place := *s.places.at(row)
	block := s.blocks[place>>32]
	var before record.Scanner
	for before.Reset(block.data[:uint32(place)]); before.NextAny(cells); {
	}
	return block.firstLine + int64(before.Lines)
}

// rowsOf returns the range of the rows in a block.
func (s *store) rowsOf(block int) (first, end uint32) {
	if block+1 < len(s.blocks) {
		return s.blocks[block].firstRow, s.blocks[block+1].firstRow
	}
	return s.blocks[block].firstRow, s.rows
}

// errTooLarge leaves the store with the start of the table, and the table with the rest.
var errTooLarge = errors.New("the old table is too large to index")

type loadedBlock struct {
	places []uint64
	hashes []uint32
	lines  int
}

func (c *comparison) load(ctx context.Context, s *store) error {
	old := &pausable{Table: c.tables[equality.Old]}
	err := source.Scan(ctx, old, source.Pass[loadedBlock]{
		Workers: c.Limits.Workers, BlockSize: c.Limits.BlockSize,
		NewWorker: func() func(*record.Scanner, *loadedBlock) error {
			matcher := c.plan.NewMatcher()
			row := c.plan.NewRecord(equality.Old)
			return func(rows *record.Scanner, loaded *loadedBlock) error {
				loaded.places = loaded.places[:0]
				loaded.hashes = loaded.hashes[:0]
				for rows.Next(row) {
					loaded.places = append(loaded.places, uint64(rows.Offset))
					loaded.hashes = append(loaded.hashes, uint32(c.hashKey(matcher, equality.Old, row)))
				}
				loaded.lines = rows.Lines
				return nil
			}
		},
		Deliver: func(block *source.Block, firstLine int64, loaded *loadedBlock) error {
			err := s.add(block, firstLine, loaded, c.Limits.Memory/4)
			if !c.canIndex(s) {
				old.paused.Store(true)
			}
			return err
		},
	})
	if err == nil {
		err = s.mapSpool()
	}
	if err == nil && old.paused.Load() {
		return errTooLarge
	}
	return err
}

// canIndex reports whether the table so far can be read at random. What the heap cannot
// hold of its index is also written at random, which systems allow for less of their cache.
func (c *comparison) canIndex(s *store) bool {
	_, total := c.tables[equality.Old].Progress()
	mapped := max(s.onHeap+c.indexSize(s.rows)-c.Limits.Memory/8*7, 0)
	return s.rows < mostRows && max(s.size, total)+mapped <= c.CacheSize && mapped <= c.CacheSize/4
}

func (s *store) add(block *source.Block, firstLine int64, loaded *loadedBlock, heapLimit int64) (err error) {
	stored := storedBlock{firstLine: firstLine, firstRow: s.rows, rowPerLine: loaded.lines == len(loaded.places)}
	size := int64(len(block.Data))
	switch {
	case block.Lasting:
		stored.data = block.Data
	case s.onHeap+size <= heapLimit && s.arena.Reserve(size):
		stored.data = slices.Clone(block.Data)
		s.onHeap += size
	default:
		stored.spooled, err = s.spool.Append(block.Data)
	}
	for i := range loaded.places {
		loaded.places[i] |= uint64(len(s.blocks)) << 32
	}
	s.blocks = append(s.blocks, stored)
	s.rows += uint32(len(loaded.places))
	s.size += size
	return cmp.Or(err, s.places.append(s.arena, loaded.places), s.hashes.append(s.arena, loaded.hashes))
}

func (s *store) mapSpool() error {
	spool, err := s.spool.Map()
	if err != nil {
		return err
	}
	for i, block := range s.blocks {
		if block.spooled.Size > 0 {
			s.blocks[i].data = spool[block.spooled.Offset:][:block.spooled.Size]
		}
	}
	return nil
}
