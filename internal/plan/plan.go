// Package plan turns a table's changes into a Plan: the rows to write, as the target will hold them.
//
// A source hands each key to a Worker, with the key's stored row and its changes in order. The
// worker converts the values, has package scd decide, and gives the resulting actions to the
// Planner. Nothing is written here, so a dry run makes the same plan and does not commit it.
package plan

import (
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Plan is all that is going to be written to one table. It must be closed.
type Plan struct {
	*mapping.Mapping
	Actions *Actions
	// Updated are the columns that the updates have to write, and Revised those for Revise, ascending.
	Updated, Revised []int
	// Creation is set for a new table under --ddl.
	Creation engine.Creation
	// Statements stand in for Actions where the rows never leave their engine.
	Statements []string
	Tally      Tally
	Order      Order
	// Journal lists the changes, if the run keeps one.
	Journal *stream.Journal
	// Cascades is what the deletes do through foreign keys.
	Cascades Cascades
	// Observations and State commit together with the rows.
	Observations Observations
	State        state.State
	styler       *styler
}

// Cascades is what a plan's deletes do to other rows.
type Cascades struct {
	// Tables are the others that they reach, by name.
	Tables []Cascade
	// ToItself is set if they reach rows of the same table, and ToRemainingRows if some of those are to stay.
	ToItself, ToRemainingRows bool
}

// Cascade is what a plan's deletes do to another table.
type Cascade struct {
	// Table has a schema if that is not the target's, and SQL is its name in a query.
	Table, SQL string
	// Deleted counts its rows that go, and Changed those whose reference is set to NULL or to its default.
	Deleted, Changed int64
	// IsHidden is set if the user may not read the table, so that the counts are unknown.
	IsHidden bool
}

// Close releases the disk space.
func (p *Plan) Close() {
	p.Actions.Close()
	if p.Journal != nil {
		p.Journal.Close()
	}
}

// ChangesTarget reports whether there are rows, columns or state to write.
func (p *Plan) ChangesTarget() bool {
	stored := p.Target.State
	if p.Actions.Changes() > 0 || stored == nil || p.Journal != nil || p.LacksColumns() || !p.Observations.IsEmpty() {
		return true
	}
	// A source that is followed has each pass on record, to tell a quiet one from a sync that has stopped.
	isFollowed := p.State.Capture.By != "" && !p.Input.Kind.IsApply()
	return isFollowed || p.State.String() != stored.String()
}

// Counts is what the state is to say of the plan, once that has committed.
func (p *Plan) Counts() state.Counts {
	return state.Counts{Inserted: p.Tally.Inserted, Updated: p.Tally.Updated, Deleted: p.Tally.Deleted}
}
