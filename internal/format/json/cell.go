package json

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/table"
)

// cellDecoder turns JSON values into the cells of a table.
type cellDecoder struct{ text []byte }

// decode takes a value that a memberReader has read without an error. The text is valid until the next call.
func (d *cellDecoder) decode(value []byte) (kind table.Kind, text []byte, null bool, err error) {
	switch value[0] {
	case 'n':
		return table.Text, nil, true, nil
	case 't', 'f':
		return table.Boolean, value, false, nil
	case '"':
		if bytes.IndexByte(value, '\\') < 0 {
			return table.Text, value[1 : len(value)-1], false, nil
		}
		kind = table.Text
		d.text, err = jsontext.AppendUnquote(d.text[:0], value)
	case '{', '[':
		kind = table.JSON
		d.text, err = appendNested(d.text[:0], value)
	default:
		kind, d.text, err = appendNumber(d.text[:0], value)
	}
	return kind, d.text, false, err
}

var keepEscapes = jsontext.PreserveRawStrings(true)

// appendNested appends an object or an array without its white space. It refuses one that repeats a name, or is too deep.
func appendNested(dst, value []byte) ([]byte, error) {
	if isTooDeep(value) {
		return dst, errTooDeep
	}
	dst, err := jsontext.AppendFormat(dst, value, keepEscapes)
	if err != nil {
		return dst, explain(err, value[offsetOf(err, len(value)):])
	}
	return dst, nil
}

// isTooDeep reports whether a value, or the start of one, has more than maxDepth levels.
// The decoder's own limit is higher, and cannot be set.
func isTooDeep(value []byte) bool {
	if len(value) <= maxDepth || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= maxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), allowDuplicates)
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
