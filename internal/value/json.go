package value

import (
	"bytes"
	"encoding/hex"
	"slices"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// deepestJSON is the nesting up to which a document is compared by content.
const deepestJSON = 1000

// jsonReader writes the canonical form of a document.
type jsonReader struct {
	in  cursor
	out []byte
	// members are those of the objects that are open, and moved holds them while they are sorted.
	members []member
	moved   []byte
}

// member is a range of out: its key runs from start to colon.
type member struct{ start, colon, end int }

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

func readJSON(dst, text []byte) ([]byte, bool) {
	r := jsonReaders.Get().(*jsonReader)
	r.in = text
	r.out = dst
	r.members = r.members[:0]
	ok := r.value(0) && len(r.in) == 0
	dst = r.out
	r.in = nil
	r.out = nil
	jsonReaders.Put(r)
	return dst, ok
}

func (r *jsonReader) space() {
	if len(r.in) > 0 && r.in[0] <= ' ' {
		r.in.skipAny(" \n\r\t")
	}
}

// pass copies a token, if it comes next.
func (r *jsonReader) pass(token string) bool {
	r.space()
	if !r.in.skipText(token) {
		return false
	}
	r.out = append(r.out, token...)
	return true
}

func (r *jsonReader) value(depth int) bool {
	switch {
	case r.pass(`"`):
		return r.text()
	case r.pass("{"):
		return depth < deepestJSON && (r.pass("}") || r.object(depth+1))
	case r.pass("["):
		return depth < deepestJSON && (r.pass("]") || r.array(depth+1))
	case r.pass("true") || r.pass("false") || r.pass("null"):
		return true
	}
	n := number{negative: r.in.skip('-')}
	n.whole = r.in.digits()
	valid := len(n.whole) == 1 || len(n.whole) > 1 && n.whole[0] != '0'
	if r.in.skip('.') {
		n.fraction = r.in.digits()
		valid = valid && len(n.fraction) > 0
	}
	var ok bool
	n.exponent, ok = r.in.exponent()
	if !ok || !valid {
		return false
	}
	r.out = n.appendCanonical(r.out)
	return true
}

func (r *jsonReader) array(depth int) bool {
	for r.value(depth) {
		if !r.pass(",") {
			return r.pass("]")
		}
	}
	return false
}

func (r *jsonReader) object(depth int) bool {
	first := len(r.members)
	for more := true; more; more = r.pass(",") {
		m := member{start: len(r.out)}
		if !r.pass(`"`) || !r.text() {
			return false
		}
		m.colon = len(r.out)
		if !r.pass(":") || !r.value(depth) {
			return false
		}
		m.end = len(r.out)
		r.members = append(r.members, m)
	}
	r.sort(r.members[first:])
	r.members = r.members[:first]
	return r.pass("}")
}

// sort orders the members that end out. Those that share a key all stay, in their order.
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

// text copies the rest of a string. Only quotes, backslashes, control
// characters and lone surrogates stay escaped.
func (r *jsonReader) text() bool {
	for {
		plain := 0
		for plain < len(r.in) && r.in[plain] >= ' ' && r.in[plain] != '"' && r.in[plain] != '\\' {
			plain++
		}
		r.out = append(r.out, r.in[:plain]...)
		r.in = r.in[plain:]
		if r.in.skip('"') {
			r.out = append(r.out, '"')
			return true
		}
		char, ok := r.in.escape()
		if !ok {
			return false
		}
		if utf16.IsSurrogate(char) {
			rest := r.in
			low, ok := rest.escape()
			if pair := utf16.DecodeRune(char, low); ok && pair != utf8.RuneError {
				r.in = rest
				char = pair
			}
		}
		switch {
		case char == '"' || char == '\\':
			r.out = append(r.out, '\\', byte(char))
		case char < ' ' || utf16.IsSurrogate(char):
			r.out = hex.AppendEncode(append(r.out, `\u`...), []byte{byte(char >> 8), byte(char)})
		default:
			r.out = utf8.AppendRune(r.out, char)
		}
	}
}

func (c *cursor) escape() (char rune, ok bool) {
	if !c.skip('\\') {
		return 0, false
	}
	const (
		letters  = `"\/bfnrt`
		meanings = "\"\\/\b\f\n\r\t"
	)
	for i := range len(letters) {
		if c.skip(letters[i]) {
			return rune(meanings[i]), true
		}
	}
	if !c.skip('u') || len(*c) < 4 {
		return 0, false
	}
	var code [2]byte
	_, err := hex.Decode(code[:], (*c)[:4])
	*c = (*c)[4:]
	return rune(code[0])<<8 | rune(code[1]), err == nil
}
