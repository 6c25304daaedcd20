package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// guard refuses the decided changes if they look like a mistake, and notes in the settings what later runs are held to.
func (r *run) guard(ctx context.Context) error {
	if err := r.guardEnding(); err != nil {
		return err
	}
	if r.IsComparison() {
		if err := cmp.Or(r.guardUnknownOriginal(), r.guardScope()); err != nil {
			return err
		}
	}
	if err := r.guardAsOf(); err != nil {
		return err
	}
	r.noteTimes()
	if err := r.guardDeletes(ctx); err != nil {
		return err
	}
	return r.guardCascades(ctx)
}

var errCut = errors.New("its last line has no line end, so it looks cut short or still being written; check that it is complete, and if it is, pass --whole")

// guardEnding refuses a text without a last line end, if the one before had one and the difference matters.
func (r *run) guardEnding() error {
	info := r.source.Info()
	sum := r.Total()
	// A header alone does not show how the text's rows end.
	hasRows := sum.Inserted+sum.Updated+sum.Unchanged > 0 || r.Stated && sum.Deleted > 0
	if info.Ending == nil || !hasRows {
		return nil
	}
	// Each command goes by its own last input, if it has had one.
	own := &r.Settings.ExtractEnding
	if r.Stated {
		own = &r.Settings.ChangesEnding
	}
	before := cmp.Or(*own, r.Settings.ExtractEnding, r.Settings.ChangesEnding)
	if info.Ending.OpenRecord() == nil {
		*own = state.LineEnd
		return nil
	}
	*own = state.NoLineEnd
	var looksCut bool
	switch {
	case r.Whole, before == state.NoLineEnd:
	case before == "":
		// Only the row itself can show a cut.
		looksCut = sum.ShortensOpenRecord || sum.EmptiesOpenRecord && sum.Deleted > 0
	case r.Stated:
		looksCut = r.Actions.Changes() > 0
	default:
		looksCut = sum.Deleted > 0 || sum.WritesOpenRecord
	}
	if looksCut {
		return info.ErrorAt(0, errCut)
	}
	return nil
}

// guardDeletes holds a run to --max-deletes.
func (r *run) guardDeletes(ctx context.Context) error {
	sum := r.Total()
	// Stated changes have seen only their own rows.
	if !r.IsComparison() && r.needsSize(sum.Deleted) {
		live, err := r.countLive(ctx, sum.Live)
		if err != nil {
			return r.Info.ErrorAt(0, err)
		}
		sum.Live = live
	}
	if err := r.GuardDeletes(sum); err != nil {
		return err
	}
	r.RememberLimit(max(sum.Live, sum.Live+sum.Inserted-sum.Deleted))
	return nil
}

// needsSize reports whether a limit has to be held against the size of the target.
func (r *run) needsSize(deleted int64) bool {
	limit := r.Limit()
	if !limit.IsSet() || limit.LiftsAll() {
		return false
	}
	isCompared := r.MaxDeletes != "" && r.Settings.MaxDeletes != "" && r.MaxDeletes != r.Settings.MaxDeletes
	return isCompared || deleted > 0 && (limit.IsShare || limit.IsPassedBy(deleted, 0))
}

// countLive returns the number of the target's live rows, of which the run has seen some. It sees all of a file's.
func (r *run) countLive(ctx context.Context, seen int64) (int64, error) {
	d, inDatabase := r.target.(write.Table)
	if !inDatabase || !r.Found.Exists {
		return seen, nil
	}
	return d.LiveRows(r.Layout).Count(ctx)
}

// guardScope refuses a sync that has left --where out, and so would delete the rows that other sources have given the target.
func (r *run) guardScope() error {
	if r.Partial {
		before := r.Found.Stored().Origin
		isSameSource := r.Stored != nil && (before.Is(r.Settings.Origin) || before == r.Settings.Origin)
		r.Settings.Shared = r.Settings.Shared || r.Found.Exists && !isSameSource
		return nil
	}
	wasShared := r.Settings.Shared
	r.Settings.Shared = false
	deleted := r.Total().Deleted
	if !wasShared || deleted == 0 || r.Force {
		return nil
	}
	return r.Info.ErrorAt(0, fmt.Errorf("earlier runs had --where, so the %s that this one would delete may be from another source; "+
		"pass --where again, or --force if this source is the whole table", display.Counted(deleted, "row")))
}

// guardKeyOnly refuses a sync from what seems to be another table, since only the key's names match.
func (r *run) guardKeyOnly() error {
	wasKeyOnly := r.Settings.KeyOnly
	r.Settings.KeyOnly = !slices.ContainsFunc(r.source.Info().Columns, func(own source.Column) bool {
		return !slices.Contains(r.Settings.Key, own.Name) && (!r.Found.Exists || r.Found.Has(own.Name))
	})
	if !r.Settings.KeyOnly || wasKeyOnly || r.Force || r.Total().Live == 0 {
		return nil
	}
	others := r.OwnColumns()
	if len(others) == 0 {
		return nil
	}
	const mostShown = 80
	return r.Info.ErrorAt(0, fmt.Errorf("it has nothing but the key in common with %s, which lacks %s; check both addresses, pair columns with --rename, or pass --force",
		r.source.Info().Name, display.Cut(strings.Join(others, ", "), mostShown)))
}
