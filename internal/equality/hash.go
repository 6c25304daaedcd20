package equality

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Seed selects a hash function. It is random, so that no table makes its keys collide in every run.
type Seed struct {
	long  maphash.Seed
	words [3]uint64
}

// NewSeed returns another Seed each time.
func NewSeed() *Seed {
	return &Seed{long: maphash.MakeSeed(), words: [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}} //nolint:gosec // a collision costs only time
}

// Hash mixes a short text by two multiplications, which take less time than the call of maphash.
func (s *Seed) Hash(text []byte) uint64 {
	var head, tail uint64
	size := len(text)
	switch {
	case size > 16:
		return maphash.Bytes(s.long, text)
	case size >= 8:
		head = binary.LittleEndian.Uint64(text)
		tail = binary.LittleEndian.Uint64(text[size-8:])
	case size >= 4:
		head = uint64(binary.LittleEndian.Uint32(text))
		tail = uint64(binary.LittleEndian.Uint32(text[size-4:]))
	case size > 0:
		head = uint64(text[0]) | uint64(text[size/2])<<8 | uint64(text[size-1])<<16
	}
	return fold(fold(head^s.words[0], tail^s.words[1])^uint64(len(text)), s.words[2]|1)
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// HashKey returns a hash that is the same for two rows whose keys are equal.
func (m *Matcher) HashKey(seed *Seed, side Side, row *record.Record) (hash uint64) {
	for i := range m.plan.identity {
		hash = combine(hash, m.hashCell(seed, side, &m.plan.identity[i], row))
	}
	return hash
}

// HashKeys is HashKey for each row of a batch that expects the KeyCells. It may move row to any of them.
func (m *Matcher) HashKeys(seed *Seed, side Side, batch *record.Batch, row *record.Record, hashes []uint64) {
	clear(hashes)
	layout := &m.plan.Tables[side].Layout
	for i := range m.plan.identity {
		r := &m.plan.identity[i]
		cell := r.cells[side]
		for index := range hashes {
			field := batch.Field(index, cell)
			if r.verbatim && layout.IsText(field) || r.integersAreCanonical && isPlainInteger(field) && layout.IsText(field) {
				hashes[index] = combine(hashes[index], seed.Hash(field))
				continue
			}
			batch.Load(index, row)
			hashes[index] = combine(hashes[index], m.hashCell(seed, side, r, row))
		}
	}
}

// isPlainInteger reports whether text is a positive integer as its canonical form has it.
func isPlainInteger(text []byte) bool { return value.IsDigits(text) && text[0] != '0' }

func (m *Matcher) hashCell(seed *Seed, side Side, r *rule, row *record.Record) uint64 {
	text, null := r.key(side, row, &m.scratch[side])
	if null {
		return 0
	}
	return seed.Hash(text)
}

// combine makes a hash depend on the order of the cells.
func combine(hash, cell uint64) uint64 { return (hash^hash>>32)*0x9e3779b97f4a7c15 + cell }
