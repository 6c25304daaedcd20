package engine

import (
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Relation is a table, a view or a query.
type Relation struct {
	// From can follow FROM.
	From    string
	Columns []Column
	// Key is the primary key. Unique holds each set of columns that a constraint
	// keeps from repeating or being NULL, and that has an index.
	Key    []string
	Unique [][]string
	// UniqueIndexes holds the columns of every unique index.
	UniqueIndexes [][]string
	// OwnRows, if set, is a condition that leaves out the rows of the tables which inherit from this one. Its column can take a prefix.
	OwnRows string
	// Rows is the engine's estimate, or 0.
	Rows int64
}

// Column is a column and what its engine needs to know of it.
type Column struct {
	source.Column
	// Type and Collation are the engine's own.
	Type, Collation string
	// Declared is the type as CREATE TABLE takes it. Custom is set if only this database has it.
	Declared string
	Custom   bool
	// Generated is set for a column that cannot be written, and AutoIncrement for one that numbers new rows.
	NotNull, Generated, AutoIncrement bool
	// ComputesDefault is set if its default is an expression, such as the time of day, and no constant.
	ComputesDefault bool
	// AutoUpdated is set if an update that does not name the column changes it.
	AutoUpdated bool
	// IdentityAlways is set if it Counts, and no update may set it.
	IdentityAlways bool
	// WriteStamp is set for a generated column that says when its row was written, and so differs between copies of the row.
	WriteStamp bool
	// Trims is set for a column that drops the spaces or zero bytes at the end of a value.
	Trims bool
	// Rounds is set for a Float that is stored with a fixed number of decimals, and read as it is printed with those.
	Rounds bool
	// Digits, if set, is the most that an Integer has.
	Digits int
	// Step, if set, is a span whose multiples a Timestamp holds exactly. Other times may be rounded, whatever its Scale.
	Step time.Duration
	// Unreadable is set for a column of whose type nothing is known but how it is Declared. No Table has one.
	Unreadable bool
	// Opaque is set for a column that can be read, but not compared or grouped in SQL.
	Opaque bool
	// AltKinds holds other kinds as which the column can be read, to suit its partner.
	AltKinds []table.Kind
	// Elements describes those of an Array.
	Elements *Column
}

// UnreadableColumn describes a column whose type cannot be read.
func UnreadableColumn(name, declared string) Column {
	return Column{Column: source.Column{Name: name}, Declared: declared, Unreadable: true}
}

// Zoneless reports whether the column holds only dates or timestamps without a zone.
func (c *Column) Zoneless() bool {
	return !c.Mixed && (c.Kind == table.Date || c.Kind == table.Timestamp)
}

// ReadsTextAs returns the kind in which a Mixed column is given text that can be read as one.
func (c *Column) ReadsTextAs() table.Kind {
	switch {
	case strings.Contains(c.Type, "TEXT"):
		return table.Text
	case c.Kind == table.Boolean || c.Kind == table.Binary:
		return c.Kind
	case IsNumber(c.Kind):
		return table.Decimal
	}
	return table.Text
}

// IsNumber reports whether values of a kind compare as numbers.
func IsNumber(kind table.Kind) bool {
	return kind == table.Boolean || kind == table.Integer || kind == table.Decimal || kind == table.Float
}

// AddIndexes fills in Key and Unique from a row for each column of each unique
// index, in order: the index, the column, "1" for the primary key, and "1" if the
// column is indexed whole and cannot be NULL.
func (r *Relation) AddIndexes(rows [][]string) {
	for start := 0; start < len(rows); {
		var columns []string
		proves := true
		first := rows[start]
		for ; start < len(rows) && rows[start][0] == first[0]; start++ {
			columns = append(columns, rows[start][1])
			proves = proves && rows[start][3] == "1"
		}
		r.UniqueIndexes = append(r.UniqueIndexes, columns)
		if first[2] == "1" {
			r.Key = columns
		}
		if proves {
			r.Unique = append(r.Unique, columns)
		}
	}
}
