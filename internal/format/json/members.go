package json

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// allowDuplicates turns off a check that costs every object a search for each name.
// The callers of a memberReader find repeated names as they look up their columns.
var allowDuplicates = jsontext.AllowDuplicateNames(true)

// memberReader reads one object, a member at a time: open, then name and value while there
// are more, then close. Names and values borrow from the data, not from the decoder.
type memberReader struct {
	data, syntax []byte
	// at is the index after the last thing read, or that of an error.
	at int

	// decoder is direct, which reads data in place, or resumed once a value has been skipped.
	decoder         *jsontext.Decoder
	direct, resumed jsontext.Decoder
	input           bytes.Buffer
	// origin is the index in data of the decoder's offset 0.
	origin int
}

// open starts on the object at data[at:]. The decoder parses syntax, which is data or a masked copy of it.
func (r *memberReader) open(data, syntax []byte, at int) error {
	r.data = data
	r.syntax = syntax
	r.at = skipSpace(data, at)
	if r.at == len(data) || data[r.at] != '{' {
		return expected("an object", data[r.at:])
	}
	r.origin = r.at
	r.input = *bytes.NewBuffer(syntax[r.at:])
	r.decoder = &r.direct
	r.decoder.Reset(&r.input, allowDuplicates)
	return r.token()
}

// more reports whether a member, or an error, comes before the closing brace.
func (r *memberReader) more() bool {
	next := skipSpace(r.data, r.at)
	return next == len(r.data) || r.data[next] != '}'
}

func (r *memberReader) close() error { return r.token() }

func (r *memberReader) token() error {
	if _, err := r.decoder.ReadToken(); err != nil {
		return r.fail(err)
	}
	r.advance()
	return nil
}

// name returns the next member's name, unquoted.
func (r *memberReader) name() ([]byte, error) {
	quoted, err := r.decoder.ReadValue()
	if err != nil {
		return nil, r.failName(err)
	}
	r.advance()
	quoted = r.data[r.at-len(quoted) : r.at]
	if bytes.IndexByte(quoted, '\\') >= 0 {
		return jsontext.AppendUnquote(nil, quoted)
	}
	return quoted[1 : len(quoted)-1], nil
}

// peekValue returns the data from the start of the value that follows a name, or nil if no colon does.
func (r *memberReader) peekValue() []byte {
	colon := skipSpace(r.data, r.at)
	if colon == len(r.data) || r.data[colon] != ':' {
		return nil
	}
	return r.data[skipSpace(r.data, colon+1):]
}

// value returns the value that follows a name, as JSON. After an error it returns the part before the error.
func (r *memberReader) value() ([]byte, error) {
	value, err := r.decoder.ReadValue()
	if err == nil {
		r.advance()
		return r.data[r.at-len(value) : r.at], nil
	}
	rest := r.peekValue()
	start := len(r.data) - len(rest)
	err = r.fail(err)
	partial := rest[:max(r.at-start, 0)]
	switch {
	case rest != nil && len(partial) == 0:
		err = expected("a value", rest)
	case isTooDeep(partial):
		// The depth is the first thing wrong, and cut ends a block in the middle of such a value.
		err = errTooDeep
	}
	return partial, err
}

// skipValue passes over the first size bytes of peekValue without parsing them. A decoder cannot
// seek, so a second one takes over. It reads a stand-in for the object so far, and then the rest.
func (r *memberReader) skipValue(size int) error {
	const standIn = `{"":""`
	end := len(r.data) - len(r.peekValue()) + size
	r.origin = end - len(standIn)
	r.decoder = &r.resumed
	r.decoder.Reset(io.MultiReader(strings.NewReader(standIn), bytes.NewReader(r.syntax[end:])), allowDuplicates)
	for range 3 { // the brace, the name and the value
		if err := r.token(); err != nil {
			return err
		}
	}
	return nil
}

func (r *memberReader) advance() { r.at = r.origin + int(r.decoder.InputOffset()) }

// fail moves to the decoder's error, and rewords it.
func (r *memberReader) fail(err error) error {
	r.at = r.origin + offsetOf(err, len(r.data)-r.origin)
	return explain(err, r.data[r.at:])
}

// failName is fail where a name is due. The decoder reads a whole value before it
// objects that this is no string, so its error can lie far beyond the cause.
func (r *memberReader) failName(err error) error {
	next := skipSpace(r.data, r.at)
	isFirst := r.data[r.at-1] == '{'
	if !isFirst {
		if next == len(r.data) || r.data[next] != ',' {
			r.at = next
			return expected(`"," or "}"`, r.data[next:])
		}
		next = skipSpace(r.data, next+1)
	}
	if next < len(r.data) && r.data[next] == '"' {
		return r.fail(err)
	}
	r.at = next
	return expected(aName, r.data[next:])
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' && isSpace(data[at]) {
		at++
	}
	return at
}
