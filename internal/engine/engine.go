// Package engine is the contract between a database engine and the algorithms,
// which never import one or test its name.
package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/sqltext"
)

// Engine is all that package open knows of an engine.
type Engine struct {
	// Schemes start its addresses, and Scripts are what --dialect can name of it.
	Schemes []string
	Scripts sqltext.Dialects

	Connect Connect
	// ConnectWriter begins a transaction, and waits until no other writer has the
	// table that the address names. For a dry run it is read-only and waits for none.
	ConnectWriter func(ctx context.Context, database address.Database, dryRun bool) (Writer, error)
	// ConnectMerger is set in place of that for a Cluster.
	ConnectMerger func(context.Context, address.Database) (Merger, error)
	// Peek, if a writer can keep Connect waiting, calls read with a session for a few small queries.
	// It may call read again, in which case only the last call counts.
	Peek func(ctx context.Context, database address.Database, read func(Session) error) error
	// Subscribe, if the server keeps any, finds the subscription of a name whose one view an address names.
	Subscribe func(ctx context.Context, view address.Database, name string) (Subscription, error)
}

// Connect opens a read-only session, whose queries all see one snapshot.
type Connect func(context.Context, address.Database) (Session, error)

// Subscription is a server's own window on a feed of changes.
type Subscription interface {
	// Extend moves the window's end to now.
	Extend(ctx context.Context) error
	// Purge empties the window for good. It does nothing, and reports false, if
	// another reader has moved the end since Extend.
	Purge(ctx context.Context) (bool, error)
	Close()
}
