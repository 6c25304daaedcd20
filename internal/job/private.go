package job

import (
	"cmp"
	"slices"

	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/private"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Private says which columns are kept out of a run.
type Private = private.Options

// privateLabel is that under which a report names them.
const privateLabel = "Private"

func (s Spec) checkPrivate() error {
	takesPrivate := s.Command == CommandDiff || s.Command == CommandSync || s.Command == CommandApply
	if !takesPrivate && len(s.Private.Names()) > 0 {
		return optionErrorf("exclude", "--exclude and --mask are for diff, sync and apply; leave the columns out with a query")
	}
	return about("mask", s.Private.Check())
}

// openedPair is the tables of a diff, as they are stored, by equality.Side.
type openedPair struct {
	tables [2]source.Table
	// states is nil for a table that no sync maintains.
	states [2]*state.State
	rules  private.Sides
}

// openPair opens the tables in databases and the Delta tables first. Those may remember private columns, which the reader of a file must know of.
func (c *Changes) openPair(requests [2]open.Request, spec Spec) (pair openedPair, err error) {
	var stored [2]state.Settings
	for side, request := range requests {
		if !request.InDatabase() && !request.IsLake() {
			if stored[side].Private, err = request.PrivateOfFile(c.ctx); err != nil {
				return pair, err
			}
			continue
		}
		request.Ignore = slices.Concat(request.Ignore, spec.Private.Exclude)
		// It is not yet known whether any column is private.
		request.Limits.Encrypts = true
		if pair.tables[side], err = c.open(request); err != nil {
			return pair, err
		}
		if pair.states[side], err = diff.StoredState(c.ctx, pair.tables[side]); err != nil {
			return pair, err
		}
		stored[side] = cmp.Or(pair.states[side], &state.State{}).Settings
	}
	if pair.rules, err = private.ResolveSides(spec.Private, spec.Rules, stored); err != nil {
		return pair, err
	}
	for side, request := range requests {
		if pair.tables[side] != nil {
			continue
		}
		request.Private = pair.rules[side]
		if pair.tables[side], err = c.open(request); err != nil {
			return pair, err
		}
	}
	return pair, nil
}
