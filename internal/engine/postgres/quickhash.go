package postgres

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// quickHash chains hashtextextended, the function behind hash partitions, over the cells: each result is the
// seed for the next cell. An integer is XORed into the seed, which saves converting it to text. A last round on
// empty text scatters the results for cells that differ only near their end.
type quickHash struct{}

// quickHashes has none for a database in another encoding, where the server would hash other bytes.
func (d dialect) quickHashes() []engine.QuickHash {
	if !d.utf8 {
		return nil
	}
	return []engine.QuickHash{quickHash{}}
}

func (quickHash) Compatible(a, b *engine.Column) bool {
	return a.Kind == b.Kind && (a.Kind != table.Float || a.Size == b.Size)
}

// seedOf is both the first seed and what stands for a NULL integer.
func seedOf(salt string) int64 { return engine.MD5.Digest([]byte(salt)) }

func (quickHash) SQL(cells []engine.Operand, salt string) string {
	d := dialect{utf8: true}
	round := func(text, seed string) string {
		return fmt.Sprintf(`hashtextextended(%s COLLATE "C", %s)`, text, seed)
	}
	hash := round(d.Text(""), strconv.FormatInt(seedOf(salt), 10))
	for _, cell := range cells {
		if cell.Kind == table.Integer {
			hash = round(d.Text(""), fmt.Sprintf("%s # coalesce(%s::bigint, %d)", hash, cell.SQL, seedOf(salt)))
			continue
		}
		text := d.Canonical(cell, cell.Column, cell.Kind)
		if value.Family(cell.Kind) == table.Timestamp {
			text = d.Output(cell)
		}
		hash = round("coalesce("+text+", "+d.Text(salt)+")", hash)
	}
	return fmt.Sprintf("(%s & %d)", round(d.Text(""), hash), engine.QuickHashMask)
}

func (quickHash) Func(columns []*engine.Column, salt string) func([]engine.Value) int64 {
	seed := uint64(seedOf(salt))
	first := hashText(nil, seed)
	var text []byte
	return func(values []engine.Value) int64 {
		hash := first
		for i, cell := range values {
			kind := columns[i].Kind
			switch {
			case kind == table.Integer && cell.Null:
				hash = hashText(nil, hash^seed)
			case kind == table.Integer:
				hash = hashInteger(cell.Text, hash)
			case cell.Null:
				hash = hashText([]byte(salt), hash)
			default:
				text = appendHashed(text[:0], kind, cell.Text)
				hash = hashText(text, hash)
			}
		}
		return int64(hashText(nil, hash) & engine.QuickHashMask)
	}
}

// hashInteger hashes a number that is beyond bigint as text, so that it equals none of the server's.
func hashInteger(text []byte, seed uint64) uint64 {
	number, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return hashText(text, seed)
	}
	return hashText(nil, seed^uint64(number))
}

// appendHashed formats a value as quickHash.SQL does.
func appendHashed(dst []byte, kind table.Kind, text []byte) []byte {
	if value.Family(kind) != table.Timestamp {
		return value.AppendCanonical(dst, kind, text)
	}
	text, inUTC := bytes.CutSuffix(text, []byte("Z"))
	day, clock, hasClock := bytes.Cut(text, []byte("T"))
	dst = append(dst, day...)
	if hasClock {
		dst = append(append(dst, ' '), clock...)
	}
	if inUTC {
		dst = append(dst, "+00"...)
	}
	return dst
}

// hashText is hashtextextended on a little-endian server: Bob Jenkins's lookup3 with PostgreSQL's start.
func hashText(text []byte, seed uint64) uint64 {
	const blockSize = 12
	start := 0x9e3779b9 + 3923095 + uint32(len(text))
	a := start
	b := start
	c := start
	if seed != 0 {
		a, b, c = mix(a+uint32(seed>>32), b+uint32(seed), c)
	}
	word := binary.LittleEndian.Uint32
	for ; len(text) >= blockSize; text = text[blockSize:] {
		a, b, c = mix(a+word(text), b+word(text[4:]), c+word(text[8:]))
	}
	var rest [blockSize]byte
	copy(rest[:], text)
	a += word(rest[:])
	b += word(rest[4:])
	c += word(rest[8:]) << 8

	c = (c ^ b) - bits.RotateLeft32(b, 14)
	a = (a ^ c) - bits.RotateLeft32(c, 11)
	b = (b ^ a) - bits.RotateLeft32(a, 25)
	c = (c ^ b) - bits.RotateLeft32(b, 16)
	a = (a ^ c) - bits.RotateLeft32(c, 4)
	b = (b ^ a) - bits.RotateLeft32(a, 14)
	c = (c ^ b) - bits.RotateLeft32(b, 24)
	return uint64(b)<<32 | uint64(c)
}

// mix has six steps, in which the three words take turns.
func mix(a, b, c uint32) (_, _, _ uint32) {
	for _, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
		a = (a - c) ^ bits.RotateLeft32(c, rotation)
		c += b
		a, b, c = b, c, a
	}
	return a, b, c
}
