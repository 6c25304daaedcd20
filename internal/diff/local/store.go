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

// store keeps the old table's rows for random access. The rows of a mapped file stay where they are. Others are
// copied to the heap or, when that is full, to a temporary file that is mapped once it is complete. Rows are
// numbered from 0.
type store struct {
	blocks []storedBlock
	// locations holds each row's block number in the upper 32 bits, and its offset in the lower.
	locations column[uint64]
	// ranks holds the rank of each row's key while isRanked is set. Otherwise hashes holds its hash.
	ranks       column[uint64]
	hashes      column[uint32]
	isRanked    bool
	seed        *equality.Seed
	droppedBits uint64
	rows        uint32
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
func (c *comparison) newStore() *store {
	return &store{
		spool: spill.NewFile(c.Limits.TempDir), arena: spill.NewArena(c.Limits.WithMemory(c.Limits.Memory / 8 * 7)),
		isRanked: true, seed: c.seed, droppedBits: c.DropHashBits,
	}
}

func (s *store) close() {
	s.spool.Close()
	s.arena.Close()
}

// row returns bytes that start with the row's record.
func (s *store) row(row uint32) []byte {
	location := *s.locations.at(row)
	return s.blocks[location>>32].data[uint32(location):]
}

// raw returns a row's record. end is the first row of the next block. Where the following row's place tells the
// length, cells is not used.
func (s *store) raw(row, end uint32, cells *record.Record) []byte {
	location := *s.locations.at(row)
	block := &s.blocks[location>>32]
	if !block.rowPerLine || row+1 == end {
		cells.Load(block.data[uint32(location):])
		return cells.Raw
	}
	line := block.data[uint32(location):uint32(*s.locations.at(row + 1))]
	if line[len(line)-1] == '\n' {
		line = line[:len(line)-1]
	}
	if len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// line returns a row's line number. It scans the block from its start, so use it only for errors.
func (s *store) line(row uint32, cells *record.Record) int64 {
	location := *s.locations.at(row)
	block := s.blocks[location>>32]
	var before record.Scanner
	before.Reset(block.data[:uint32(location)])
	for before.NextAny(cells) {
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

// errTooLarge means that load stopped early. The store has the rows so far, and the rest can still be read from the
// table.
var errTooLarge = errors.New("the old table is too large to index")

type loadedBlock struct {
	locations, ranks []uint64
	lines            int
}

// addOffsets adds some rows, and returns the room for their ranks.
func (b *loadedBlock) addOffsets(rows []record.Row) (ranks []uint64) {
	first := len(b.locations)
	end := first + len(rows)
	b.locations = slices.Grow(b.locations, len(rows))[:end]
	b.ranks = slices.Grow(b.ranks, len(rows))[:end]
	offsets := b.locations[first:]
	for i := range rows {
		offsets[i] = uint64(rows[i].Offset)
	}
	return b.ranks[first:]
}

func (c *comparison) load(ctx context.Context, s *store) error {
	old := &pausable{Table: c.tables[equality.Old]}
	err := source.Scan(ctx, old, source.Pass[loadedBlock]{
		Workers: c.Limits.Workers, BlockSize: c.Limits.BlockSize,
		NewWorker: func() func(*record.Scanner, *loadedBlock) error {
			matcher := c.plan.NewMatcher()
			row := c.newKeyRecord(equality.Old)
			batch := c.newKeyBatch(equality.Old)
			return func(rows *record.Scanner, loaded *loadedBlock) error {
				loaded.locations = loaded.locations[:0]
				loaded.ranks = loaded.ranks[:0]
				for rows.NextBatch(batch) {
					matcher.RankKeys(c.seed, equality.Old, batch, row, loaded.addOffsets(batch.Rows))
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

// canIndex reports whether the rows so far and their index fit in the system's page cache, so that random access
// will not thrash. The part of the index that exceeds the heap is written at random too, and systems allow dirty
// pages only a smaller share of the cache.
func (c *comparison) canIndex(s *store) bool {
	_, total := c.tables[equality.Old].Progress()
	mapped := max(s.onHeap+c.indexSize(s.rows)-c.Limits.Memory/8*7, 0)
	size := max(s.size, total) + mapped
	if s.isRanked {
		// Should it need the hash table after all, it keeps its ranks, and matchedOn cannot take the place of its hashes.
		size += int64(s.rows) * (8 + 4)
	}
	return s.rows < maxRows && size <= c.CacheSize && mapped <= c.CacheSize/4
}

func (s *store) add(block *source.Block, firstLine int64, loaded *loadedBlock, heapLimit int64) (err error) {
	stored := storedBlock{firstLine: firstLine, firstRow: s.rows, rowPerLine: loaded.lines == len(loaded.locations)}
	size := int64(len(block.Data))
	switch {
	case block.Stable:
		stored.data = block.Data
	case s.onHeap+size <= heapLimit && s.arena.Reserve(size):
		stored.data = slices.Clone(block.Data)
		s.onHeap += size
	default:
		stored.spooled, err = s.spool.Append(block.Data)
	}
	for i := range loaded.locations {
		loaded.locations[i] |= uint64(len(s.blocks)) << 32
	}
	err = cmp.Or(err, s.locations.append(s.arena, loaded.locations), s.addKeys(loaded.ranks))
	s.blocks = append(s.blocks, stored)
	s.rows += uint32(len(loaded.locations))
	s.size += size
	return err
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
