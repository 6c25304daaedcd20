package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// CheckHistory refuses a run that a table of versions cannot take. It comes before any row is
// read, and returns a mapping that knows how far the history has come.
func CheckHistory(ctx context.Context, m *mapping.Mapping, history target.History) (*mapping.Mapping, error) {
	if m.Columns[m.To].NotNull && !m.OpenEndCell().Set {
		return nil, fmt.Errorf("its column %q cannot be NULL; say what stands there in a current version, as in --open-end 9999-12-31", m.Settings.History.To)
	}
	asOf := m.Run.AsOf
	if asOf.IsZero() && !m.Observes {
		return m, nil
	}
	var known time.Time
	if m.Observed.Newest != nil {
		known = time.UnixMicro(*m.Observed.Newest).UTC()
	}
	// The state spares a scan, unless the run may be late or others write the table too.
	mayBeLate := m.Run.Backfill || !asOf.IsZero() && asOf.Before(known)
	if !known.IsZero() && !mayBeLate && !m.IsDbtSnapshot() {
		return m.WithNewest(known), nil
	}
	newest, err := history.Newest(ctx, m)
	switch {
	case err != nil:
		return nil, err
	case !asOf.IsZero() && asOf.Before(newest) && !m.Run.Backfill:
		return nil, fmt.Errorf("--as-of %s is before its newest version, of %s; %s", asOf.UTC().Format(time.RFC3339Nano), newest.Format(time.RFC3339Nano), remedyForHistory(m))
	}
	return m.WithNewest(value.Later(known, newest)), nil
}

func remedyForHistory(m *mapping.Mapping) string {
	if m.Observes {
		return "check the time, or pass --backfill to put the data in its place"
	}
	return "load extracts in the order of their times"
}

// isExtract reports whether the run compares the target with a table, at a time given with --as-of.
func isExtract(p *plan.Plan) bool { return p.Input.Kind == mapping.Comparison && !p.Run.AsOf.IsZero() }

// checkAsOf refuses an extract that would take the target back in time.
func checkAsOf(p *plan.Plan) error {
	times := p.Inputs.Times
	reached := times.Latest()
	if p.IsPartial {
		// Extracts of other scopes say nothing of this one's rows.
		reached = value.Later(times.Extract.Time, times.Feed.Time)
	}
	isAllowed := p.Run.Force
	remedy := "load extracts in the order of their times, or pass --force to go back"
	if p.Observes {
		isAllowed = p.Run.Backfill
		remedy = remedyForHistory(p.Mapping)
	}
	if !isExtract(p) || isAllowed || !p.Run.AsOf.Before(reached) || p.Tally.Changed() == 0 {
		return nil
	}
	return p.Info.ErrorAt(0, fmt.Errorf("--as-of %s is before %s, which it has reached; %s",
		p.Run.AsOf.UTC().Format(time.RFC3339Nano), reached.Format(time.RFC3339Nano), remedy))
}

// timesAfter returns how far in time a plan takes its target.
func timesAfter(p *plan.Plan) state.Times {
	times := p.Inputs.Times
	asOf := p.Run.AsOf
	switch {
	case isExtract(p) && p.IsPartial:
		times.Changes = times.Changes.With(asOf)
	case isExtract(p) && p.Run.Force && !p.Observes:
		times = state.Times{Extract: state.Reached{}.With(asOf), Clock: times.Clock}
	case isExtract(p):
		times.Extract = times.Extract.With(asOf)
	case p.Tally.Latest.IsZero():
	case p.Order.IsLog || p.Input.Kind == mapping.Log:
		times.Feed = times.Feed.With(p.Tally.Latest)
	default:
		times.Changes = times.Changes.With(p.Tally.Latest)
	}
	times.Keys = slices.Clone(times.Keys)
	for _, key := range p.Tally.Recent {
		times.Keys = times.Keys.With(key)
	}
	if p.Actions.Changes() == 0 {
		return times
	}
	isReload := p.IsExtract() && p.Run.AsOf.IsZero()
	if (p.Tally.UsesClock || isReload) && len(p.TimeColumns()) > 0 {
		times = times.WithClock(p.TimeOf(time.Time{}))
	}
	if !isReload || p.IsPartial {
		return times
	}
	// Changes may be applied again after their base was reloaded. In a history that keeps no observations, the versions still show their times.
	times.Keys = nil
	if p.Settings.SCD == 2 && !p.Observes {
		times.Feed = state.Reached{}
	}
	return times
}
