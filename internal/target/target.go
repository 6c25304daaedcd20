// Package target is the contract of a place that plans are committed to. The packages
// below it fulfil it for a SQL database, a file, a Delta table, and a table in a cluster.
package target

import (
	"context"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Target is one or more tables that are locked for a pass, and that commit together. It must be closed.
type Target interface {
	Tables() []*Table
	// Commit writes every plan with its State, or else nothing. It takes a plan for each of Tables, or nil
	// for one that is left alone, and is called at most once. Its error is a *TableError if one table is at fault.
	Commit(ctx context.Context, plans []*plan.Plan) (Receipt, error)
	// Close undoes what was not committed, and releases the locks.
	Close()
}

// Locker waits for other runs, and only then looks at the tables.
type Locker func(context.Context) (Target, error)

// Receipt is what a commit has to tell.
type Receipt struct {
	// NeedsRepair is set if it changed values that its tables refer to. An ON UPDATE action may then have changed
	// rows that the source has otherwise, which a second comparison puts right. The positions and digests that
	// would hide those rows are void, so any later run does that too.
	NeedsRepair bool
}

// TableError says which of a target's tables an error is about.
type TableError struct {
	Index int
	Err   error
}

func (e *TableError) Error() string { return e.Err.Error() }

func (e *TableError) Unwrap() error { return e.Err }

// Table is one of a target's, with its abilities. One that it lacks is nil.
type Table struct {
	*mapping.Target
	// Rows is nil in a cluster, whose rows stay where they are.
	Rows Rows
	// History is nil for a file, which can only be a mirror.
	History History
	// Past is set if the target KeepsObservations.
	Past Past
	// Ledger is set if it can follow a log.
	Ledger   state.Ledger
	Database Database
	Lake     Lake
	Cluster  Cluster
}

// Rows is the ability to give a table's rows to a source, which compares them or copies cells down from them.
type Rows interface {
	// Lookup returns the current rows, in the mapping's layout. The table must be closed.
	Lookup(ctx context.Context, m *mapping.Mapping, which Selection) (source.Table, error)
}

// Selection narrows what is looked up. It only saves work: more rows and more cells may come.
type Selection struct {
	DigestsOnly bool
	// DataOnly lets all rows come without the columns after the source's. The table's Info then lacks those.
	DataOnly bool
	// Keys, if set, are those of the rows that are wanted.
	Keys *plan.Keys
	// Stage names their temporary table, in a run that asks more than once.
	Stage string
}

// History is the ability to keep versions.
type History interface {
	// Newest returns the latest time at which a version began or ended.
	Newest(ctx context.Context, m *mapping.Mapping) (time.Time, error)
}

// Past is the ability to read back a history, for data that comes late. Its tables are in the mapping's layout, and must be closed.
type Past interface {
	// LiveAt returns the versions that were current at a time, and were not marked as deleted then. They have no flag.
	LiveAt(ctx context.Context, m *mapping.Mapping, at time.Time) (source.Table, error)
	// Versions returns at least those of the selected keys that began, ended or were flagged from a time on, inside
	// --where or not. The zero time stands for all of them.
	Versions(ctx context.Context, m *mapping.Mapping, which Selection, since time.Time) (source.Table, error)
	// Observed is what is kept beside it.
	Observed(m *mapping.Mapping) observed.Store
}

// Database is the abilities of a table in a transaction.
type Database interface {
	// Writer is the session that holds the lock.
	Writer() engine.Writer
	// Position returns how far the table has followed its source. A log would not bring back
	// the rows of a table that was dropped or emptied, so its position is void then.
	Position(ctx context.Context) (state.Capture, error)
	// LooksUpByKey reports whether Lookup goes by so many keys, rather than read all rows.
	LooksUpByKey(keys int64) bool
	// PrepareToReplace reports whether rows may be deleted and inserted again in place of updates. See plan.Worker.Replace.
	PrepareToReplace(ctx context.Context, m *mapping.Mapping) (bool, error)
	// Preload returns nil unless the table is new, and can take a mapping's rows as they are planned.
	Preload(ctx context.Context, m *mapping.Mapping) Preload
	// LiveRows is the rows that are neither closed nor flagged, in the mapping's layout.
	LiveRows(m *mapping.Mapping) *engine.Table
	// Cascades finds what a plan's deletes would do through foreign keys, and writes nothing.
	// It leaves out the tables of the same target, which see to their own rows.
	Cascades(ctx context.Context, p *plan.Plan) (plan.Cascades, error)
	// Redescribe reads the table's definition again, after DDL, and gives it a state, which may be nil. It stores nothing.
	Redescribe(ctx context.Context, stored *state.State) error
	// HoldsOnly reports whether each current row has either NULL or a cell in one of the mapping's columns.
	HoldsOnly(ctx context.Context, m *mapping.Mapping, index int, cell mapping.Cell) (bool, error)
	// Fill writes a cell into the current rows in which a column is NULL, flagged ones too. It makes no version.
	Fill(ctx context.Context, m *mapping.Mapping, index int, cell mapping.Cell) error
}

// LakeIdleInterval is how often a run that finds nothing goes on record in a Lake. Each time is a version, which stays in its log for weeks.
const LakeIdleInterval = time.Minute

// Preload writes a plan's rows into the open transaction while the plan is being made, which leaves less for Commit to
// do. Without a Commit it changes nothing. It has the session to itself until Finish returns, and must be closed.
type Preload interface {
	// Add takes what plan.Planner.Collect does. It may wait for the target. It reports whether all inserts so far
	// are on their way. The plan needs those only if the target rejects one.
	Add(actions []byte) (areAllTaken bool, err error)
	// Finish takes the plan that has all those actions.
	Finish(p *plan.Plan) error
	Close()
}

// Lake stands in for Database in a table that is files and a log. It has no lock: a Commit that
// another writer has come before fails with a *wait.BusyError.
type Lake interface {
	// CountLive counts the rows that are neither closed nor flagged.
	CountLive(ctx context.Context, m *mapping.Mapping) (int64, error)
	// ReadLive reads those rows in the mapping's layout, with NULL in all but some columns.
	ReadLive(m *mapping.Mapping, columns []int) source.Produce
	// AddColumns describes the table as having those that a mapping lacks. The Commit adds them.
	AddColumns(m *mapping.Mapping)
}

// Cluster is the ability to take changes from a table of the same engine, without any row leaving it.
type Cluster interface {
	// Reaches reports whether a table is such.
	Reaches(from *engine.Table) bool
	// PlanMerge counts and checks the changes from it, and returns the statements that carry them out.
	PlanMerge(ctx context.Context, m *mapping.Mapping, from *engine.Table) (plan.Tally, []string, error)
}

// Position is Database.Position for any table.
func (t *Table) Position(ctx context.Context) (state.Capture, error) {
	if t.Database == nil {
		return t.Stored().Capture, nil
	}
	position, err := t.Database.Position(ctx)
	if err != nil {
		return position, t.Info.ErrorAt(0, err)
	}
	return position, nil
}

// CountLive is Lake.CountLive, also for a Database.
func (t *Table) CountLive(ctx context.Context, m *mapping.Mapping) (rows int64, err error) {
	if t.Lake != nil {
		rows, err = t.Lake.CountLive(ctx, m)
	} else {
		rows, err = t.Database.LiveRows(m).Count(ctx)
	}
	if err != nil {
		return 0, t.Info.ErrorAt(0, err)
	}
	return rows, nil
}

// CheckTakesRows fails for a table that cannot be sent any.
func (t *Table) CheckTakesRows() error {
	if t.Rows != nil {
		return nil
	}
	return t.Info.ErrorAt(0, fmt.Errorf("a table in %s is written only by a sync --by diff from the same cluster, with the same user, host and options in both addresses; "+
		"make the source a catalog of that cluster, or run the script that diff --format sql writes", t.Engine))
}
