package json

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// cut returns the length of data up to the end of its last whole row, so that blocks can be
// parsed in parallel. It runs on one goroutine, and so reads as little as it can.
func cut(data []byte, _ bool) int {
	// A string cannot hold a line break. So a "{" that starts a line after a "}" starts a row,
	// or else is an error that the parser will find. JSON Lines can be scanned from there.
	for _, share := range [...]int{256, 32} {
		tail := len(data) - len(data)/share
		i := bytes.Index(data[tail:], []byte("\n{"))
		start := tail + i + 1
		if i < 0 || !bytes.HasSuffix(bytes.TrimRight(data[:start], space), []byte("}")) {
			continue
		}
		if end := endOfRows(data[start:]); end > 0 {
			return start + end
		}
	}
	return endOfRows(data)
}

// endOfRows finds the end of the last whole row by counting the braces outside strings.
//
// A missing brace or quote would make the rest of the file look like one row. So it stops just
// after the first byte that it knows to be wrong, and the parser reports the error there.
func endOfRows(data []byte) (end int) {
	depth := 0
	previous := byte(0)
	for at := 0; at < len(data); at++ {
		b := data[at]
		if b <= ' ' && isSpace(b) {
			continue
		}
		switch {
		case b == '{':
			depth++
			if depth > maxDepth+1 || depth > 1 && previous != ':' && previous != ',' && previous != '[' {
				return at + 1
			}
		case depth == 0:
			if strings.IndexByte("[,]", b) < 0 && utf8.FullRune(data[at:]) {
				_, size := utf8.DecodeRune(data[at:])
				return at + size
			}
		case b == '}':
			depth--
			if depth == 0 {
				end = at + 1
			}
		case b == '"':
			for at = skipPlain(data, at+1); at < len(data) && data[at] != '"'; at = skipPlain(data, at+2) {
				if data[at] != '\\' {
					return at + 1
				}
			}
		}
		previous = b
	}
	return end
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

// skipPlain returns the index of the next quote, backslash or control character.
func skipPlain(data []byte, at int) int {
	for at < len(data) && data[at] >= ' ' && data[at] != '"' && data[at] != '\\' {
		at++
	}
	return at
}
