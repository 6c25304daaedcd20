package json

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/table"
)

// Member is a field of an object. Its value is still JSON.
type Member struct{ Name, Value []byte }

// Walker takes JSON apart one level at a time. It is not safe for concurrent use.
type Walker struct {
	members memberReader
	cells   cellDecoder
	// Checked, if set, is an object that is known to be valid. A value with the same bytes is
	// not parsed again. Debezium can repeat a schema of some kilobytes in every record.
	Checked []byte
}

// Members appends the members of an object, which borrow from it. Names may repeat in
// the object itself, but not in the objects inside it.
//
// With an error it still returns what it could read, so that the caller can name the key of a
// damaged record. For {"id":7,"note":"ab that is id with 7, and note with the partial value "ab.
func (w *Walker) Members(dst []Member, object []byte) ([]Member, error) {
	return w.walk(dst, object, true)
}

// InnerMembers is Members for a value that Members has returned. It saves checking the objects inside it again.
func (w *Walker) InnerMembers(dst []Member, object []byte) ([]Member, error) {
	return w.walk(dst, object, false)
}

func (w *Walker) walk(dst []Member, object []byte, checkNested bool) ([]Member, error) {
	if err := w.members.open(object, object, 0); err != nil {
		return dst, err
	}
	for w.members.more() {
		name, err := w.members.name()
		if err != nil {
			return dst, err
		}
		value, err := w.value(checkNested)
		if value != nil {
			dst = append(dst, Member{name, value})
		}
		if err != nil {
			return dst, err
		}
	}
	if err := w.members.close(); err != nil {
		return dst, err
	}
	if skipSpace(object, w.members.at) < len(object) {
		return dst, errors.New("text follows the end of the object; write one object a line")
	}
	return dst, nil
}

func (w *Walker) value(checkNested bool) ([]byte, error) {
	if len(w.Checked) > 0 {
		if next := w.members.peekValue(); bytes.HasPrefix(next, w.Checked) {
			return next[:len(w.Checked)], w.members.skipValue(len(w.Checked))
		}
	}
	value, err := w.members.value()
	if err == nil && checkNested && (value[0] == '{' || value[0] == '[') {
		w.cells.text, err = appendNested(w.cells.text[:0], value)
	}
	return value, err
}

// Cell returns a member's value as a table's cell, valid until the next call. An empty value is null.
func (w *Walker) Cell(value []byte) (kind table.Kind, text []byte, null bool, err error) {
	if len(value) == 0 {
		return table.Text, nil, true, nil
	}
	if !isWhole(value) {
		return table.Text, nil, false, errCutShort
	}
	return w.cells.decode(value)
}

// isWhole tells a scalar from the partial one that Members returns with an error.
// It need not parse most of them again, since a partial value is valid as far as it goes.
func isWhole(value []byte) bool {
	last := len(value) - 1
	switch value[0] {
	case '{', '[':
		return true // appendNested parses it
	case '"':
		if last > 0 && value[last] == '"' && value[last-1] != '\\' {
			return true
		}
	default:
		if '0' <= value[last] && value[last] <= '9' {
			return true
		}
	}
	return jsontext.Value(value).IsValid()
}
