package compare_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/compare"
	"github.com/rowdrift/rowdrift/internal/difftest/memtarget"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

const header = "id:integer,name"

// result is a comparison that has been read, with its actions sorted.
type result struct {
	capture.Summary
	planner *plan.Planner
	actions []string
}

func read(t *testing.T, to *target.Table, options mapping.Options, rows ...string) result {
	t.Helper()
	changes := &compare.Changes{Table: memtarget.Source(header, rows...), Target: to, Reconcile: options.Reconcile}
	defer changes.Close() //nolint:errcheck // it is in memory
	planner := memtarget.Planner(t, changes.Input(), to, options)
	summary, err := changes.Read(t.Context(), planner)
	if err != nil {
		t.Fatal(err)
	}
	return result{summary, planner, slices.Sorted(slices.Values(memtarget.Actions(t, planner)))}
}

func (r result) check(t *testing.T, strategy string, unchanged int64, actions ...string) {
	t.Helper()
	if diff := cmp.Diff(actions, r.actions); diff != "" {
		t.Error(diff)
	}
	if got := r.planner.Tally().Unchanged; r.Strategy != strategy || got != unchanged {
		t.Errorf("%s found %d unchanged rows, want %s and %d", r.Strategy, got, strategy, unchanged)
	}
}

func TestEachDifferenceIsPlanned(t *testing.T) {
	to := memtarget.New(header, "1,same", "2,old", "3,gone")
	read(t, to, memtarget.Options(), "4,new", "2,", "1,same").check(t, "local", 1, "insert 4,new", "remove 3,", "update 2,")
}

func TestFlaggedRowReturnsAlthoughItIsEqual(t *testing.T) {
	options := memtarget.Options()
	options.Table.Deletes = state.FlagDeletes
	options.Run.AsOf = memtarget.Hour(10)
	to := memtarget.New(header+",deleted_at:instant", "1,back,@09", "2,still gone,@09", "3,gone,", "4,same,")
	read(t, to, options, "1,back", "4,same").check(t, "local", 1, "update 1,back,", "update 3,gone,@10")
}

func TestDigestsStandInForRowsUntilAReconcile(t *testing.T) {
	options := memtarget.Options()
	options.Table.HashColumn = "h"
	first := read(t, memtarget.Missing(), options, "1,a", "2,b", "3,c")
	var rows []string
	for _, action := range first.actions {
		rows = append(rows, strings.TrimPrefix(action, "insert "))
	}
	digestOfA := strings.TrimPrefix(rows[0], "1,a,")
	// Someone has changed row 1 in the target, and left its digest.
	to := memtarget.New(header+",h", "1,edited,"+digestOfA, rows[1], rows[2])
	to.State = &state.State{Settings: first.planner.Mapping().Settings}

	read(t, to, options, "1,a", "2,a").check(t, "digest", 1, "remove 3,,", "update 2,a,"+digestOfA)
	options.Reconcile = true
	read(t, to, options, "1,a", "2,b", "3,c").check(t, "local", 2, "update 1,a,"+digestOfA)
}

func TestComparisonDropsWhatOnlyDescribedAnApply(t *testing.T) {
	to := memtarget.New(header)
	to.State = &state.State{Settings: state.Settings{SCD: 1}}
	to.State.Checkpoint = state.Checkpoint{Applied: "digest", ReadThrough: "17", Windows: []state.Window{{}}}
	got := read(t, to, memtarget.Options()).Checkpoint
	if got.Applied != "" || got.ReadThrough != "" || len(got.Windows) != 1 {
		t.Errorf("got %+v, want only the windows", got)
	}
}
