package layout

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Recall takes --deletes from the target, unless it was given.
func (o *Options) Recall(found *Found) {
	if o.Deletes != "" || found.State == nil {
		return
	}
	o.Deletes = found.State.Deletes
	if found.State.Upgraded && o.Deletes != applyDeletes && o.Notify != nil {
		o.Notify(fmt.Sprintf("%s: an earlier run had --deletes %s, which holds until --deletes says otherwise", found.Info.Name, o.Deletes))
	}
}

// Settle joins the options with what earlier runs stored, which they must not contradict.
func (o *Options) Settle(found *Found) (state.State, error) {
	stored := found.State
	if stored == nil || o.Reset {
		stored = afterReset(cmp.Or(stored, &state.State{}), max(o.SCD, 1), found.Has)
	}
	settings := *stored
	settings.Capture = o.Capture
	settings.SCD = max(o.SCD, 1)
	o.Deletes = cmp.Or(o.Deletes, stored.Deletes, applyDeletes)
	settings.Deletes = o.Deletes
	// A mirror can grow into SCD 3, but no other change keeps what is stored true.
	if settings.SCD != stored.SCD && (stored.SCD != 1 || settings.SCD != 3) {
		return settings, fmt.Errorf("it is kept as --scd %d; pass that, or name another target", stored.SCD)
	}
	if len(o.Track) > 0 {
		settings.Track = o.Track
	}
	if settings.SCD == 3 && len(settings.Track) == 0 {
		return settings, errors.New("--scd 3 keeps the previous values of chosen columns; name them with --track")
	}
	history := &settings.History
	given := o.History
	history.From = cmp.Or(given.From, history.From)
	history.To = cmp.Or(given.To, history.To)
	history.Current = cmp.Or(given.Current, history.Current)
	history.Version = cmp.Or(given.Version, history.Version)
	history.Surrogate = cmp.Or(given.Surrogate, history.Surrogate)
	if !o.OpenEnd.IsZero() {
		openEnd := string(value.AppendTimestamp(nil, o.OpenEnd.UTC()))
		if openEnd != history.OpenEnd {
			history.OpenCell = ""
		}
		history.OpenEnd = openEnd
	}
	settings.Flags = settings.Flags || o.Deletes == FlagDeletes
	settings.Leaves = settings.Leaves || o.Deletes == IgnoreDeletes
	if o.HashColumn != "" && !strings.EqualFold(o.HashColumn, settings.Hash.Column) {
		if settings.Hash.Column != "" {
			return settings, fmt.Errorf("it keeps its digests in %q; name that with --hash-column, or pass --reset", settings.Hash.Column)
		}
		settings.Hash = state.Hash{Column: o.HashColumn}
	}
	return settings, nil
}

// afterReset keeps only what the target's rows cannot be read without: which are closed, flagged
// or left, and which of their times are from the clock. It also keeps what guards against a wrong input.
func afterReset(stored *state.State, scd int, has func(column string) bool) *state.State {
	kept := &state.State{SCD: scd, Kinds: stored.Kinds, Flags: stored.Flags && has(state.DeletedAt), Leaves: stored.Leaves}
	kept.Deletes = stored.Deletes
	if kept.Deletes == FlagDeletes && !kept.Flags {
		kept.Deletes = ""
	}
	kept.CreatedOn = stored.CreatedOn
	kept.Inputs = stored.Inputs
	kept.Times = state.Times{Clock: stored.Times.Clock}
	if stored.SCD != 2 || !has(stored.History.From) || !has(stored.History.To) {
		return kept
	}
	kept.SCD = 2
	kept.History = stored.History
	for _, name := range []*string{&kept.History.Current, &kept.History.Version, &kept.History.Surrogate} {
		if !has(*name) {
			*name = ""
		}
	}
	return kept
}
