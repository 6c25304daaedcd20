package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
)

// guard refuses the decided changes if they look like a mistake, and notes in the settings what later runs are held to.
func (r *run) guard(ctx context.Context) error {
	if err := r.guardEnding(); err != nil {
		return err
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
	hadLineEnd := r.Settings.LineEnd
	r.Settings.LineEnd = info.Ending.OpenRecord() == nil
	if r.Settings.LineEnd || r.Whole {
		return nil
	}
	var looksCut bool
	switch {
	case r.Stated:
		looksCut = hadLineEnd && r.Actions.Changes() > 0
	case r.Stored == nil:
		// A file or an adopted table remembers no input, so only the rows can show a cut.
		looksCut = sum.Deleted > 0 && sum.ShortensOpenRecord
	default:
		looksCut = hadLineEnd && (sum.Deleted > 0 || sum.WritesOpenRecord)
	}
	if looksCut {
		return info.ErrorAt(0, errCut)
	}
	return nil
}

// guardDeletes holds a run to --max-deletes. A log is not held to it, since its deletes have happened.
func (r *run) guardDeletes(ctx context.Context) error {
	if r.Captured != nil {
		return nil
	}
	sum := r.Total()
	// Stated changes have seen only their own rows.
	if r.Stated && r.needsSize(sum.Deleted) {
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
	live := d.LiveRows(r.Layout)
	cells, err := engine.One(ctx, live.Session, live.Select([]string{"COUNT(*)"}, ""), 1)
	if err != nil {
		return 0, err
	}
	return engine.Number(cells[0]), nil
}

// guardKeyOnly refuses a sync from what seems to be another table, since only the key's names match.
func (r *run) guardKeyOnly() error {
	wasKeyOnly := r.Settings.KeyOnly
	r.Settings.KeyOnly = !slices.ContainsFunc(r.source.Info().Columns, func(own source.Column) bool {
		return !slices.Contains(r.Settings.Key, own.Name) && (!r.Found.Exists || r.Found.Has(own.Name))
	})
	others := r.OwnColumns()
	if !r.Settings.KeyOnly || wasKeyOnly || r.Force || len(others) == 0 || r.Total().Live == 0 {
		return nil
	}
	const mostShown = 80
	return r.Info.ErrorAt(0, fmt.Errorf("it has nothing but the key in common with %s, which lacks %s; check both addresses, pair columns with --rename, or pass --force",
		r.source.Info().Name, display.Cut(strings.Join(others, ", "), mostShown)))
}
