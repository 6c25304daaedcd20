package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Session is one connection to a database, for one goroutine at a time. Its errors give a remedy where one is
// known, and never contain a password.
//
// A session from Engine.Connect is inside a read-only transaction, so all its queries see one snapshot. That
// lets a caller sum a table's checksums, then fetch the rows that differ, and get answers that agree.
// [ReadLocker] and [IsolationInspector] describe the exceptions.
//
// Rows arrive as records: CSV in UTF-8, with each value formatted as its table.Kind prescribes. An empty field
// is NULL, and "" is empty text. For the row (7, NULL, 'a,b'):
//
//	query, columns := t.SelectRows("")
//	err := t.Session.Query(ctx, query, columns, func(record []byte) error {
//		// record is `7,,"a,b"`, and is valid only until this function returns.
//		return nil
//	})
type Session interface {
	Dialect() Dialect
	Abilities() Abilities
	// Scope says which tables the session can reach.
	Scope() Scope
	// Tables lists the tables and views of a schema, whose name is matched in any case. For an empty schema it
	// lists those that an unqualified name can reach, in the order in which the server searches.
	Tables(ctx context.Context, schema string) ([]address.TableName, error)
	// DescribeTable takes a name that Tables returned.
	DescribeTable(ctx context.Context, name address.TableName) (*Relation, error)
	// DescribeQuery returns the columns of a query, without running it.
	DescribeQuery(ctx context.Context, query string) ([]Column, error)
	// Query passes each row of a result to emit, as a record. The query must select each entry of columns
	// through Dialect.Output. A nil entry stands for a number or plain text, such as a count.
	//
	// An error from emit stops the query and is returned. Cancelling ctx stops the query on the server. After
	// either, the session may be good only for Close.
	Query(ctx context.Context, query string, columns []*Column, emit func(record []byte) error) error
	// Exec runs a statement that has no result.
	Exec(ctx context.Context, statement string) error
	// Try returns the only cell of a small query. If the server rejects the query, as for a missing function or
	// privilege, the error wraps ErrRefused and the transaction stays usable.
	Try(ctx context.Context, query string) (string, error)
	Close()
}

// Scope says whether one session can run another's queries. Sessions with the same Server reach the same tables
// by qualified names. If their Database is the same too, unqualified names also mean the same in both.
type Scope struct{ Server, Database string }
