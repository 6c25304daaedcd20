package stream

import (
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Row reads one side's records by the columns of the schema.
type Row struct {
	side   *Side
	record *record.Record
}

// Load moves to another record. Earlier cells become invalid.
func (r *Row) Load(raw []byte) *Row {
	r.record.Load(raw)
	return r
}

// Next moves to the next record of a block, and reports whether there was one.
func (r *Row) Next(rows *record.Scanner) bool { return rows.Next(r.record) }

// Raw returns the record as it was loaded.
func (r *Row) Raw() []byte { return r.record.Raw }

// Fields is record.Record.Fields. It counts the record's own cells, and not the columns.
func (r *Row) Fields(first, end int) []byte { return r.record.Fields(first, end) }

// Has reports whether the column was sent.
func (r *Row) Has(column int) bool { return r.side.Cells[column] != NotSent }

// Cell returns a column's text. One that was not sent reads as NULL.
func (r *Row) Cell(column int) (text []byte, null bool) {
	_, text, null = r.Typed(column)
	return text, null
}

// Typed is Cell with the kind of the value, which can differ by side and by cell.
func (r *Row) Typed(column int) (kind table.Kind, text []byte, null bool) {
	cell := r.side.Cells[column]
	if cell == NotSent {
		return table.Text, nil, true
	}
	text, null = r.record.Cell(cell)
	own := &r.side.Columns[cell]
	kind = own.Kind
	if own.Mixed && !null {
		kind, text = source.CutMixed(text)
	}
	return kind, text, null
}

// Values returns a copy of the row that owns its memory.
func (r *Row) Values() table.Row {
	values := make(table.Row, len(r.side.Cells))
	for column := range values {
		if kind, text, null := r.Typed(column); !null {
			values[column] = table.NewValue(kind, string(text))
		} else if r.Has(column) {
			values[column] = table.Null()
		}
	}
	return values
}

// Rows reads the two rows of changes. It belongs to one goroutine.
type Rows struct{ Before, After Row }

// NewRows returns a reader for the changes of a stream.
func NewRows(shape *Shape) *Rows {
	return &Rows{
		Before: Row{side: &shape.Before, record: record.New(shape.Before.Layout)},
		After:  Row{side: &shape.After, record: record.New(shape.After.Layout)},
	}
}

// Load loads the rows that the change has, and returns its latest.
func (r *Rows) Load(c *change.Change) *Row {
	if c.Op == table.Update || c.Op == table.Unchanged {
		r.Before.Load(c.Before)
	}
	return r.Latest(c)
}

// Latest loads only the row as it now is or, after a delete, as it last was.
func (r *Rows) Latest(c *change.Change) *Row {
	if c.Op == table.Delete {
		return r.Before.Load(c.Before)
	}
	return r.After.Load(c.After)
}

// Own returns a copy of the change that owns its memory.
func (r *Rows) Own(c *change.Change) table.Change {
	r.Load(c)
	owned := table.Change{Op: c.Op}
	if c.Op != table.Insert {
		owned.Before = r.Before.Values()
	}
	if c.Op != table.Delete {
		owned.After = r.After.Values()
	}
	for _, column := range c.Changed {
		owned.Changed = append(owned.Changed, int(column))
	}
	if c.Meta != nil {
		owned.At = c.Meta.At
		owned.Position = string(c.Meta.Position)
	}
	return owned
}

// Identity returns the columns that tell rows apart: the key or, without one,
// all that are compared.
func (s *Shape) Identity() []int {
	if len(s.Schema.Key) > 0 {
		return s.Schema.Key
	}
	var columns []int
	for i, column := range s.Schema.Columns {
		if !column.Added && !column.Removed && !column.Ignored {
			columns = append(columns, i)
		}
	}
	return columns
}

// NullIsEmpty reports whether this side cannot tell NULL from empty text.
func (r *Row) NullIsEmpty() bool { return r.side.Layout.NullIsEmpty }
