package json

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/rowdrift/rowdrift/table"
)

// plainString returns the size, with its quotes, of a string at the start of data that is a record's cell as it is:
// one without an escape or a comma. It returns 0 for anything else, and may do so near the end of data.
func plainString(data []byte) int {
	if len(data) == 0 || data[0] != '"' {
		return 0
	}
	for at := 1; at+shortString <= len(data); at += shortString {
		words := data[at : at+shortString]
		found := firstMarked(markSpecial(binary.LittleEndian.Uint64(words)), markSpecial(binary.LittleEndian.Uint64(words[8:])))
		if found == shortString {
			continue
		}
		if words[found] != '"' {
			return 0
		}
		return at + found + 1
	}
	return 0
}

// shortString is the bytes that are searched at a time for the end of a string.
const shortString = 16

// firstMarked returns the index of the first marked byte of two words, or shortString. It has no branch, since which
// of them has a string's end could not be predicted.
func firstMarked(first, second uint64) int {
	inFirst := bits.TrailingZeros64(first) / 8
	return inFirst + bits.TrailingZeros64(second)/8&-(inFirst>>3)
}

// markSpecial sets the top bit of a word's first byte that is a quote, a comma, a backslash or a control character.
// It sets no bit below that one.
func markSpecial(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping this bit makes a quote the byte that follows the control characters.
	quotes := (word ^ 2*ones) - 0x21*ones
	commas := (word ^ ','*ones) - ones
	backslashes := (word ^ '\\'*ones) - ones
	return (quotes | commas | backslashes) &^ word & (0x80 * ones)
}

// plainScalar returns the size of a number or a word at the start of data that is in its standard form, or else 0.
// The caller must check what follows it.
func plainScalar(data []byte) (table.Kind, int) {
	at := 0
	if len(data) > 0 && data[0] == '-' {
		at++
	}
	end := skipDigits(data, at)
	switch {
	case end == at:
		return plainWord(data)
	case data[at] == '0' && (end > at+1 || at > 0):
		// It has a leading zero, or may be a zero with a sign.
		return 0, 0
	}
	kind := table.Integer
	if end < len(data) && data[end] == '.' {
		kind = table.Decimal
		at = end + 1
		end = skipDigits(data, at)
	}
	if end == at || end < len(data) && data[end]|0x20 == 'e' {
		return 0, 0
	}
	return kind, end
}

func skipDigits(data []byte, at int) int {
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return at
}

func plainWord(data []byte) (table.Kind, int) {
	switch {
	case bytes.HasPrefix(data, []byte("true")):
		return table.Boolean, len("true")
	case bytes.HasPrefix(data, []byte("false")):
		return table.Boolean, len("false")
	}
	for _, each := range &nonFiniteWords {
		if bytes.HasPrefix(data, each.word) {
			return table.Float, len(each.word)
		}
	}
	return 0, 0
}
