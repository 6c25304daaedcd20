package engine

import (
	"context"
	"regexp"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Cluster is the Dialect of an engine whose tables may be too large to read, so
// that it also counts changes and carries them out. It has no indexes, and its
// functions do not depend on a session's database. Statements for it use the
// standard's FILTER, windows, VALUES, MERGE and truth values.
type Cluster interface {
	Dialect
	// Exact reports whether, for two columns that are compared as they are and without
	// leniency, Differs and Groupable also take all equal values for equal.
	Exact(a, b *Column) bool
	// Same is Match for two columns of one type, which also holds between NULLs.
	Same(a, b Operand) string
	// Any is an aggregate that gives one of the values that are not NULL.
	Any(value string) string
	// Convert gives a value another column's type. It may round, and is NULL where it cannot convert.
	Convert(c Operand, to *Column) string
	// Fail stops a statement with a message and a remedy, once it is evaluated.
	Fail(message, remedy string) string
}

// TableCreator is a Session that can create tables.
type TableCreator interface {
	Session
	WriteAbilities() WriteAbilities
	// CreateTableSQL takes the definitions of columns and constraints.
	CreateTableSQL(table string, definitions []string) string
}

// Merger writes to a table of a Cluster, from tables of the same. It has no lock,
// and each statement commits by itself, whole or not at all.
type Merger interface {
	TableCreator
	// QualifyName returns where a table of that name would be created, also as SQL for any session.
	QualifyName(ctx context.Context, name address.TableName) (home address.TableName, from string, err error)
	// ColumnsFor is that of a Writer.
	ColumnsFor(origins []Origin) []Column
	// OpenSessionLike opens a session that can write, and reads names as another with the
	// same Scope.Server does. It must be closed.
	OpenSessionLike(ctx context.Context, other Session) (Session, error)
}

// HasSubquery reports whether a condition may name a table.
func HasSubquery(condition string) bool {
	return regexp.MustCompile(`(?i)\b(select|table)\b`).MatchString(condition)
}

// RemedyConflict answers a Merger's statement that lost to another's on the same table.
const RemedyConflict = "if another program wrote to the table meanwhile, run again"
