package value

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// deepestJSON is the nesting up to which a document is compared by content.
const deepestJSON = 1000

// jsonReader writes the canonical form of a document: no white space, sorted keys, and one way to
// write each number and string. The library's own canonical form (RFC 8785) would make documents
// equal that are not, since it rounds numbers to float64 and replaces half a surrogate pair.
type jsonReader struct {
	in      bytes.Buffer
	decoder jsontext.Decoder
	out     []byte
	// members are those of the objects that are open, and moved holds them while they are sorted.
	members []member
	moved   []byte
}

// member is a range of out. Its key runs from start to colon.
type member struct{ start, colon, end int }

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

// lenientJSON accepts what some databases store: repeated keys, and half a surrogate pair.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func readJSON(dst, text []byte) ([]byte, bool) {
	r := jsonReaders.Get().(*jsonReader)
	r.in = *bytes.NewBuffer(text)
	r.decoder.Reset(&r.in, lenientJSON...)
	r.out = dst
	r.members = r.members[:0]
	ok := r.value() && r.decoder.InputOffset() == int64(len(text))
	dst = r.out

	// The pool must not keep the caller's bytes alive.
	r.in = bytes.Buffer{}
	r.decoder.Reset(&r.in)
	r.out = nil
	jsonReaders.Put(r)
	return dst, ok
}

func (r *jsonReader) value() bool {
	switch r.decoder.PeekKind() {
	case '{':
		return r.bracket('{') && r.object() && r.bracket('}')
	case '[':
		return r.bracket('[') && r.array() && r.bracket(']')
	default:
		return r.scalar()
	}
}

// bracket copies the next token, which the caller has seen to be b.
func (r *jsonReader) bracket(b byte) bool {
	_, err := r.decoder.ReadToken()
	r.out = append(r.out, b)
	return err == nil && r.decoder.StackDepth() <= deepestJSON
}

func (r *jsonReader) scalar() bool {
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return false
	}
	switch raw.Kind() {
	case '0':
		n, ok := splitNumber(raw)
		if !ok {
			return false
		}
		r.out = n.appendCanonical(r.out)
	case '"':
		r.out = appendCanonicalString(r.out, raw)
	default:
		r.out = append(r.out, raw...)
	}
	return true
}

func (r *jsonReader) array() bool {
	for i := 0; r.decoder.PeekKind() != ']'; i++ {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		if !r.value() {
			return false
		}
	}
	return true
}

func (r *jsonReader) object() bool {
	first := len(r.members)
	for r.decoder.PeekKind() != '}' {
		if len(r.members) > first {
			r.out = append(r.out, ',')
		}
		m := member{start: len(r.out)}
		if !r.scalar() {
			return false
		}
		m.colon = len(r.out)
		r.out = append(r.out, ':')
		if !r.value() {
			return false
		}
		m.end = len(r.out)
		r.members = append(r.members, m)
	}
	r.sort(r.members[first:])
	r.members = r.members[:first]
	return true
}

// sort orders the members at the end of out by key. Members with the same key all stay, in their order.
func (r *jsonReader) sort(members []member) {
	byKey := func(a, b member) int { return bytes.Compare(r.out[a.start+1:a.colon-1], r.out[b.start+1:b.colon-1]) }
	if slices.IsSortedFunc(members, byKey) {
		return
	}
	start := members[0].start
	slices.SortStableFunc(members, byKey)
	r.moved = r.moved[:0]
	for _, m := range members {
		r.moved = append(append(r.moved, r.out[m.start:m.end]...), ',')
	}
	copy(r.out[start:], r.moved)
}

// appendCanonicalString appends a valid JSON string in which only quotes,
// backslashes, control characters and lone surrogates are escaped.
func appendCanonicalString(dst, quoted []byte) []byte {
	for {
		backslash := bytes.IndexByte(quoted, '\\')
		if backslash < 0 {
			return append(dst, quoted...)
		}
		dst = append(dst, quoted[:backslash]...)
		var char rune
		char, quoted = cutEscape(quoted[backslash:])
		if utf16.IsSurrogate(char) && quoted[0] == '\\' {
			low, rest := cutEscape(quoted)
			if pair := utf16.DecodeRune(char, low); pair != utf8.RuneError {
				char = pair
				quoted = rest
			}
		}
		switch {
		case char == '"' || char == '\\':
			dst = append(dst, '\\', byte(char))
		case char < ' ' || utf16.IsSurrogate(char):
			dst = hex.AppendEncode(append(dst, `\u`...), []byte{byte(char >> 8), byte(char)})
		default:
			dst = utf8.AppendRune(dst, char)
		}
	}
}

// cutEscape decodes the valid escape sequence at the start of text.
func cutEscape(text []byte) (char rune, rest []byte) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if i := strings.IndexByte(letters, text[1]); i >= 0 {
		return rune(meanings[i]), text[2:]
	}
	code, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // the decoder has checked the digits
	return rune(code), text[6:]
}
