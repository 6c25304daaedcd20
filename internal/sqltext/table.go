package sqltext

import "github.com/rowdrift/rowdrift/table"

// Table is what an SQL script needs to know about a database table. A file has none.
type Table struct {
	// Columns are in the table's order.
	Columns []Column
	// Scope, if set, is the WHERE condition of the rows that were compared. If OwnScope is set, it is valid for this
	// table only.
	Scope    string
	OwnScope bool
	// Unique lists the column sets that have a unique constraint.
	Unique [][]string
	// Managed names the columns that only a sync can fill, such as those of a history. Scope may refer to them.
	Managed []string
}

// Column is how a script treats one column. The zero value suits a plain one.
type Column struct {
	// Generated is set if it cannot be written, and UpdatesItself if an update that does not name it changes it.
	Generated, UpdatesItself bool
	NotNull                  bool
	// WarnsOfEmpty is set if storing empty text raises a warning, as the error value of a MySQL ENUM does.
	WarnsOfEmpty bool
	// ReadsTextAs is for a dynamically typed column. Text that parses as this kind is written as this kind.
	ReadsTextAs table.Kind
	// Fit, if set, returns what the column would store. It fails if that is not the same value.
	Fit func(Value) (Value, error)
	// AppendLiteral, IsNull and IsSame, if set, replace the dialect's. In a condition, @ stands for the column and ? for a value.
	AppendLiteral  func(dst []byte, v Value) ([]byte, error)
	IsNull, IsSame string
	// IsExactly, if set, is a stricter IsSame, for when no unique index proves that IsSame matches only one value.
	// Settings are the statements that it needs first.
	IsExactly, Settings string
	// InsertClause stands before VALUES.
	InsertClause string
	// Inserting and Updating, if set, return the statements to run before and after inserts or updates of this
	// column. They take the parts of the table's name.
	Inserting, Updating func(name []string) Affixes
	// Caveat, if set, tells the user what a script with inserts leaves to be done by hand.
	Caveat string
}
