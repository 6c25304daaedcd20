package apply

import (
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/state"
)

// isExtract reports whether the run compares the target with a table, at a stated time.
func (r *run) isExtract() bool { return r.IsComparison() && !r.AsOf.IsZero() }

// guardAsOf refuses an extract that would take the target back in time.
func (r *run) guardAsOf() error {
	times := r.Settings.Times
	reached := times.Latest()
	if r.Partial {
		// Extracts of other scopes say nothing of this one's rows.
		reached = max(times.Extract, times.Feed)
	}
	sum := r.Total()
	if !r.isExtract() || r.Force || reached == 0 || r.AsOf.UnixMicro() >= reached || sum.Inserted+sum.Updated+sum.Deleted == 0 {
		return nil
	}
	return r.Info.ErrorAt(0, fmt.Errorf("--as-of %s is before %s, which it has reached; load extracts in the order of their times, or pass --force to go back",
		r.AsOf.UTC().Format(time.RFC3339Nano), time.UnixMicro(reached).UTC().Format(time.RFC3339Nano)))
}

// noteTimes records how far in time the run takes the target.
func (r *run) noteTimes() {
	times := &r.Settings.Times
	sum := r.Total()
	switch {
	case r.isExtract() && r.Partial:
		times.Changes = max(times.Changes, r.AsOf.UnixMicro())
	case r.isExtract() && r.Force:
		*times = state.Times{Extract: r.AsOf.UnixMicro(), Clock: times.Clock}
	case r.isExtract():
		times.Extract = max(times.Extract, r.AsOf.UnixMicro())
	case sum.Latest.IsZero():
	case r.Order.IsLog || r.Captured != nil:
		times.Feed = max(times.Feed, sum.Latest.UnixMicro())
	default:
		times.Changes = max(times.Changes, sum.Latest.UnixMicro())
	}
	times.Keys = slices.Clone(times.Keys)
	for _, key := range sum.Recent {
		times.Keys = times.Keys.With(key)
	}
	if r.Actions.Changes() == 0 {
		return
	}
	isReload := r.IsComparison() && r.AsOf.IsZero()
	if (sum.UsesClock || isReload) && len(r.TimeColumns()) > 0 {
		*times = times.WithClock(r.TimeOf(time.Time{}))
	}
	if !isReload || r.Partial {
		return
	}
	// Changes may be applied again after their base was reloaded. In a history, the versions that stay still show their times.
	times.Keys = nil
	if r.Settings.SCD == 2 {
		times.Feed = 0
	}
}
