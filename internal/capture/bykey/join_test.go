package bykey_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/difftest/memtarget"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/table"
)

const header = "id:integer,name"

// newJoin has so little memory that a few thousand changes spill.
func newJoin(t *testing.T, stored ...string) (*bykey.Join, *plan.Planner) {
	to := memtarget.New(header, stored...)
	planner := memtarget.Planner(t, mapping.Input{Kind: mapping.ChangeFile, Table: memtarget.Source(header)}, to, memtarget.Options())
	join := bykey.NewJoin(planner, to.Rows, 256<<10)
	t.Cleanup(join.Close)
	return join, planner
}

func add(t *testing.T, join *bykey.Join, op table.Op, before, after string) {
	t.Helper()
	c := &change.Change{Op: op, Meta: &change.Meta{}}
	if before != "" {
		c.Before = []byte(before)
	}
	if after != "" {
		c.After = []byte(after)
	}
	if err := join.AddExplicit(c); err != nil {
		t.Fatal(err)
	}
}

func applyAll(t *testing.T, join *bykey.Join, planner *plan.Planner) error {
	worker := planner.NewWorker(plan.Order{})
	return join.EachKey(t.Context(), worker, func(changes *bykey.Changes) error {
		return changes.Each(t.Context(), func(c *change.Change) error { return join.Apply(worker, c, time.Time{}) })
	})
}

func TestChangesMeetTheirStoredRows(t *testing.T) {
	join, planner := newJoin(t, "1,a", "2,b", "3,c", "4,untouched", "5,same")
	add(t, join, table.Update, "", "1,first")
	add(t, join, table.Delete, "2,b", "")
	add(t, join, table.Update, "3,c", "30,c")
	add(t, join, table.Update, "", "1,last")
	add(t, join, table.Update, "", "5,same")
	memtarget.CheckError(t, applyAll(t, join, planner), "")
	got := slices.Sorted(slices.Values(memtarget.Actions(t, planner)))
	if diff := cmp.Diff([]string{"insert 30,c", "remove 2,", "remove 3,", "update 1,last"}, got); diff != "" {
		t.Error(diff)
	}
	if live := planner.Tally().Live; live != 4 {
		t.Errorf("%d live rows were counted, want the 4 that changes are about", live)
	}
}

func TestKeyThatIsStoredTwiceIsRefused(t *testing.T) {
	join, planner := newJoin(t, "1,a", "1,b")
	add(t, join, table.Update, "", "1,c")
	memtarget.CheckError(t, applyAll(t, join, planner), "id=1")
}

func TestSpilledChangesKeepTheirOrder(t *testing.T) {
	const keys, perKey = 2, 8000
	join, planner := newJoin(t)
	for i := range keys * perKey {
		add(t, join, table.Update, "", fmt.Sprintf("%d,%d", i%keys, i/keys))
	}
	for key := range keys {
		add(t, join, table.Delete, fmt.Sprintf("%d,%d", key, perKey), "")
	}
	visited := 0
	err := join.EachKey(t.Context(), planner.NewWorker(plan.Order{}), func(changes *bykey.Changes) error {
		first, last := changes.Ends(true)
		if got, want := fmt.Sprintf("%s %s", first.After[2:], last.After[2:]), fmt.Sprint(0, perKey-1); got != want {
			t.Errorf("without deletes the ends are %s, want %s", got, want)
		}
		return changes.Each(t.Context(), func(c *change.Change) error {
			if want := fmt.Sprint(visited % (perKey + 1)); string(c.Row()[2:]) != want {
				return fmt.Errorf("got %s in place of change %s", c.Row(), want)
			}
			visited++
			return nil
		})
	})
	if err != nil || visited != keys*(perKey+1) {
		t.Errorf("visited %d changes: %v", visited, err)
	}
}
