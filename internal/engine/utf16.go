package engine

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendUTF16 decodes text. Half of a surrogate pair becomes a byte that is invalid in UTF-8, and so
// stops the reading. A driver would give U+FFFD for it, which makes different values equal.
func AppendUTF16(dst, data []byte, order binary.ByteOrder) []byte {
	const invalid = 0xff
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			if len(data) < 2 {
				return append(dst, invalid)
			}
			r = utf16.DecodeRune(r, rune(order.Uint16(data)))
			data = data[2:]
			if r == utf8.RuneError {
				return append(dst, invalid)
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	if len(data) > 0 {
		return append(dst, invalid)
	}
	return dst
}
