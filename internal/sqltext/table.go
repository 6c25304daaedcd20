package sqltext

import "github.com/rowdrift/rowdrift/table"

// Table is what a script can know of a table that is in a database. Of a file, it knows none of this.
type Table struct {
	// Columns are in the table's order.
	Columns []Column
	// Scope, if set, is the condition of the rows that were compared. It fits no other table if OwnScope is set.
	Scope    string
	OwnScope bool
	// Unique holds each set of columns that cannot repeat.
	Unique [][]string
	// Managed names the columns that only a sync can fill, such as those of a history. Scope may refer to them.
	Managed []string
}

// Column is how a script treats one column. The zero value suits a plain one.
type Column struct {
	// Generated is set if it cannot be written, and UpdatesItself if an update that does not name it changes it.
	Generated, UpdatesItself bool
	NotNull                  bool
	// WarnsOfEmpty is set if it takes empty text only with a warning, as an ENUM takes its error value.
	WarnsOfEmpty bool
	// ReadsTextAs is the kind in which a column without a fixed one is given text that can be read as such.
	ReadsTextAs table.Kind
	// Fit, if set, returns what the column would store. It fails if that is not the same value.
	Fit func(Value) (Value, error)
	// AppendLiteral, IsNull and IsSame, if set, replace the dialect's. In a condition, @ stands for the column and ? for a value.
	AppendLiteral  func(dst []byte, v Value) ([]byte, error)
	IsNull, IsSame string
	// IsExactly, if set, replaces IsSame where no unique index proves that it finds one value alone. It may need Settings.
	IsExactly, Settings string
	// InsertClause stands before VALUES.
	InsertClause string
	// Inserting and Updating, if set, give the statements around those that so write the column. They take the parts of the table's name.
	Inserting, Updating func(name []string) Affixes
	// Caveat, if set, is what a script that inserts leaves undone.
	Caveat string
}
