package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

var errCut = errors.New("its last line has no line end, so it looks cut short or still being written; check that it is complete, and if it is, pass --whole")

// checkEnding refuses a text without a last line end, if the one before had one and the difference
// matters. It returns how the last text of the run's command ended, which is this one if it shows that.
func checkEnding(p *plan.Plan) (state.Ending, error) {
	info := p.Source()
	tally := &p.Tally
	isApply := p.Input.Kind.IsApply()
	last := p.Inputs.ExtractEnding
	if isApply {
		last = p.Inputs.ChangesEnding
	}
	// A header alone does not show how the text's rows end.
	hasRows := tally.InSource() > 0 || isApply && tally.Deleted > 0
	if info.Ending == nil || !hasRows {
		return last, nil
	}
	if info.Ending.Unterminated() == nil {
		return state.LineEnd, nil
	}
	// Each command goes by its last input, if it has had one.
	before := cmp.Or(last, p.Inputs.ExtractEnding, p.Inputs.ChangesEnding)
	var looksCut bool
	switch {
	case p.Run.Whole, before == state.NoLineEnd:
		// The user says that it is complete, or this source always ends so.
	case before == "":
		// Only the row itself can show a cut.
		looksCut = tally.ShortensUnterminated || tally.EmptiesUnterminated && tally.Deleted > 0
	case isApply:
		looksCut = p.Actions.Changes() > 0
	default:
		looksCut = tally.Deleted > 0 || tally.WritesUnterminated
	}
	if looksCut {
		return "", info.ErrorAt(0, errCut)
	}
	return state.NoLineEnd, nil
}

// checkScope refuses a sync that has left --where out, and so would delete the rows that
// other sources have given the target. It returns whether the target may now hold such rows.
func checkScope(p *plan.Plan, origin source.Origin) (isShared bool, err error) {
	if p.IsPartial {
		before := p.Target.Stored().Origin
		isSameSource := p.Target.State != nil && (before.Is(origin) || before == origin)
		return p.Inputs.Shared || p.Target.Exists && !isSameSource, nil
	}
	if !p.Inputs.Shared || p.Tally.Deleted == 0 || p.Run.Force {
		return false, nil
	}
	return false, p.Info.ErrorAt(0, fmt.Errorf("earlier runs had --where, so the %s that this one would delete may be from another source; "+
		"pass --where again, or --force if this source is the whole table", display.Counted(p.Tally.Deleted, "row")))
}

// checkKeyOnly refuses a sync from what seems to be another table, since only the key's names match. It returns whether they are all that does.
func checkKeyOnly(p *plan.Plan) (isKeyOnly bool, err error) {
	if p.SourceIsBlank {
		return p.Inputs.KeyOnly, nil
	}
	isKeyOnly = !slices.ContainsFunc(p.Source().Columns, func(column source.Column) bool {
		return !slices.Contains(p.Settings.Key, column.Name) && (!p.Target.Exists || p.Target.Has(column.Name))
	})
	if !isKeyOnly || p.Inputs.KeyOnly || p.Run.Force || p.Tally.Live == 0 {
		return isKeyOnly, nil
	}
	others := p.TargetOnlyColumns()
	if len(others) == 0 {
		return true, nil
	}
	const mostShown = 80
	return true, p.Info.ErrorAt(0, fmt.Errorf("it has nothing but the key in common with %s, which lacks %s; check both addresses, pair columns with --rename, or pass --force",
		p.Source().Name, display.Cut(strings.Join(others, ", "), mostShown)))
}
