package sqltext

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// IsControlOrBackslash reports whether a character may need an escape.
func IsControlOrBackslash(r rune) bool { return r == '\\' || unicode.IsControl(r) }

// AppendQuoted appends the standard's literal for text.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '\'')
	for next := bytes.IndexByte(text, '\''); next >= 0; next = bytes.IndexByte(text, '\'') {
		dst = append(append(dst, text[:next+1]...), '\'')
		text = text[next+1:]
	}
	return append(append(dst, text...), '\'')
}

// AppendCodeUnit appends a prefix and four hex digits.
func AppendCodeUnit(dst []byte, prefix string, unit uint16) []byte {
	return hex.AppendEncode(append(dst, prefix...), []byte{byte(unit >> 8), byte(unit)})
}

// AppendUnicodeEscaped quotes text. It writes each character for which isOdd is true as UTF-16 units, each a
// backslash and four hex digits.
func AppendUnicodeEscaped(dst, text []byte, quote byte, isOdd func(rune) bool) []byte {
	dst = append(dst, quote)
	var units [2]uint16
	for _, r := range string(text) {
		switch {
		case isOdd(r):
			for _, unit := range utf16.AppendRune(units[:0], r) {
				dst = AppendCodeUnit(dst, `\`, unit)
			}
		case r == rune(quote):
			dst = append(dst, quote, quote)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, quote)
}

// Concatenation writes text as literals joined with function calls for the characters that a literal must not hold,
// as in 'a' || CHR(10) || 'b'.
type Concatenation struct {
	Prefix, Operator, Function string
	// NextOdd returns the index of the first such character, or -1.
	NextOdd func([]byte) int
}

// maxCalls keeps a concatenation readable, and within the depth that engines allow an expression.
const maxCalls = 16

// Append gives up, and returns dst as it was, on text with more than maxCalls odd characters.
func (c Concatenation) Append(dst, text []byte) (_ []byte, ok bool) {
	start := len(dst)
	for range maxCalls + 1 {
		at := c.NextOdd(text)
		if at < 0 {
			return AppendQuoted(append(dst, c.Prefix...), text), true
		}
		if at > 0 {
			dst = append(AppendQuoted(append(dst, c.Prefix...), text[:at]), c.Operator...)
		}
		r, size := utf8.DecodeRune(text[at:])
		dst = append(strconv.AppendInt(append(append(dst, c.Function...), '('), int64(r), 10), ')')
		text = text[at+size:]
		if len(text) == 0 {
			return dst, true
		}
		dst = append(dst, c.Operator...)
	}
	return dst[:start], false
}

// RuneStart moves an index in text back to the start of its character.
func RuneStart(text []byte, at int) int {
	for least := at - utf8.UTFMax + 1; at > least && at < len(text) && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}
