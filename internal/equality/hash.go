package equality

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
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

// Spread makes a hash of a rank.
func (s *Seed) Spread(rank uint64) uint64 {
	return fold(fold(rank^s.words[0], s.words[1]|1), s.words[2]|1)
}
