package value

import (
	"unicode"
	"unicode/utf8"
)

// AppendFolded appends a form that two texts share exactly when strings.EqualFold holds.
func AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case 'A' <= r && r <= 'Z':
			dst = append(dst, text[0]+'a'-'A')
		case size == 1:
			dst = append(dst, text[0])
		default:
			dst = utf8.AppendRune(dst, fold(r))
		}
		text = text[size:]
	}
	return dst
}

// fold picks one rune of all that are r in some case: the lower case of the
// smallest, where that is among them.
func fold(r rune) rune {
	smallest := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		smallest = min(smallest, other)
	}
	lower := unicode.ToLower(smallest)
	for other := unicode.SimpleFold(smallest); other != smallest; other = unicode.SimpleFold(other) {
		if other == lower {
			return lower
		}
	}
	return smallest
}
