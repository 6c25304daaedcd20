package sparse

import (
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// Rows is a run of rows under construction. A row lists the cells that are not
// NULL, each after the number of its field.
type Rows struct {
	data, row, tagged, cell []byte
	// kinds counts each field's cells by kind.
	kinds []kindCounts
}

type kindCounts [table.Binary + 1]int64

// Reset empties the run.
func (r *Rows) Reset() {
	r.data = r.data[:0]
	r.row = r.row[:0]
	r.kinds = r.kinds[:0]
}

// Size returns the bytes that the run takes, with its unfinished row.
func (r *Rows) Size() int { return len(r.data) + len(r.row) }

// Cell adds a value to the current row, which must have none for that field yet.
func (r *Rows) Cell(field int, kind table.Kind, text []byte) {
	for len(r.kinds) <= field {
		r.kinds = append(r.kinds, kindCounts{})
	}
	r.kinds[field][kind]++
	r.tagged = source.AppendMixed(r.tagged[:0], kind, text)
	r.cell = record.AppendCell(r.cell[:0], r.tagged, false)
	r.row = spill.AppendField(binary.AppendUvarint(r.row, uint64(field)), r.cell)
}

// EndRow finishes the current row.
func (r *Rows) EndRow() {
	r.data = spill.AppendField(r.data, r.row)
	r.row = r.row[:0]
}

// appendRecords formats rows as records. columns gives each field's column.
func appendRecords(dst, rows []byte, columns []int, width int) []byte {
	cells := make([][]byte, width)
	for len(rows) > 0 {
		var row []byte
		row, rows = spill.Field(rows)
		for len(row) > 0 {
			field, size := binary.Uvarint(row)
			cells[columns[field]], row = spill.Field(row[size:])
		}
		for _, cell := range cells {
			dst = append(append(dst, cell...), ',')
		}
		dst[len(dst)-1] = '\n'
		clear(cells)
	}
	return dst
}

// usual returns the kind that most cells have. Whole numbers among fractions,
// and dates among timestamps, count as the wider kind.
func (c kindCounts) usual() table.Kind {
	for _, pair := range [][2]table.Kind{{table.Integer, table.Decimal}, {table.Integer, table.Float}, {table.Date, table.Timestamp}} {
		narrow := pair[0]
		wide := pair[1]
		if c[wide] > 0 {
			c[wide] += c[narrow]
			c[narrow] = 0
		}
	}
	usual := table.Text
	for kind, count := range c {
		if count > c[usual] {
			usual = table.Kind(kind)
		}
	}
	return usual
}
