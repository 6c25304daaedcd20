package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Writer is a Session that can change tables. Closing it undoes what was not committed.
type Writer interface {
	Session
	WriteAbilities() WriteAbilities
	// QualifyName returns where a table of that name would be created.
	QualifyName(ctx context.Context, name address.TableName) (address.TableName, error)
	// LockTable keeps other programs from writing to a table, where the engine can, and
	// fails if a failed run could not be undone there.
	//
	// Like any later call, it fails with a *wait.BusyError rather than have other
	// programs queue behind it. The writer must then be closed.
	LockTable(ctx context.Context, t *Table) error
	// Alter runs an ALTER TABLE on a table that is guarded.
	Alter(ctx context.Context, table, statement string) error

	// ColumnsFor returns the columns that would hold others faithfully, as they
	// would be described once created.
	ColumnsFor(origins []Origin) []Column
	// CreateTableSQL takes the definitions of columns and constraints.
	CreateTableSQL(table string, definitions []string) string
	// CreateStage makes a temporary table, with any index that a join on its key needs, and
	// returns its name as SQL. The transaction goes on.
	CreateStage(ctx context.Context, name string, columns, key []*Column) (string, error)

	// Fit appends a value, in its column's spelling, as Load takes it. It fails if the
	// column would store anything else.
	Fit(dst []byte, column *Column, text []byte) ([]byte, error)
	// Load inserts records of such values in bulk.
	Load(ctx context.Context, table string, columns []*Column, rows source.Produce) error
	// AfterLoad follows a Load, to bring statistics and sequences up to date.
	AfterLoad(ctx context.Context, table string, columns []*Column, isStage bool) error

	// KeyMatch is Dialect.Match for two columns of one type, in a form that can use an index.
	KeyMatch(a, b Operand) string
	// UpdateSQL and Delete join a table, as t, to a stage, as s. Update copies the named columns.
	UpdateSQL(table, stage string, columns []string, condition string) string
	DeleteSQL(table, stage, condition string) string
	// ExecCount returns the number of rows that a statement found.
	ExecCount(ctx context.Context, statement string) (int64, error)
	Commit(ctx context.Context) error
}

// StageNumber names a column of every stage, which is never NULL and differs from row to row.
const StageNumber = "rowdrift_number"

// LockedTableReader is a Writer with a faster way to read a table that it guards and has not yet changed.
type LockedTableReader interface {
	// QueryLocked is Query for a Select of that table with a condition. The rows come in any order.
	QueryLocked(ctx context.Context, t *Table, query string, columns []*Column, emit func(record []byte) error) error
}

// CreateSerializer is a Writer whose CreateTable is not safe for a table that several runs may create at once.
type CreateSerializer interface {
	// SerializeCreate calls create while no other run does for that table, and then commits.
	SerializeCreate(ctx context.Context, name address.TableName, create func() error) error
}

// Origin is a column that is to be copied.
type Origin struct {
	Column
	// Engine is the name of the engine that it is in, if any.
	Engine string
	Key    bool
	// Tagged asks SQLite for a column that gives each cell back with its kind and spelling. Only rowdrift can read it.
	Tagged bool
}

// ExecAll runs statements until one fails, and skips those that are empty.
func ExecAll(ctx context.Context, session Session, statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if err := session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Quoted returns the columns' names as SQL.
func Quoted(dialect Dialect, columns []*Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = dialect.Quote(column.Name)
	}
	return names
}

// Definitions returns each column's name and declared type.
func Definitions(dialect Dialect, columns []*Column) []string {
	definitions := Quoted(dialect, columns)
	for i, column := range columns {
		definitions[i] += " " + column.Declared
	}
	return definitions
}

// Assignments copies the named columns from s, to the same names after a prefix.
func Assignments(prefix string, columns []string) (list string) {
	for i, name := range columns {
		if i > 0 {
			list += ", "
		}
		list += prefix + name + " = s." + name
	}
	return list
}

// LongKeys counts the key columns that must share the room of an index entry. It is at least 1.
func LongKeys(origins []Origin) int {
	count := 0
	for _, origin := range origins {
		if origin.Key && (origin.Kind == table.Text || origin.Kind >= table.Interval) {
			count++
		}
	}
	return max(count, 1)
}
