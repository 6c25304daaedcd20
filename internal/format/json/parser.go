package json

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/table"
)

// state is where a parser stands between rows.
type state uint8

const (
	atStart state = iota
	afterLine
	beforeFirst
	beforeElement
	afterElement
	afterArray
)

// parser converts the rows of one block, which is valid UTF-8.
type parser struct {
	data  []byte
	at    int
	state state
	// line is that of at, and firstLine that of the first row, both from 0.
	line, firstLine int
	linePerRow      bool

	rows  sparse.Rows
	count int
	// names holds the block's fields as they appear, and lastRow the last row of each, from 1.
	names   []string
	lastRow []int
	fields  map[string]int

	text, spelled []byte
	// nestedNames is a stack of the names in the nested objects that are open.
	nestedNames [][]byte
}

var errCutShort = errors.New("the data stops in the middle of a row; check that the file was not cut short")

// parse leaves p.at on the fault, if there is one.
func (p *parser) parse(data []byte) error {
	p.data = data
	p.at = 0
	p.line = 0
	p.firstLine = 0
	p.linePerRow = true
	p.count = 0
	p.names = p.names[:0]
	p.lastRow = p.lastRow[:0]
	p.fields = map[string]int{}
	p.rows.Reset()
	for b := p.peek(); p.at < len(data); b = p.peek() {
		switch {
		case p.state == afterArray:
			return errors.New("text follows the end of the array; remove it, or write one object a line")
		case b == '[' && p.state == atStart:
			p.state = beforeFirst
		case b == ']' && (p.state == beforeFirst || p.state == afterElement):
			p.state = afterArray
		case b == ',' && p.state == afterElement:
			p.state = beforeElement
		case p.state == afterElement:
			return p.expected(`"," or "]"`)
		case b == ']' && p.state == beforeElement:
			return errors.New(`a comma stands before the closing "]"; remove it`)
		case b != '{':
			return fmt.Errorf(`expected a row, found %s; each row must be an object such as {"id": 1}`, p.found())
		default:
			if err := p.row(); err != nil {
				return err
			}
			continue
		}
		p.at++
	}
	return nil
}

func (p *parser) row() error {
	if p.count == 0 {
		p.firstLine = p.line
	}
	p.linePerRow = p.linePerRow && p.line == p.firstLine+p.count
	p.count++
	start := p.at
	field := -1
	err := p.members('}', func() (err error) {
		if field, err = p.field(field + 1); err != nil {
			return err
		}
		return p.cell(field)
	})
	if errors.Is(err, errCutShort) {
		p.at = start
	}
	p.rows.EndRow()
	if p.state == atStart || p.state == afterLine {
		p.state = afterLine
	} else {
		p.state = afterElement
	}
	return err
}

// members calls read for each member of the object or array that opens here.
func (p *parser) members(closer byte, read func() error) error {
	p.at++
	if p.take(closer) {
		return nil
	}
	for {
		if err := read(); err != nil {
			return err
		}
		if p.take(',') {
			continue
		}
		if p.take(closer) {
			return nil
		}
		return p.expected(`"," or "` + string(closer) + `"`)
	}
}

// field reads a name and returns its number, which is most often likely.
func (p *parser) field(likely int) (int, error) {
	name, _, err := p.name()
	if err != nil {
		return 0, err
	}
	field := likely
	known := likely < len(p.names) && p.names[likely] == string(name)
	if !known {
		field, known = p.fields[string(name)]
	}
	if !known {
		field = len(p.names)
		if field == mostColumns {
			return 0, errTooWide
		}
		p.names = append(p.names, string(name))
		p.lastRow = append(p.lastRow, 0)
		p.fields[p.names[field]] = field
	}
	if p.lastRow[field] == p.count {
		return 0, repeated(name)
	}
	p.lastRow[field] = p.count
	return field, nil
}

func repeated(name []byte) error {
	return fmt.Errorf("field %.200q appears twice in one object; rename or remove one of the two", name)
}

// name reads a member's name and its colon. It returns the name as string does.
func (p *parser) name() (text, quoted []byte, err error) {
	if p.peek() != '"' {
		return nil, nil, p.expected("a field's name in double quotes")
	}
	if text, quoted, err = p.string(); err == nil && !p.take(':') {
		err = p.expected(`":"`)
	}
	return text, quoted, err
}

func (p *parser) cell(field int) (err error) {
	var text []byte
	kind := table.Text
	switch p.peek() {
	case '"':
		text, _, err = p.string()
	case '{', '[':
		p.spelled = p.spelled[:0]
		p.nestedNames = p.nestedNames[:0]
		err = p.nested(1)
		kind = table.JSON
		text = p.spelled
	default:
		text = p.word("true", "false")
		if text != nil {
			kind = table.Boolean
		} else if p.word("null") != nil {
			return nil
		} else if text = p.word("NaN", "Infinity", "-Infinity"); text != nil {
			// They are not JSON, but Python writes them.
			kind = table.Float
		} else if text, err = p.number(); err == nil {
			kind, p.spelled, err = appendNumber(p.spelled[:0], text)
			text = p.spelled
		}
	}
	if err == nil {
		p.rows.Cell(field, kind, text)
	}
	return err
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.data); p.at++ {
		switch b := p.data[p.at]; {
		case b > ' ' || !isSpace(b):
			return b
		case b == '\r', b == '\n' && (p.at == 0 || p.data[p.at-1] != '\r'):
			p.line++
		}
	}
	return 0
}

func (p *parser) take(b byte) bool {
	if p.peek() != b {
		return false
	}
	p.at++
	return true
}

func (p *parser) expected(what string) error {
	if p.at >= len(p.data) {
		return errCutShort
	}
	return fmt.Errorf("expected %s, found %s; repair the JSON here or just before", what, p.found())
}

func (p *parser) found() string {
	r, _ := utf8.DecodeRune(p.data[p.at:])
	return fmt.Sprintf("%q", r)
}
