package parquet

import (
	"bytes"
	"encoding/binary"
	"math"

	pq "github.com/parquet-go/parquet-go"
)

// Summary is what some rows hold in one column.
type Summary struct {
	Nulls int64
	// Least and Greatest are cells as they were given. They hold only if HasBounds says so.
	Least, Greatest []byte
	// order is how the cells compare. lowest and highest are the ranks of the two, if they compare by rank.
	order           order
	lowest, highest rank
}

// rank is a signed integer of 128 bits, which only the longest decimals need.
type rank struct {
	high int64
	low  uint64
}

func (r rank) isBelow(other rank) bool {
	return r.high < other.high || r.high == other.high && r.low < other.low
}

type order uint8

const (
	noValues order = iota
	byBytes
	byRank
	// unordered is for a type without bounds, and for floats among which is NaN.
	unordered
)

// HasBounds reports whether all values are known to lie from Least to Greatest.
func (s *Summary) HasBounds() bool { return s.order == byBytes || s.order == byRank }

func (s *Summary) reset() { *s = Summary{Least: s.Least[:0], Greatest: s.Greatest[:0]} }

func (s *Summary) addText(text []byte) {
	// The first byte decides for nearly all.
	if len(text) > 0 && len(s.Least) > 0 && text[0] > s.Least[0] && text[0] < s.Greatest[0] {
		return
	}
	if s.order == noValues || bytes.Compare(text, s.Least) < 0 {
		s.Least = append(s.Least[:0], text...)
	}
	if s.order == noValues || bytes.Compare(text, s.Greatest) > 0 {
		s.Greatest = append(s.Greatest[:0], text...)
	}
	s.order = byBytes
}

func (s *Summary) addValue(value pq.Value, p *page, text []byte) {
	// With its highest bit flipped, an unsigned integer ranks as a signed one.
	var flip int64
	if p.isUnsigned {
		flip = math.MinInt64
	}
	switch kind := value.Kind(); {
	case kind == pq.Boolean:
		s.addRanked(rank{high: int64(value.Byte())}, text)
	case kind == pq.Int32:
		s.addRanked(rank{high: int64(value.Int32() ^ int32(flip>>32))}, text)
	case kind == pq.Int64:
		s.addRanked(rank{high: value.Int64() ^ flip}, text)
	case kind == pq.FixedLenByteArray && p.isDecimal:
		unscaled := value.ByteArray()
		s.addRanked(rank{int64(binary.BigEndian.Uint64(unscaled)), binary.BigEndian.Uint64(unscaled[8:])}, text)
	case kind == pq.Float:
		s.addFloat(float64(value.Float()), text)
	case kind == pq.Double:
		s.addFloat(value.Double(), text)
	default:
		s.order = unordered
	}
}

func (s *Summary) addFloat(number float64, text []byte) {
	bits := int64(math.Float64bits(number))
	if bits < 0 {
		// The bits of a negative number ascend as it falls.
		bits ^= math.MaxInt64
	}
	if math.IsNaN(number) {
		s.order = unordered
	}
	s.addRanked(rank{high: bits}, text)
}

func (s *Summary) addRanked(r rank, text []byte) {
	if s.order == unordered {
		return
	}
	if s.order == noValues || r.isBelow(s.lowest) {
		s.lowest = r
		s.Least = append(s.Least[:0], text...)
	}
	if s.order == noValues || s.highest.isBelow(r) {
		s.highest = r
		s.Greatest = append(s.Greatest[:0], text...)
	}
	s.order = byRank
}

func (s *Summary) add(other *Summary) {
	s.Nulls += other.Nulls
	switch other.order {
	case byBytes:
		s.addText(other.Least)
		s.addText(other.Greatest)
	case byRank:
		s.addRanked(other.lowest, other.Least)
		s.addRanked(other.highest, other.Greatest)
	case unordered:
		s.order = unordered
	}
}
