package mysql

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// quickHash multiplies two salted CRC-32s: that of the joined cells, and that of their hex digits.
// One would have too few bits. Their sum would not do either, since a CRC is linear, and two rows
// that swap a value would often leave it as it was.
type quickHash struct{}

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

// marksOf returns what goes between two cells, and what stands for NULL. Each byte costs the
// server time, and with one free text among numbers and times, a bare bar leaves no doubt.
func marksOf(columns []*engine.Column, salt string) (separator, null string) {
	if countFreeText(columns) <= 1 {
		return "|", "-" + salt
	}
	return "|" + salt, "-" + salt
}

func (quickHash) SQL(cells []engine.Operand, salt string) string {
	var d dialect
	var columns []*engine.Column
	for _, cell := range cells {
		columns = append(columns, cell.Column)
	}
	separator, null := marksOf(columns, salt)
	var parts []string
	for _, cell := range cells {
		var text string
		switch {
		case value.Family(cell.Kind) == table.Timestamp:
			text = cell.SQL
		case hashedAsPrinted(cell.Column):
			text = d.Output(cell)
		case isString(cell.Column) && strings.HasPrefix(cell.Collation, "utf8mb4") && countFreeText(columns) == 1:
			// It is in UTF-8 already, and has no other collation to clash with.
			text = cell.SQL
		default:
			text = asText(d.Canonical(cell, cell.Column, cell.Kind))
		}
		if !cell.NotNull {
			text = "IFNULL(" + text + ", " + d.Text(null) + ")"
		}
		parts = append(parts, text)
	}
	joined := "CONCAT(" + strings.Join(parts, ", "+d.Text(separator)+", ") + ")"
	first, second := masksOf(salt)
	// A row that is too long to join gets a number that the other side does not give it.
	unknown := rand.Int64N(engine.QuickHashMask) //nolint:gosec // nothing is secret
	return fmt.Sprintf("IFNULL((CRC32(%[1]s) ^ %[2]d) * (CRC32(HEX(%[1]s)) ^ %[3]d) >> 4, %[4]d)", joined, first, second, unknown)
}

func (quickHash) Func(columns []*engine.Column, salt string) func([]engine.Value) int64 {
	const digits = "0123456789ABCDEF"
	first, second := masksOf(salt)
	separator, null := marksOf(columns, salt)
	var joined, hex []byte
	return func(values []engine.Value) int64 {
		joined = joined[:0]
		for i, cell := range values {
			if i > 0 {
				joined = append(joined, separator...)
			}
			if cell.Null {
				joined = append(joined, null...)
			} else {
				joined = appendHashed(joined, columns[i], cell.Text)
			}
		}
		hex = hex[:0]
		for _, b := range joined {
			hex = append(hex, digits[b>>4], digits[b&15])
		}
		return int64(uint64(crc32.ChecksumIEEE(joined)^first) * uint64(crc32.ChecksumIEEE(hex)^second) >> 4)
	}
}

// appendHashed spells a value as quickHash.SQL does.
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

// longestNote is the most bytes of keys that are worth looking up one by one.
const longestNote = 1 << 18

// NoteRows lists the keys after the length at which the server cuts such a list, with only a warning.
// The hint raises that length on MySQL, where it is 1,024 by default.
func (d dialect) NoteRows(indexed engine.Operand, condition string) string {
	var constant string
	switch {
	case indexed.Kind == table.Integer && indexed.Type != "year" && indexed.Type != "bit":
		constant = d.Output(indexed)
	case isString(indexed.Column), isBytes(indexed.Column):
		constant = "HEX(" + indexed.SQL + ")"
	default:
		return ""
	}
	return fmt.Sprintf("/*+ SET_VAR(group_concat_max_len = %d) */ CONCAT(@@group_concat_max_len, ':', IFNULL(GROUP_CONCAT(IF(%s, CONCAT(%s, ';'), NULL) SEPARATOR ''), ''))",
		longestNote, condition, constant)
}

func (dialect) NotedRows(indexed engine.Operand, noted string) string {
	const longestCharacter = 4
	limit, list, _ := strings.Cut(noted, ":")
	cutAt, err := strconv.ParseUint(limit, 10, 64)
	if err != nil || uint64(len(list)+longestCharacter) >= min(cutAt, longestNote) {
		return ""
	}
	if list == "" {
		return "1 = 0"
	}
	// Such a constant is taken to be in the character set of the column.
	format := "x'%s'"
	if indexed.Kind == table.Integer {
		format = "%s"
	}
	var constants []string
	for key := range strings.SplitSeq(strings.TrimSuffix(list, ";"), ";") {
		constants = append(constants, fmt.Sprintf(format, key))
	}
	return indexed.SQL + " IN (" + strings.Join(constants, ", ") + ")"
}
