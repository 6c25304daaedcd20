package record

import (
	"bytes"
	"encoding/binary"
)

var needsQuotes = [256]bool{',': true, quote: true, '\n': true, '\r': true}

// AppendCell appends a cell of comma-separated text with minimal quoting.
// NULL is an empty cell and empty text is "".
func AppendCell(dst, text []byte, null bool) []byte {
	if null {
		return dst
	}
	plain := len(text) > 0
	for _, b := range text {
		if needsQuotes[b] {
			plain = false
			break
		}
	}
	if plain {
		return append(dst, text...)
	}
	dst = append(dst, quote)
	for next := bytes.IndexByte(text, quote); next >= 0; next = bytes.IndexByte(text, quote) {
		dst = append(append(dst, text[:next+1]...), quote)
		text = text[next+1:]
	}
	return append(append(dst, text...), quote)
}

// IsBare reports whether none of the given number of cells, which are joined by commas, holds a character that needs
// quoting.
func IsBare(joined []byte, cells int) bool {
	return bytes.Count(joined, []byte{','}) == cells-1 &&
		bytes.IndexByte(joined, quote) < 0 && bytes.IndexByte(joined, '\n') < 0 && bytes.IndexByte(joined, '\r') < 0
}

// MayHaveEmptyCell reports whether comma-separated text starts or ends with a comma, has two in a row, or is empty.
func MayHaveEmptyCell(joined []byte) bool {
	const commas = ones * ','
	if len(joined) == 0 || joined[0] == ',' || joined[len(joined)-1] == ',' {
		return true
	}
	var found uint64
	for ; len(joined) > 8; joined = joined[8:] {
		found |= zeroBytes((binary.LittleEndian.Uint64(joined) ^ commas) | (binary.LittleEndian.Uint64(joined[1:]) ^ commas))
	}
	return found != 0 || bytes.Contains(joined, []byte(",,"))
}

// IsMinimal reports whether raw is already what AppendCell would write for its cells.
func (l *Layout) IsMinimal(raw []byte) bool {
	return l.Delimiter == ',' && l.Null == "" && l.Padding == 0 && bytes.IndexByte(raw, quote) < 0
}

// AppendCell appends a cell in the layout's format, quoted if it could be mistaken for NULL or for several cells.
func (l *Layout) AppendCell(dst, text []byte, null bool) []byte {
	switch {
	case null:
		return append(dst, l.Null...)
	case l.Delimiter == ',' && l.Null == "":
		return AppendCell(dst, text, false)
	case string(text) == l.Null || bytes.ContainsAny(text, "\"\r\n") || bytes.IndexByte(text, l.Delimiter) >= 0:
		return append(append(append(dst, quote), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), quote)
	}
	return append(dst, text...)
}
