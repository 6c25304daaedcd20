package json

import (
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// state says what may come next between rows. A block can start in the middle of the
// array that holds the rows, so the parser reads that array's brackets and commas itself.
type state uint8

const (
	atStart       state = iota
	afterLine           // after a row of JSON Lines
	beforeFirst         // after the "["
	beforeElement       // after a ","
	afterElement        // after a row of the array
	afterArray          // after the "]"
)

// parser converts the rows of one block, which is valid UTF-8.
type parser struct {
	data []byte
	mask nonFiniteMask
	// masked is what the decoder parses in place of data.
	masked  []byte
	at      int
	state   state
	members memberReader
	cells   cellDecoder

	// line is the line of data[counted], and firstLine that of the first row. Both count from 0.
	line, firstLine int
	counted         int
	linePerRow      bool

	// A block's rows are in records if isDense is set, and otherwise in rows.
	isDense bool
	dense   denseReader
	records sparse.Records
	rows    sparse.Rows
	count   int
	// names lists the block's fields in order of appearance, and fields maps each name to its index.
	names  []string
	fields map[string]int
	// lastRow has, for each field, the last row that had it, counted from 1.
	lastRow []int
}

// parse converts a block. After an error, p.at is where it was found. known has the table's first columns, if any.
func (p *parser) parse(data []byte, known map[string]int) error {
	start := p.state
	p.isDense = len(known) > 0
	if p.isDense {
		p.dense.reset(data, known)
		p.records.Reset(len(known))
		if p.parseAll(data) == nil {
			p.dense.finish(&p.records)
			return nil
		}
	}
	p.isDense = false
	p.state = start
	p.masked = p.mask.apply(data)
	return p.parseAll(data)
}

func (p *parser) parseAll(data []byte) error {
	p.reset(data)
	for {
		p.at = skipSpace(data, p.at)
		if p.at == len(data) {
			p.countLines()
			return nil
		}
		if err := p.step(); err != nil {
			return err
		}
	}
}

func (p *parser) reset(data []byte) {
	p.data = data
	p.at = 0
	p.line = 0
	p.firstLine = 0
	p.counted = 0
	p.linePerRow = true
	p.count = 0
	p.names = p.names[:0]
	p.lastRow = p.lastRow[:0]
	p.fields = map[string]int{}
	p.rows.Reset()
}

func (p *parser) countLines() {
	p.line += record.CountLines(p.data[p.counted:p.at])
	p.counted = p.at
}

// step reads a row, or one punctuation mark between rows.
func (p *parser) step() error {
	switch b := p.data[p.at]; {
	case p.state == afterArray:
		return errors.New("text follows the end of the array; remove it, or write one object a line")
	case b == '[' && p.state == atStart:
		p.state = beforeFirst
	case b == ']' && (p.state == beforeFirst || p.state == afterElement):
		p.state = afterArray
	case b == ',' && p.state == afterElement:
		p.state = beforeElement
	case p.state == afterElement:
		return expected(`"," or "]"`, p.data[p.at:])
	case b == ']' && p.state == beforeElement:
		return errors.New(`a comma stands before the closing "]"; remove it`)
	case b != '{':
		return fmt.Errorf(`expected a row, found %q; each row must be an object such as {"id": 1}`, firstRune(p.data[p.at:]))
	default:
		return p.row()
	}
	p.at++
	return nil
}

func (p *parser) row() (err error) {
	p.countLines()
	if p.count == 0 {
		p.firstLine = p.line
	}
	p.linePerRow = p.linePerRow && p.line == p.firstLine+p.count
	p.count++

	if p.state == atStart || p.state == afterLine {
		p.state = afterLine
	} else {
		p.state = afterElement
	}
	if p.isDense {
		p.at, err = p.dense.readRow(p.at, &p.records)
		return err
	}
	err = p.readCells()
	if errors.Is(err, errCutShort) {
		// The start of the row is more use to the reader than the end of the file.
		return err
	}
	p.at = p.members.at
	p.rows.EndRow()
	return err
}

func (p *parser) readCells() error {
	if err := p.members.open(p.data, p.masked, p.at); err != nil {
		return err
	}
	field := -1
	for p.members.more() {
		name, err := p.members.name()
		if err != nil {
			return err
		}
		field, err = p.field(name, field+1)
		if err != nil {
			return err
		}
		if err := p.readCell(field); err != nil {
			return err
		}
	}
	return p.members.close()
}

// field returns the index of a name. Rows mostly keep one order, so it tries the likely index first.
func (p *parser) field(name []byte, likely int) (int, error) {
	field := likely
	known := likely < len(p.names) && p.names[likely] == string(name)
	if !known {
		field, known = p.fields[string(name)]
	}
	if !known {
		field = len(p.names)
		if field == maxColumns {
			return 0, errTooWide
		}
		p.names = append(p.names, string(name))
		p.lastRow = append(p.lastRow, 0)
		p.fields[p.names[field]] = field
	}
	if p.lastRow[field] == p.count {
		return 0, duplicateField(string(name))
	}
	p.lastRow[field] = p.count
	return field, nil
}

func (p *parser) readCell(field int) error {
	value, err := p.members.value()
	if err != nil {
		return err
	}
	if isNonFinite(value) {
		p.rows.Cell(field, table.Float, value)
		return nil
	}
	kind, text, null, err := p.cells.decode(value)
	if err == nil && !null {
		p.rows.Cell(field, kind, text)
	}
	return err
}
