package plan

import (
	"sync"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Planner collects the actions of its workers. It must be closed, unless Finish has handed everything to a Plan.
type Planner struct {
	mapping *mapping.Mapping
	styler  *styler
	rules   *rules
	actions *Actions
	// pieces make up the rows of InsertPlain.
	pieces []piece
	// OnCollect, if set, also gets all that Collect does.
	OnCollect func(actions []byte) error
	// truncates are those of a feed.
	truncates []observed.Moment
	// recalled are the extracts that the history has of the run's own time.
	recalled []observed.Extract
	// journal is nil unless the run keeps one. journaled gives the mapping's column for each of the journal's.
	journal   *stream.Journal
	journaled []int

	mutex sync.Mutex
	// tallies are the workers', which go on changing. rest has the rows that no worker has seen.
	tallies []*Tally
	rest    Tally
}

// NewPlanner starts a plan without any action.
func NewPlanner(m *mapping.Mapping) *Planner {
	p := &Planner{mapping: m, styler: newStyler(m), rules: newRules(m, m.Policy(), m.IndexOf), actions: NewActions(m.Run.Limits.TempDir), rest: newTally(m)}
	p.pieces = piecesOf(m, p.rules)
	if m.Run.KeepsJournal {
		p.journal, p.journaled = newJournal(m)
	}
	return p
}

// Mapping returns the one that the planner was made for.
func (p *Planner) Mapping() *mapping.Mapping { return p.mapping }

// Collect adds what a worker's End gave. It, and the methods that count, are for one goroutine at a time.
func (p *Planner) Collect(actions []byte) error {
	err := p.actions.Add(actions, !p.mapping.Target.IsFile)
	if err != nil || p.OnCollect == nil {
		return err
	}
	return p.OnCollect(actions)
}

// ForgetInserts is as for Actions. OnCollect may call it.
func (p *Planner) ForgetInserts() { p.actions.ForgetInserts() }

// CountUnchanged counts live rows that no worker has seen, since they are as the source has them.
func (p *Planner) CountUnchanged(rows int64) {
	p.rest.Unchanged += rows
	p.rest.Live += rows
}

// CountRest completes the counts of a run whose workers saw only some rows, by the sizes of both tables.
func (p *Planner) CountRest(live, inSource int64) {
	sum := p.Tally()
	p.rest.Unchanged += inSource - sum.Inserted - sum.Updated - sum.Unchanged
	p.rest.Live += live - sum.Live
}

// Count adds changes that were counted elsewhere.
func (p *Planner) Count(counted Tally) { p.rest.add(&counted) }

// Tally adds up the counts so far. No worker may be running.
func (p *Planner) Tally() Tally {
	sum := newTally(p.mapping)
	sum.add(&p.rest)
	for _, t := range p.tallies {
		sum.add(t)
	}
	return sum
}

// Finish returns the plan, which lacks only its Cascades and its State.
func (p *Planner) Finish(order Order, statements []string) *Plan {
	made := &Plan{Mapping: p.mapping, Actions: p.actions, Statements: statements, Tally: p.Tally(), Order: order, Journal: p.journal, styler: p.styler}
	made.Updated = indexesOf(made.Tally.updated)
	made.Revised = indexesOf(made.Tally.revised)
	made.Observations = made.observations(p.truncates, p.recalled)
	return made
}

func indexesOf(areSet []bool) (indexes []int) {
	for index, isSet := range areSet {
		if isSet {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// Close releases the disk space.
func (p *Planner) Close() {
	unfinished := Plan{Actions: p.actions, Journal: p.journal}
	unfinished.Close()
}
