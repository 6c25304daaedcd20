package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Session is one connection. Its errors say what to do, and hold no password.
type Session interface {
	Dialect() Dialect
	Abilities() Abilities
	// Scope says which tables the session can reach.
	Scope() Scope
	// Tables lists the tables and views of a schema, whose case is ignored. For an
	// empty schema it lists those that need none, in the order of their precedence.
	Tables(ctx context.Context, schema string) ([]address.TableName, error)
	// DescribeTable takes a name that Tables gave.
	DescribeTable(ctx context.Context, name address.TableName) (*Relation, error)
	// DescribeQuery returns the columns of a query, without running it.
	DescribeQuery(ctx context.Context, query string) ([]Column, error)
	// Query passes each row of a result to emit, as a record. A cell is the Output
	// of its entry in columns or, where that is nil, a number or plain text.
	// Cancelling ctx stops the query on the server.
	Query(ctx context.Context, query string, columns []*Column, emit func(record []byte) error) error
	// Exec runs a statement that has no result.
	Exec(ctx context.Context, statement string) error
	// Try returns the one cell of a small query. If the server will not run it,
	// that is ErrRefused, and the session goes on.
	Try(ctx context.Context, query string) (string, error)
	Close()
}

// TableFinder is a Session that reaches schemas beyond those that Tables lists by default.
type TableFinder interface {
	// TablesNamed lists the tables of that name which the user may read.
	TablesNamed(ctx context.Context, name string) ([]address.TableName, error)
}

// Scope tells sessions apart. Those with the same Server reach the same tables
// by their full names; with the same Database too, they read any SQL alike.
type Scope struct{ Server, Database string }
