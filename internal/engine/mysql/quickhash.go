package mysql

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// quickHash multiplies two salted checksums of the joined cells. One would have too few bits.
// Adding them would not do either: a CRC is linear, so two rows that swap a value would often
// leave the sum as it was.
type quickHash struct {
	// hasCRC32C makes CRC32C the second checksum, which MariaDB has from 10.8 on. Otherwise the second is the
	// CRC-32 of the text in hex.
	hasCRC32C bool
}

var (
	mysqlHashes   = []engine.QuickHash{quickHash{}}
	mariaDBHashes = []engine.QuickHash{quickHash{hasCRC32C: true}, quickHash{}}
)

func (quickHash) Compatible(a, b *engine.Column) bool {
	return a.Kind == b.Kind && a.Scale == b.Scale && isLatin1(a) == isLatin1(b) && (a.Kind != table.Float || a.Size == b.Size)
}

// isLatin1 reports whether a column is hashed in that character set, if it is the only free text.
// Converting it would cost the server as much as hashing it.
func isLatin1(c *engine.Column) bool { return isString(c) && strings.HasPrefix(c.Collation, "latin1_") }

func isUTF8(c *engine.Column) bool {
	return isString(c) && (strings.HasPrefix(c.Collation, "utf8") || strings.HasPrefix(c.Collation, "ascii_"))
}

func masksOf(salt string) (first, second uint32) {
	return uint32(engine.MD5.Digest([]byte(salt))), uint32(engine.SHA256.Digest([]byte(salt)))
}

// hashedAsPrinted reports whether a column is hashed as the server prints it, with all the digits of its Scale.
func hashedAsPrinted(c *engine.Column) bool {
	return c.Kind == table.Integer || c.Kind == table.Decimal || value.Family(c.Kind) == table.Timestamp
}

// countFreeText counts the columns whose text may hold anything.
func countFreeText(columns []*engine.Column) (count int) {
	for _, column := range columns {
		if !hashedAsPrinted(column) {
			count++
		}
	}
	return count
}

// separatorsOf returns the separator between cells, and the text that stands for NULL. Each byte costs the
// server time, so the separator is salted only if two columns of free text could make it ambiguous.
func separatorsOf(columns []*engine.Column, salt string) (separator, null string) {
	if countFreeText(columns) <= 1 {
		return "|", "-" + salt
	}
	return "|" + salt, "-" + salt
}

// join is SQL for the text that is hashed.
func join(cells []engine.Operand, salt string) string {
	var d dialect
	var columns []*engine.Column
	for _, cell := range cells {
		columns = append(columns, cell.Column)
	}
	// Constants in another character set would have the server convert each row.
	characterSet := "utf8mb4"
	parts := make([]string, len(cells))
	for i, cell := range cells {
		switch {
		case value.Family(cell.Kind) == table.Timestamp:
			parts[i] = cell.SQL
		case hashedAsPrinted(cell.Column):
			parts[i] = d.Output(cell)
		case countFreeText(columns) == 1 && (isUTF8(cell.Column) || isLatin1(cell.Column)):
			// It has no other collation to clash with.
			parts[i] = cell.SQL
			characterSet, _, _ = strings.Cut(cell.Collation, "_")
		default:
			parts[i] = d.Canonical(cell, cell.Column, cell.Kind)
		}
	}
	separator, null := separatorsOf(columns, salt)
	for i, cell := range cells {
		if !cell.NotNull {
			parts[i] = fmt.Sprintf("IFNULL(%s, _%s'%s')", parts[i], characterSet, null)
		}
	}
	return "CONCAT(" + strings.Join(parts, fmt.Sprintf(", _%s'%s', ", characterSet, separator)) + ")"
}

func (h quickHash) SQL(cells []engine.Operand, salt string) string {
	joined := join(cells, salt)
	other := "CRC32(HEX(" + joined + "))"
	if h.hasCRC32C {
		other = "CRC32C(" + joined + ")"
	}
	first, second := masksOf(salt)
	// A row that is too long to join gets a number that the other side does not give it.
	unknown := rand.Int64N(engine.QuickHashMask) //nolint:gosec // nothing is secret
	return fmt.Sprintf("IFNULL((CRC32(%s) ^ %d) * (%s ^ %d) >> 4, %d)", joined, first, other, second, unknown)
}

func (h quickHash) Func(columns []*engine.Column, salt string) func([]engine.Value) int64 {
	first, second := masksOf(salt)
	separator, null := separatorsOf(columns, salt)
	keepsLatin1 := countFreeText(columns) == 1
	otherChecksum := h.newOtherChecksum()
	var joined []byte
	return func(values []engine.Value) int64 {
		joined = joined[:0]
		for i, cell := range values {
			if i > 0 {
				joined = append(joined, separator...)
			}
			switch {
			case cell.Null:
				joined = append(joined, null...)
			case keepsLatin1 && isLatin1(columns[i]):
				joined = appendLatin1(joined, cell.Text, salt)
			default:
				joined = appendHashed(joined, columns[i], cell.Text)
			}
		}
		return int64(uint64(crc32.ChecksumIEEE(joined)^first) * uint64(otherChecksum(joined)^second) >> 4)
	}
}

func (h quickHash) newOtherChecksum() func([]byte) uint32 {
	if h.hasCRC32C {
		castagnoli := crc32.MakeTable(crc32.Castagnoli)
		return func(text []byte) uint32 { return crc32.Checksum(text, castagnoli) }
	}
	const digits = "0123456789ABCDEF"
	var hex []byte
	return func(text []byte) uint32 {
		hex = hex[:0]
		for _, b := range text {
			hex = append(hex, digits[b>>4], digits[b&15])
		}
		return crc32.ChecksumIEEE(hex)
	}
}

// appendLatin1 encodes text in Windows-1252, which the server calls latin1. A character that it lacks becomes
// the substitute.
func appendLatin1(dst, text []byte, substitute string) []byte {
	for _, character := range string(text) {
		if b, ok := charmap.Windows1252.EncodeRune(character); ok {
			dst = append(dst, b)
		} else {
			dst = append(dst, substitute...)
		}
	}
	return dst
}

// appendHashed formats a value as quickHash.SQL does.
func appendHashed(dst []byte, column *engine.Column, text []byte) []byte {
	if column.Kind == table.Date {
		return append(dst, text...)
	}
	start := len(dst)
	dst = value.AppendCanonical(dst, column.Kind, text)
	if !hashedAsPrinted(column) {
		return dst
	}
	dst = bytes.TrimSuffix(dst, []byte("Z"))
	if at := bytes.IndexByte(dst[start:], 'T'); at >= 0 {
		dst[start+at] = ' '
	}
	_, fraction, hasPoint := bytes.Cut(dst[start:], []byte("."))
	if !hasPoint && column.Scale > 0 {
		dst = append(dst, '.')
	}
	for range column.Scale - len(fraction) {
		dst = append(dst, '0')
	}
	return dst
}
