package local

import (
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// entry is a row in a partition.
//
// A partition is a series of runs, one for each block that had rows for it. A run is the block's first line number
// and a length-prefixed list of entries. An entry is stored as its line relative to that number, its key and its
// record.
type entry struct {
	line        int64
	key, record []byte
}

// partitionLevels is how often a partition can be split: once for each byte of
// a hash's upper half. The lower half is for hash tables.
const partitionLevels = 4

func partitionOf(hash uint64, level int) uint8 { return uint8(hash >> (56 - 8*level)) }

func appendEntry(dst []byte, line int64, key, record []byte) []byte {
	return spill.AppendField(spill.AppendField(binary.AppendUvarint(dst, uint64(line)), key), record)
}

func addRun(partitions *spill.Partitions, index uint8, firstLine int64, count int, entries []byte) error {
	var room [2 * binary.MaxVarintLen64]byte
	head := binary.AppendUvarint(binary.AppendUvarint(room[:0], uint64(firstLine)), uint64(len(entries)))
	return partitions.Add(index, count, head, entries)
}

// entryBatch holds a block's entries, by partition, until delivery tells on which line the block starts.
type entryBatch struct {
	runs   [spill.Fanout][]byte
	counts [spill.Fanout]int32
}

// reset keeps the storage, unless uneven blocks have made it far larger than one needs.
func (b *entryBatch) reset(blockSize int) {
	held := 0
	for i, run := range &b.runs {
		b.runs[i] = run[:0]
		b.counts[i] = 0
		held += cap(run)
	}
	if held > 32*blockSize {
		clear(b.runs[:])
	}
}

func (b *entryBatch) add(partition uint8, line int32, key, record []byte) {
	b.runs[partition] = appendEntry(b.runs[partition], int64(line), key, record)
	b.counts[partition]++
}

func (b *entryBatch) addTo(partitions *spill.Partitions, firstLine int64) error {
	for i, count := range &b.counts {
		if count == 0 {
			continue
		}
		if err := addRun(partitions, uint8(i), firstLine, int(count), b.runs[i]); err != nil {
			return err
		}
	}
	return nil
}

// readEntries visits a partition's entries in the order of their lines. Nil partitions have none.
func readEntries(partitions *spill.Partitions, index uint8, visit func(*entry) error) error {
	if partitions == nil {
		return nil
	}
	var e entry
	return partitions.Read(index, func(chunk []byte) error {
		for len(chunk) > 0 {
			firstLine, size := binary.Uvarint(chunk)
			var run []byte
			run, chunk = spill.Field(chunk[size:])
			for len(run) > 0 {
				line, size := binary.Uvarint(run)
				e.line = int64(firstLine + line)
				e.key, run = spill.Field(run[size:])
				e.record, run = spill.Field(run)
				if err := visit(&e); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
