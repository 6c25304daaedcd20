// Package database is tables of a SQL database as a target. Their rows and their state commit in one transaction.
//
// Deletes and updates go through staging tables, and inserts straight into the table. Each statement runs under a
// savepoint, so one that a constraint rejects can be tried again. See runTasks for how such statements are
// reordered, and findRejectedRow for how the error comes to name a key.
//
// In the statements, t is the target table and s the staging table.
package database

import (
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// Target is a target.Target.
type Target struct {
	// session is nil once the target is closed.
	session *session
	// keys are those of the request, and ties are those of them that have both their tables here.
	keys, ties []engine.ForeignKey
	// tables is in the order in which they were named.
	tables  []*lockedTable
	options Options
	// hasFailed is set by a Commit that fails.
	hasFailed bool
}

// Request names tables that are to be written together, all in one database.
type Request struct {
	Engine engine.Engine
	Tables []Location
	// Keys are the foreign keys that tie them, to each other or to tables that are left out. A table that has one must exist.
	Keys   []engine.ForeignKey
	DryRun bool
	Options
}

// Options are for a run that opens its target again and again.
type Options struct {
	// Connection, if set, is used in place of a new one, unless it is a dry run.
	Connection *Connection
	// RunLock, if set, names the one run lock that is taken, in place of each table's. There then need not be any table.
	RunLock *Location
	// TakesNoTableLock is for only looking at the tables, and for loading parts of one at the same time.
	TakesNoTableLock bool
	// SavesNoState keeps the plans' states from being saved.
	SavesNoState bool
	// CascadesTo are the tables in which the source has carried these deletes on without logging it. The
	// target's foreign keys may do the same. The caller must have those tables compared afterwards.
	CascadesTo []address.TableName
	// BeforeCommit, if set, comes after all DDL and rows, in their transaction. Commit then commits even without any plan.
	BeforeCommit func(context.Context, engine.Writer) error
}

// Location is where a table is, and how messages name it.
type Location struct {
	At   address.Database
	Info source.Info
	// Where, if set, limits the run to some of its rows.
	Where string
}

func (l Location) name() address.TableName { return l.At.CandidateNames()[0] }

// Open connects, waits for the locks, and only then looks at the tables. Its error is a *target.TableError if one table is at fault.
func Open(ctx context.Context, request Request) (*Target, error) {
	for i, location := range request.Tables {
		if err := target.CheckName(location.At); err != nil {
			return nil, request.errorAt(i, err)
		}
	}
	if request.DryRun {
		request.Connection = nil
	}
	order := request.lockOrder()
	first := request.firstLocked(order)
	if kept := request.Connection.takeFor(first.At); kept != nil {
		t, err := request.resume(ctx, kept, order)
		// Waiting for a lock would go no better on a new connection. Anything else may come from the
		// session: the server has ended it, or a table that it remembers is gone.
		isWait := engine.IsTransient(err) && !engine.IsOutage(err)
		if err == nil || isWait || ctx.Err() != nil {
			return t, err
		}
	}
	writer, err := request.Engine.ConnectWriter(ctx, first.At, request.DryRun)
	if err != nil {
		return nil, request.errorOfRunLock(order, err)
	}
	connected := &session{writer: writer, place: placeOf(first.At), tables: map[tableKey]*description{}, hasStateTable: map[string]bool{}}
	return request.openIn(ctx, connected, order)
}

// firstLocked is the location whose run lock a transaction begins with.
func (r Request) firstLocked(order []int) *Location {
	if r.RunLock != nil {
		return r.RunLock
	}
	return &r.Tables[order[0]]
}

func (r Request) errorOfRunLock(order []int, err error) error {
	if r.RunLock != nil {
		return r.RunLock.Info.ErrorAt(0, err)
	}
	return r.errorAt(order[0], err)
}

// resume is openIn for a session that has no transaction.
func (r Request) resume(ctx context.Context, s *session, order []int) (*Target, error) {
	if err := s.writer.WriteAbilities().Reuser.BeginTransaction(ctx, r.firstLocked(order).name()); err != nil {
		s.writer.Close()
		return nil, r.errorOfRunLock(order, err)
	}
	return r.openIn(ctx, s, order)
}

// openIn takes a session that holds the first run lock, and closes it on an error.
func (r Request) openIn(ctx context.Context, s *session, order []int) (*Target, error) {
	t := &Target{session: s, keys: r.Keys, tables: make([]*lockedTable, len(order)), options: r.Options}
	if err := t.lockAndDescribe(ctx, r, order); err != nil {
		s.writer.Close()
		return nil, err
	}
	t.joinTables()
	return t, nil
}

// joinTables tells the tables of each other.
func (t *Target) joinTables() {
	isHere := map[address.TableName]bool{}
	for _, locked := range t.tables {
		isHere[locked.Name] = true
	}
	t.ties = slices.DeleteFunc(slices.Clone(t.keys), func(key engine.ForeignKey) bool { return !isHere[key.Parent] || !isHere[key.Child] })
	if len(t.tables) < 2 && len(t.ties) == 0 {
		return
	}
	stages := new(int)
	for _, locked := range t.tables {
		locked.ties = t.ties
		locked.stages = stages
	}
}

// Writer is the session that holds the locks. Nothing may be run on it after a commit.
func (t *Target) Writer() engine.Writer { return t.session.writer }

// OpenTable is Open for one table, whose errors it returns as they are.
func OpenTable(ctx context.Context, registered engine.Engine, table Location, dryRun bool) (*Target, error) {
	t, err := Open(ctx, Request{Engine: registered, Tables: []Location{table}, DryRun: dryRun})
	if failed, isOfTable := errors.AsType[*target.TableError](err); isOfTable {
		return nil, failed.Err
	}
	return t, err
}

func (r Request) errorAt(index int, err error) error {
	return &target.TableError{Index: index, Err: r.Tables[index].Info.ErrorAt(0, err)}
}

// Tables returns the tables in the order of the request.
func (t *Target) Tables() []*target.Table {
	tables := make([]*target.Table, len(t.tables))
	for i, locked := range t.tables {
		ledger := state.TableLedger{Writer: locked.writer, Table: locked.Name, HasState: locked.State != nil}
		tables[i] = &target.Table{Target: &locked.Target, Rows: locked, History: locked, Past: locked, Ledger: ledger, Database: locked}
	}
	return tables
}

// Close undoes what was not committed, and releases the locks.
func (t *Target) Close() {
	switch {
	case t.session == nil:
	case t.hasFailed:
		// The server may have become read-only, and its address may lead to another by now.
		t.session.writer.Close()
	default:
		t.options.Connection.release(t.session)
	}
	t.session = nil
}
