package guard

import (
	"cmp"
	"context"
	"fmt"
	"sort"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
)

// limits are those that a run's deletes are held to.
//
// A --max-deletes that is given holds alone. Without one, the run must pass the one that the target remembers and, if it
// infers its deletes, the default. So a target that once got --max-deletes 10 keeps it, and 100% allows any number for one run.
type limits struct {
	given, remembered mapping.DeleteLimit
	byDefault         defaultLimit
}

// defaultLimit refuses to delete more than some rows, if they are also more than a share of their table.
type defaultLimit struct {
	rows int64
	// part is 5 for a fifth, and name says so.
	part int64
	name string
}

func (l defaultLimit) of(rows int64) int64 { return max(l.rows, rows/l.part) }

func limitsOf(m *mapping.Mapping) limits {
	l := limits{byDefault: defaultLimit{rows: 100, part: 2, name: "half"}}
	// A file, unlike a snapshot of a database, can be cut short.
	if m.Source().IsFile {
		l.byDefault = defaultLimit{rows: 20, part: 5, name: "a fifth"}
	}
	// Both were checked when they were given.
	l.given, _ = mapping.ParseDeleteLimit(m.Run.MaxDeletes)
	l.remembered, _ = mapping.ParseDeleteLimit(m.Settings.MaxDeletes)
	return l
}

// explicit is the limit that was given, in this run or else in an earlier one.
func (l limits) explicit() mapping.DeleteLimit { return cmp.Or(l.given, l.remembered) }

// excess says why so many of a table's rows may not be deleted, or returns "". Explicit
// deletes, which an input lists one by one, are held only to an explicit limit.
func (l limits) excess(deleted, rows int64, areExplicit bool) string {
	switch {
	case l.given.IsExceededBy(deleted, rows):
		return "which is over --max-deletes " + l.given.Text
	case l.given.IsSet():
		return ""
	case l.remembered.IsExceededBy(deleted, rows):
		return "which is over the --max-deletes " + l.remembered.Text + " of an earlier run"
	case !areExplicit && deleted > l.byDefault.of(rows):
		return "which is over " + l.byDefault.name
	}
	return ""
}

// needsSize reports whether a limit has to be held against the size of the target.
func (l limits) needsSize(deleted int64) bool {
	limit := l.explicit()
	if !limit.IsSet() || limit.AllowsAll() {
		return false
	}
	mustBeCompared := l.given.IsSet() && l.remembered.IsSet() && l.given != l.remembered
	return mustBeCompared || deleted > 0 && (limit.IsShare || limit.IsExceededBy(deleted, 0))
}

// toRemember returns the given limit if that is stricter, for a table of so many
// rows, than both the default and the one that is remembered, and else the latter.
func (l limits) toRemember(rows int64, hasDefault bool) string {
	rows = max(rows, 1)
	var beatsDefault bool
	switch {
	case !hasDefault:
		beatsDefault = !l.given.AllowsAll()
	case l.given.IsShare:
		beatsDefault = l.given.Amount*float64(l.byDefault.part) <= 100
	default:
		beatsDefault = l.given.Amount < float64(l.byDefault.of(rows))
	}
	if l.given.IsSet() && beatsDefault && (!l.remembered.IsSet() || l.given.Of(rows) < l.remembered.Of(rows)) {
		return l.given.Text
	}
	return l.remembered.Text
}

// checkDeletes refuses a run that deletes too many of the target's rows, as one whose
// source was cut short does. It returns the limit that the target is to remember.
func checkDeletes(ctx context.Context, p *plan.Plan, t *target.Table) (maxDeletes string, err error) {
	l := limitsOf(p.Mapping)
	tally := p.Tally
	if tally.Deleted > 0 {
		tally.Deleted += p.Run.EarlierDeletes
	}
	// Only a comparison has seen all live rows. Any run sees all of a file's.
	if p.Input.Kind != mapping.Comparison && (t.Database != nil || t.Lake != nil) && t.Exists && l.needsSize(tally.Deleted) {
		if tally.Live, err = t.CountLive(ctx, p.Mapping); err != nil {
			return "", err
		}
		tally.Live += tally.Deleted - p.Tally.Deleted
	}
	if err := CheckDeletes(p.Mapping, &tally); err != nil {
		return "", err
	}
	rows := max(tally.Live, tally.Live+tally.Inserted-tally.Deleted)
	return l.toRemember(rows, !p.Input.Kind.IsApply()), nil
}

// CheckDeletes holds the counts of a whole table to its limit on deletes.
func CheckDeletes(m *mapping.Mapping, tally *plan.Tally) error {
	reason := limitsOf(m).refusal(m, tally)
	if reason == "" {
		return nil
	}
	return m.Info.ErrorAt(0, fmt.Errorf("the run would delete %s of its %s, %s; check the source and the key, or pass --max-deletes 100%%",
		display.Count(tally.Deleted), display.Counted(tally.Live, "row"), reason))
}

// refusal says why a table's deletes are too many, or returns "".
func (l limits) refusal(m *mapping.Mapping, tally *plan.Tally) string {
	isComparison := m.Input.Kind == mapping.Comparison
	if isComparison && tally.InSource() == 0 && tally.Deleted > 0 && !l.given.IsSet() {
		return "because " + m.Source().Name + " is empty"
	}
	return l.excess(tally.Deleted, tally.Live, !isComparison)
}

// MostDeletes returns how many of a target's live rows a comparison may delete.
func MostDeletes(m *mapping.Mapping, live int64) int64 {
	l := limitsOf(m)
	fewestRefused := sort.Search(int(live)+1, func(deleted int) bool {
		return l.refusal(m, &plan.Tally{Deleted: int64(deleted), Unchanged: live - int64(deleted), Live: live}) != ""
	})
	return int64(fewestRefused) - 1
}
