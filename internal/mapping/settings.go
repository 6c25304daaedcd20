package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// WithStoredDeletes takes --deletes from the target, unless it was given.
func (o Options) WithStoredDeletes(target *Target) Options {
	if o.Table.Deletes != "" || target.State == nil {
		return o
	}
	o.Table.Deletes = target.State.Deletes
	if target.State.Upgraded && o.Table.Deletes != state.ApplyDeletes {
		o.Run.Notify(fmt.Sprintf("%s: an earlier run had --deletes %s, which holds until --deletes says otherwise", target.Info.Name, o.Table.Deletes))
	}
	return o
}

// Resolve joins the options with the settings that a target remembers, which they must not contradict.
func (o TableOptions) Resolve(target *Target) (state.Settings, error) {
	stored := o.remembered(target).Settings
	settings := stored
	settings.SCD = max(o.SCD, 1)
	settings.Deletes = cmp.Or(o.Deletes, stored.Deletes, state.ApplyDeletes)
	// A mirror can grow into SCD 3, but no other change keeps what is stored true.
	if settings.SCD != stored.SCD && (stored.SCD != 1 || settings.SCD != 3) {
		return settings, fmt.Errorf("it is kept as --scd %d; pass that, or name another target", stored.SCD)
	}
	if len(o.Track) > 0 {
		settings.Track = o.Track
	}
	if len(o.Previous) > 0 {
		settings.Previous = o.Previous
	}
	if len(o.OverwriteAll) > 0 {
		settings.OverwriteAll = o.OverwriteAll
	}
	if settings.SCD == 3 && len(settings.Track) == 0 {
		return settings, errors.New("--scd 3 keeps the previous values of chosen columns; name them with --track")
	}
	settings.History = o.history(stored.History)
	settings.HasFlags = stored.HasFlags || settings.Deletes == state.FlagDeletes
	settings.HasStaleRows = stored.HasStaleRows || settings.Deletes == state.IgnoreDeletes
	if o.HashColumn != "" && !strings.EqualFold(o.HashColumn, stored.Hash.Column) {
		if stored.Hash.Column != "" {
			return settings, fmt.Errorf("it keeps its digests in %q; name that with --hash-column, or pass --reset", stored.Hash.Column)
		}
		settings.Hash = state.Hash{Column: o.HashColumn}
	}
	return settings, nil
}

func (o TableOptions) history(stored state.History) state.History {
	history := stored
	history.From = cmp.Or(o.History.From, stored.From)
	history.To = cmp.Or(o.History.To, stored.To)
	history.Current = cmp.Or(o.History.Current, stored.Current)
	history.Version = cmp.Or(o.History.Version, stored.Version)
	history.Surrogate = cmp.Or(o.History.Surrogate, stored.Surrogate)
	if !o.OpenEnd.IsZero() {
		history.OpenEnd = string(value.AppendTimestamp(nil, o.OpenEnd.UTC()))
	}
	if history.OpenEnd != stored.OpenEnd {
		history.OpenCell = ""
	}
	return history
}

// remembered returns the state that a run starts from.
//
// After --reset that is only what the target's rows cannot be read without (which are closed, flagged
// or stale, and which of their times are from the clock), and what guards against a wrong input.
func (o TableOptions) remembered(target *Target) state.State {
	stored := target.Stored()
	if o.Private != nil {
		stored = stored.ForRules(*o.Private)
		stored.Private = *o.Private
	}
	if target.State != nil && !o.Reset {
		return stored
	}
	var afterReset state.State
	afterReset.SCD = max(o.SCD, 1)
	afterReset.Keyless = stored.Keyless
	afterReset.Kinds = stored.Kinds
	afterReset.Private = stored.Private
	if !o.Reset {
		afterReset.Currencies = target.CurrenciesOfFile
	}
	afterReset.HasFlags = stored.HasFlags && target.Has(state.DeletedAt)
	afterReset.HasStaleRows = stored.HasStaleRows
	if stored.Deletes != state.FlagDeletes || afterReset.HasFlags {
		afterReset.Deletes = stored.Deletes
	}
	afterReset.SetAside = stored.SetAside
	afterReset.Inputs = stored.Inputs
	afterReset.Visibility = ""
	afterReset.Times = state.Times{Clock: stored.Times.Clock}
	if stored.SCD != 2 || !target.Has(stored.History.From) || !target.Has(stored.History.To) {
		return afterReset
	}
	afterReset.SCD = 2
	afterReset.History = stored.History
	afterReset.Previous = slices.DeleteFunc(slices.Clone(stored.Previous), func(name string) bool { return !target.Has(state.Previous(name)) })
	for _, name := range []*string{&afterReset.History.Current, &afterReset.History.Version, &afterReset.History.Surrogate} {
		if !target.Has(*name) {
			*name = ""
		}
	}
	return afterReset
}
