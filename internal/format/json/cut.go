package json

import (
	"strings"
	"unicode/utf8"
)

// cut returns the length of data up to the end of its last whole row, so that blocks can be parsed
// in parallel. It only counts the braces outside strings, because it runs on one goroutine.
//
// A missing brace or quote would make the rest of the file look like one row. So cut stops just
// after the first byte that it knows to be wrong, and the parser reports the error there.
func cut(data []byte, _ bool) (end int) {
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
