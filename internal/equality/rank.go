package equality

import (
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
)

// RankKey returns a number that is the same for two rows whose keys are equal, and seldom for others. For a key of
// one column it rises with the whole numbers from 0 to 15 digits. It is no hash until Spread has mixed it.
func (m *Matcher) RankKey(seed *Seed, side Side, row *record.Record) (rank uint64) {
	for i := range m.plan.identity {
		rank = seed.combine(rank, m.rankCell(seed, side, &m.plan.identity[i], row))
	}
	return rank
}

// RankKeys is RankKey for each row of a batch that expects the KeyCells. It may move row to any of them.
func (m *Matcher) RankKeys(seed *Seed, side Side, batch *record.Batch, row *record.Record, ranks []uint64) {
	clear(ranks)
	layout := &m.plan.Tables[side].Layout
	for i := range m.plan.identity {
		r := &m.plan.identity[i]
		cell := r.cells[side]
		for index := range ranks {
			field := batch.Field(index, cell)
			if layout.IsText(field) && (r.verbatim || r.isCanonicalInteger(field)) {
				ranks[index] = seed.combine(ranks[index], seed.rank(field))
				continue
			}
			batch.Load(index, row)
			ranks[index] = seed.combine(ranks[index], m.rankCell(seed, side, r, row))
		}
	}
}

// isCanonicalInteger reports whether key would surely return a cell's text as it is.
func (r *rule) isCanonicalInteger(text []byte) bool {
	return r.integersAreCanonical && value.IsDigits(text) && text[0] != '0'
}

func (m *Matcher) rankCell(seed *Seed, side Side, r *rule, row *record.Record) uint64 {
	text, null := r.key(side, row, &m.scratch[side])
	if null {
		return 0
	}
	return seed.rank(text)
}

// combine makes a rank or a hash depend on the order of the cells. It leaves that of the first cell as it is.
func (s *Seed) combine(earlier, cell uint64) uint64 {
	return fold(fold(earlier, s.words[0]|1), s.words[1]|1) + cell
}

// rank reads a text of up to 7 bytes as one number. A longer number gets four bits for its length, and four for each
// digit. Any other text is hashed.
//
//	1003         0x0000000031303033
//	1234567890   0xa000001234567890
func (s *Seed) rank(text []byte) (rank uint64) {
	const (
		zeros      = 0x3030303030303030
		highHalves = 0xf0f0f0f0f0f0f0f0
	)
	size := uint(len(text))
	switch {
	case size < 4:
		for _, b := range text {
			rank = rank<<8 | uint64(b)
		}
		return rank
	case size < 8:
		return uint64(binary.BigEndian.Uint32(text))<<(8*(size-4)&63) | uint64(binary.BigEndian.Uint32(text[size-4:]))
	case size < 16:
		head := binary.BigEndian.Uint64(text) ^ zeros
		tail := binary.BigEndian.Uint64(text[size-8:]) ^ zeros
		if (head|tail)&highHalves == 0 {
			return uint64(size)<<60 | packHalves(head>>(8*(16-size)))<<32 | packHalves(tail)
		}
	}
	return s.Hash(text)
}

// packHalves joins the low halves of eight bytes whose high halves are 0.
func packHalves(word uint64) uint64 {
	word = (word | word>>4) & 0x00ff00ff00ff00ff
	word = (word | word>>8) & 0x0000ffff0000ffff
	return (word | word>>16) & 0xffffffff
}
