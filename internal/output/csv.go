package output

import (
	"io"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/format/changefile"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// opOldValues marks the row before an update, under --old-values.
const opOldValues = 'O'

// changeFileColumns returns the number of columns in a change file: those of the new table.
func changeFileColumns(shape *stream.Shape) int { return shape.After.Layout.Columns }

func fieldNames(shape *stream.Shape) []string {
	names := make([]string, changeFileColumns(shape))
	for i := range names {
		names[i] = changefile.Escape(shape.Schema.Columns[i].Name)
	}
	return names
}

func newCSV(_ io.Writer, shape *stream.Shape, options Options) (writer, error) {
	head := []byte("_op")
	for _, name := range fieldNames(shape) {
		head = record.AppendCell(append(head, ','), []byte(name), false)
	}
	return writer{head: append(appendCommitNames(head, shape), '\n'), newEncoder: func() stream.Encoder {
		rows := stream.NewRows(shape)
		ends := lineEnds{commits: shape.Commits}
		before := newCSVSide(&rows.Before, &shape.Before, changeFileColumns(shape))
		after := newCSVSide(&rows.After, &shape.After, changeFileColumns(shape))
		return func(dst []byte, c *change.Change) []byte {
			if c.Op == table.Delete {
				return ends.append(before.appendCells(dst, table.Delete, c.Before), c)
			}
			if c.Op == table.Update && options.OldValues {
				dst = ends.append(before.appendCells(dst, opOldValues, c.Before), c)
			}
			return ends.append(after.appendCells(dst, c.Op, c.After), c)
		}
	}}, nil
}

type csvSide struct {
	row     *stream.Row
	layout  *record.Layout
	columns int
	// inPlace is set when the side's records have just the output's columns, in its order.
	inPlace bool
}

func newCSVSide(row *stream.Row, side *stream.Side, columns int) *csvSide {
	inPlace := side.Layout.Columns == columns
	for column, cell := range side.Cells[:columns] {
		inPlace = inPlace && cell == column && !side.Columns[cell].Mixed
	}
	return &csvSide{row: row, layout: side.Layout, columns: columns, inPlace: inPlace}
}

func (s *csvSide) appendCells(dst []byte, op table.Op, raw []byte) []byte {
	dst = append(dst, byte(op))
	if s.inPlace && s.layout.IsMinimal(raw) {
		return append(append(dst, ','), raw...)
	}
	s.row.Load(raw)
	for column := range s.columns {
		text, null := s.row.Cell(column)
		dst = record.AppendCell(append(dst, ','), text, null)
	}
	return dst
}

func appendCommitNames(head []byte, shape *stream.Shape) []byte {
	if !shape.Commits {
		return head
	}
	return append(head, ","+changefile.AtField+","+changefile.PositionField...)
}

// lineEnds ends each line of a CSV format: with the commit time and position if the stream has them, and a newline.
type lineEnds struct {
	commits bool
	// escapesFormulas is set for a format that is opened in spreadsheets.
	escapesFormulas bool
	position        []byte
}

func (e *lineEnds) append(dst []byte, c *change.Change) []byte {
	if e.commits {
		e.position = c.Meta.AppendPosition(append(e.position[:0], '\''))
		text := e.position[1:]
		if e.escapesFormulas && looksLikeFormula(text) {
			text = e.position
		}
		dst = c.Meta.AppendAt(append(dst, ','))
		dst = record.AppendCell(append(dst, ','), text, len(text) == 0)
	}
	return append(dst, '\n')
}
