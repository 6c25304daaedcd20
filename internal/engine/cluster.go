package engine

import (
	"context"
	"regexp"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Cluster is the Dialect of an engine, such as Trino, whose tables may be too large to fetch. Changes are
// therefore counted and applied in SQL too.
//
// Such an engine has no indexes, and its functions do not depend on a session's database. It must support
// standard FILTER clauses, window functions, VALUES, MERGE and boolean values.
type Cluster interface {
	Dialect
	// Exact reports whether Differs and Groupable never call equal values of two columns different, so that the
	// engine's answer is final. It applies only to columns that are compared without conversion or tolerance.
	Exact(a, b *Column) bool
	// Same is Match for two columns of one type, except that it also holds between two NULLs.
	Same(a, b Operand) string
	// Any is an aggregate that gives one of the values that are not NULL.
	Any(value string) string
	// Convert casts a value to another column's type. It may round, and gives NULL if the cast fails.
	Convert(c Operand, to *Column) string
	// Fail is an expression that, when evaluated, fails the statement with a message and a remedy.
	Fail(message, remedy string) string
}

// TableCreator is the part of a Writer or a Merger that creates tables.
type TableCreator interface {
	Session
	WriteAbilities() WriteAbilities
	// CreateTableSQL takes the definitions of columns and constraints.
	CreateTableSQL(table string, definitions []string) string
}

// Merger writes to a table of a Cluster from other tables of the same cluster. It takes no lock and has no
// transaction: each statement is atomic, and commits by itself.
type Merger interface {
	TableCreator
	// QualifyName returns the name under which a table would be created, and that name as SQL for any session.
	QualifyName(ctx context.Context, name address.TableName) (home address.TableName, from string, err error)
	// ColumnsFor is as in Writer.
	ColumnsFor(origins []Origin) []Column
	// OpenSessionLike opens a session that can write, and that resolves names as other does. other must have
	// the same Scope.Server. The result must be closed.
	OpenSessionLike(ctx context.Context, other Session) (Session, error)
}

// HasSubquery reports whether a condition may name a table.
func HasSubquery(condition string) bool {
	return regexp.MustCompile(`(?i)\b(select|table)\b`).MatchString(condition)
}

// RemedyConflict is for a Merger's statement that conflicted with another write to the same table.
const RemedyConflict = "if another program wrote to the table meanwhile, run again"
