//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

func TestResetKeepsClosedAndFlaggedRows(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		flagging := history(2)
		reset := history(3)
		flagging.Target.Deletes = rowdrift.DeletesFlag
		reset.Target.Reset = true
		db.sync(t, "id,v / 1,a / 2,b", history(1), "+2 ~0 -0")
		db.sync(t, "id,v / 1,a", flagging, "+0 ~0 -1")
		db.refuses(t, "id,v / 1,x", syncing{Target: rowdrift.TargetOptions{Reset: true}}, "--scd 2")
		db.sync(t, "id,v / 1,x / 2,b", reset, "+1 ~1 -0")
		db.holds(t, "SELECT id, v, is_current, row_version, deleted_at FROM t", "1,a,0,1,NULL / 1,x,1,2,NULL / 2,b,0,1,d2 / 2,b,1,2,NULL")
	})
}

// Each case leaves row 2 with a digest that fits the source, though the row does not.
func TestStaleDigestsAreNotTrusted(t *testing.T) {
	const rows, changed = "id,a,b / 1,x,y / 2,x,y", "id,a,b / 1,x,y / 2,x,x"
	over := func(column string) syncing {
		return syncing{Diff: rowdrift.DiffOptions{Columns: []string{column}}, Target: rowdrift.TargetOptions{HashColumn: "h", AddColumns: true}}
	}
	for name, spoil := range map[string]func(*testing.T, *database){
		"apply": func(t *testing.T, db *database) {
			db.apply(t, "_op,id,a,b / U,1,x,y", rowdrift.ApplyOptions{Diff: over("b").Diff, Target: over("b").Target}, "+0 ~0 -0")
			db.sync(t, rows, syncing{Diff: over("b").Diff}, "+0 ~0 -0")
		},
		"where": func(t *testing.T, db *database) {
			scoped := keyed(over("b"))
			scoped.Diff.Where = "id = '1'"
			if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(db.create(t, "s", "id text, b text", "'1', 'y'")), db.url+"#t", scoped); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := sqlite.newDatabase(t, "")
			db.sync(t, rows, over("a"), "+2 ~0 -0")
			spoil(t, db)
			db.sync(t, changed, over("b"), "+0 ~1 -0")
			if got := db.sync(t, changed, over("b"), "+0 ~0 -0").Stats.Strategy; got != "digest" {
				t.Errorf("the renewed digests are not used: %s", got)
			}
		})
	}
	t.Run("dropped column", func(t *testing.T) {
		db := sqlite.newDatabase(t, "")
		db.sync(t, rows, over("b"), "+2 ~0 -0")
		db.run(t, "ALTER TABLE t DROP COLUMN b")
		db.sync(t, rows, over("b"), "+0 ~2 -0")
	})
}

func TestKindsThatSQLiteConvertsSettle(t *testing.T) {
	const rows = `{"id":1,"doc":{"a":[1]},"s":5,"n":1,"any":"x"}
{"id":"b","doc":{},"s":"x","n":2,"any":{"a":1}}
{"id":"c","doc":[],"s":"y","n":"3","any":"y"}`
	from := func(text string) rowdrift.Source { return rowdrift.Reader("in.jsonl", strings.NewReader(text)) }
	db := sqlite.newDatabase(t, "")
	db.create(t, "t", "id text, doc json text, s text, n integer, any, valid_from, valid_to")
	settles := func(text, first string) {
		t.Helper()
		for _, want := range []string{first, "+0 ~0 -0"} {
			if result, err := rowdrift.Sync(t.Context(), from(text), db.url+"#t", keyed(history(1))); err != nil || counts(result.Stats) != want {
				t.Fatalf("got %+v, %v; want %s", result.Stats, err, want)
			}
		}
	}
	settles(rows, "+3 ~0 -0")
	settles(strings.Replace(rows, `"any":"y"`, `"any":123456789012345678901234567890`, 1), "+0 ~1 -0")
	// A column without a type can tell these apart.
	settles(strings.Replace(rows, `"any":"y"`, `"any":"1"`, 1), "+0 ~1 -0")
	settles(strings.Replace(rows, `"any":"y"`, `"any":1`, 1), "+0 ~1 -0")
}

func TestIgnoredDeleteHidesNoConflict(t *testing.T) {
	db := sqlite.newDatabase(t, "")
	db.sync(t, "id,v / 1,other", syncing{}, "+1 ~0 -0")
	options := rowdrift.ApplyOptions{Target: rowdrift.TargetOptions{Deletes: rowdrift.DeletesIgnore}}
	const changes = "_op,id,v / O,1,a / U,1,b / D,1,b"
	if _, err := rowdrift.Apply(t.Context(), lines(changes), db.url+"#t", options); err == nil || !strings.Contains(err.Error(), "conflict") {
		t.Errorf("got %v", err)
	}
	options.Force = true
	db.apply(t, changes, options, "+0 ~1 -0")
	options.Force = false
	db.apply(t, changes, options, "+0 ~0 -0")
}

func TestNamesAndTimesAreNotCut(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "t", "id int, valid_from date, valid_to date")
	options := history(1)
	options.Target.AddColumns = true
	db.refuses(t, "id,"+strings.Repeat("é", 32)+" / 1,a", options, "63 bytes", "--rename")
	options.Target.AsOf = day(1).Add(time.Hour)
	db.refuses(t, "id / 1", options, "time of day")
}

// Only the last key tells the order of day and month.
func TestDigestsWaitForTheStyleOfTheKey(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "t", "id date PRIMARY KEY, v text")
	var rows strings.Builder
	for i := range 12 * 12 * 50 {
		fmt.Fprintf(&rows, " / %02d/%02d/%d,%0200d", i%12+1, i/12%12+1, 1950+i/144, i)
	}
	hashed := syncing{Target: rowdrift.TargetOptions{HashColumn: "h"}}
	db.sync(t, "id,v"+rows.String()+" / 13/01/2020,a", hashed, "+7201 ~0 -0")
	if got := db.sync(t, "id,v"+rows.String()+" / 13/01/2020,b", hashed, "+0 ~1 -0").Stats.Strategy; got != "digest" {
		t.Errorf("it went by %s", got)
	}
	db.refuses(t, "id,v"+rows.String()+" / 13/01/2020,b / soon,c", hashed, "line 7203", "soon")
}
