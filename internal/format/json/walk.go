package json

import (
	"bytes"
	"errors"

	"github.com/rowdrift/rowdrift/table"
)

// Member is a field of an object. Its value is still JSON.
type Member struct{ Name, Value []byte }

// Walker takes JSON apart a level at a time. It belongs to one goroutine.
type Walker struct {
	parser parser
	// Checked, if set, is an object that is known to be well formed, and is passed over quickly.
	Checked []byte
}

// Members appends those of an object in UTF-8, which they borrow from. After a fault
// it has those before it, and last the one that is malformed.
func (w *Walker) Members(dst []Member, object []byte) ([]Member, error) {
	p := &w.parser
	p.data = object
	p.at = 0
	if p.peek() != '{' {
		return dst, p.expected("an object")
	}
	err := p.members('}', func() error {
		name, quoted, err := p.name()
		if err != nil {
			return err
		}
		if len(name) != len(quoted)-len(`""`) {
			name = bytes.Clone(name)
		}
		p.peek()
		start := p.at
		if len(w.Checked) > 0 && bytes.HasPrefix(object[start:], w.Checked) {
			p.at += len(w.Checked)
		} else {
			p.spelled = p.spelled[:0]
			p.nestedNames = p.nestedNames[:0]
			err = p.nested(1)
		}
		dst = append(dst, Member{name, object[start:min(p.at, len(object))]})
		return err
	})
	p.peek()
	if err == nil && p.at < len(object) {
		err = errors.New("text follows the end of the object; write one object a line")
	}
	return dst, err
}

// Cell returns a value as a table's cell, valid until the next call.
func (w *Walker) Cell(value []byte) (kind table.Kind, text []byte, null bool, err error) {
	p := &w.parser
	p.data = value
	p.at = 0
	p.spelled = p.spelled[:0]
	p.nestedNames = p.nestedNames[:0]
	switch p.peek() {
	case 0, 'n':
		return table.Text, nil, true, nil
	case '"':
		text, _, err = p.string()
		return table.Text, text, false, err
	case 't', 'f':
		return table.Boolean, value, false, nil
	case '{', '[':
		err = p.nested(1)
		return table.JSON, p.spelled, false, err
	}
	if text, err = p.number(); err == nil {
		kind, p.spelled, err = appendNumber(p.spelled, text)
	}
	return kind, p.spelled, false, err
}
