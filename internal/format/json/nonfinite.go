package json

import "bytes"

// nonFiniteMask gets NaN, Infinity and -Infinity past the decoder. They are not JSON, but Python writes them.
//
// The decoder parses a copy in which each of those words is an empty array of the same length:
// {"a":NaN,"b":"NaN"} becomes {"a":[ ],"b":"[ ]"}. Names and values are then cut from the
// original by their offsets, so it does no harm that words inside strings are replaced too.
type nonFiniteMask struct{ copied []byte }

var nonFiniteWords = [...]struct{ word, mask []byte }{
	{[]byte("NaN"), []byte("[ ]")},
	{[]byte("-Infinity"), []byte("[       ]")},
	{[]byte("Infinity"), []byte("[      ]")},
}

// apply returns data itself if it has none of the words, and otherwise a copy that is valid until the next call.
func (m *nonFiniteMask) apply(data []byte) []byte {
	if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	m.copied = append(m.copied[:0], data...)
	for _, each := range nonFiniteWords {
		rest := m.copied
		for at := bytes.Index(rest, each.word); at >= 0; at = bytes.Index(rest, each.word) {
			rest = rest[at:]
			copy(rest, each.mask)
		}
	}
	return m.copied
}

// isNonFinite reports whether a value that the decoder has accepted was one of the masked words.
func isNonFinite(value []byte) bool {
	return value[0] == 'N' || value[0] == 'I' || value[0] == '-' && value[1] == 'I'
}
