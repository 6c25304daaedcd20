package source

import (
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Column describes a column of one table. Its cells are in the standard text form of their table.Kind.
type Column struct {
	Name string
	Kind table.Kind
	// Untyped is set when the column's text takes the type of what it is compared with.
	Untyped bool
	// KeepsEmpty is set for a column that tells empty text from NULL, although its table's Layout has NullIsEmpty.
	KeepsEmpty bool
	// Mixed is set when each cell has a kind of its own, and so starts with a tag:
	// see AppendMixed. Kind is then only what the column is declared or mostly found to hold.
	Mixed bool
	// Size and Scale are 0 where unknown or unbounded. Size counts the bits of an
	// integer or a float, the digits of a decimal, and the characters of text.
	// Scale counts the digits after the point, of seconds too.
	Size, Scale int
	Unsigned    bool
	// Storage says whether a Mixed column preserves the kind of a value that is written to it.
	Storage Storage
	// Array is set for an SQL array of values of the kind Element. As Text, its cells are the literals of value.Array.
	Array   bool
	Element table.Kind
	// Mark is the decimal mark that a file's column uses in its first rows.
	Mark value.DecimalMark
	// MarkVaries is set if one file's decimal comma says nothing of the table's other files.
	MarkVaries bool
}

// Storage is how a Mixed column holds its cells.
type Storage uint8

const (
	// AsGiven keeps every kind.
	AsGiven Storage = iota
	// Plain stores JSON as text.
	Plain
	// Converted also turns numbers into text, or text into numbers.
	Converted
)

// Choice has the options that name the columns which a run needs.
type Choice struct{ Key, Columns, Ignore []string }

// LeavesOut reports whether the run can do without a column. ownKey is the table's primary key, which applies if no
// Key was chosen.
func (c Choice) LeavesOut(name string, ownKey []string) bool {
	key := c.Key
	if len(key) == 0 {
		key = ownKey
	}
	if FindName(name, key) >= 0 {
		return false
	}
	return FindName(name, c.Ignore) >= 0 || len(c.Columns) > 0 && FindName(name, c.Columns) < 0
}

// TypedLayout is the layout of the records that record.AppendCell builds.
func TypedLayout(columns int) record.Layout {
	return record.Layout{Delimiter: ',', Columns: columns, CountsRows: true}
}

// AppendMixed appends the text of a cell of a Mixed column. NULL has no tag.
func AppendMixed(dst []byte, kind table.Kind, text []byte) []byte {
	return append(append(dst, 'a'+byte(kind)), text...)
}

// CutMixed takes apart what AppendMixed made.
func CutMixed(cell []byte) (table.Kind, []byte) {
	if len(cell) == 0 {
		return table.Text, nil
	}
	return table.Kind(cell[0] - 'a'), cell[1:]
}

// NullIsEmptyIn reports whether a column cannot tell NULL from empty text.
func (i *Info) NullIsEmptyIn(column int) bool {
	return i.Layout.NullIsEmpty && !i.Columns[column].KeepsEmpty
}
