package json

import (
	"strings"
	"unicode/utf8"
)

// cut returns the length of data up to the end of its last whole row. It stops
// just after a sign that the text is malformed, so that the parser reports that
// rather than a row that never ends.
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
			if depth > mostDepth+1 || depth > 1 && previous != ':' && previous != ',' && previous != '[' {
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

// skipPlain returns the place of the next quote, backslash or control character.
func skipPlain(data []byte, at int) int {
	for at < len(data) && data[at] >= ' ' && data[at] != '"' && data[at] != '\\' {
		at++
	}
	return at
}
