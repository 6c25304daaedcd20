//go:build unix

package enginetest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// newLake returns the address of a Delta table that does not exist yet.
func newLake(t *testing.T) string { return filepath.Join(t.TempDir(), "t") + "?format=delta" }

func intoLake(t *testing.T, from *database, options syncing) *following {
	f := follows(from, nil, options)
	f.lake = newLake(t)
	return f
}

// rowsOf returns some columns of all a table's rows, closed versions too, each joined by commas, in order.
func rowsOf(t rapid.TB, address string, columns ...string) (rows []string) {
	t.Helper()
	listing, err := rowdrift.Show(context.Background(), rowdrift.Address(address), rowdrift.ShowOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer listing.Close()
	for row, err := range listing.All() {
		if err != nil {
			t.Fatal(err)
		}
		var cells []string
		for _, name := range columns {
			at := slices.IndexFunc(listing.Schema().Columns, func(column table.Column) bool { return strings.EqualFold(column.Name, name) })
			cells = append(cells, row[at].Text())
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	slices.Sort(rows)
	return rows
}

func (f *following) lakeHolds(t *testing.T, columns, want string) {
	t.Helper()
	if got := strings.Join(rowsOf(t, f.lake, strings.Split(columns, ",")...), " / "); got != want {
		t.Errorf("%s:\n got %s\nwant %s", columns, got, want)
	}
}

func TestDeltaHistoryDoesNotDependOnOrder(t *testing.T) {
	outer := t
	rapid.Check(outer, func(t *rapid.T) {
		partitions := rapid.SampledFrom([]string{"", "", "&partition-by=c", "&partition-by=is_current,a"}).Draw(t, "partitions")
		loadInAnyOrder(outer, t, newLake(outer)+partitions)
	})
}

func TestDeltaMirrorFollowsItsSource(t *testing.T) {
	outer := t
	onEach(t, []*testEngine{postgres, mariaDB}, func(t *testing.T, from *database) {
		rapid.Check(t, func(t *rapid.T) { mirrorTwoSnapshots(t, from, newLake(outer)) })
	})
}

func TestDeltaTakesEveryType(t *testing.T) {
	onEach(t, engines, func(t *testing.T, from *database) {
		from.prepareTypes(t)
		for _, test := range typeCases[from.testEngine] {
			var rows []string
			for i := 0; i < len(test.values); i += 2 {
				rows = append(rows, fmt.Sprint(i, ", ", test.values[i]))
			}
			source := from.create(t, "a", "id integer primary key, v "+test.sqlType, rows...)
			target := newLake(t)
			_, err := rowdrift.Sync(t.Context(), rowdrift.Address(source), target, keyed(syncing{}))
			// What Delta cannot hold must be refused by name, and all else must arrive.
			if err != nil && strings.Contains(err.Error(), `column "v"`) {
				t.Log(test.sqlType, err)
				continue
			}
			if err != nil {
				t.Fatalf("%s: %v", test.sqlType, err)
			}
			if again, err := rowdrift.Sync(t.Context(), rowdrift.Address(source), target, keyed(syncing{})); err != nil || !again.Stats.Equal() {
				t.Errorf("%s: a second run did %+v, %v", test.sqlType, again.Stats, err)
			}
			expect(t, onlyLocal, source, target, byID, "")
		}
	})
}

func TestDeltaByWatermarks(t *testing.T) {
	onEach(t, servers[:2], func(t *testing.T, from *database) {
		for i, target := range kindsOfTarget {
			for j, options := range []syncing{byCounter, byVersion} {
				if options.By == rowdrift.ByRowVersion && from.testEngine != postgres {
					continue
				}
				options.Target = target
				t.Run(fmt.Sprint(i, " ", options.By), func(t *testing.T) {
					from.create(t, "s", "id "+[]string{"int", "varchar(9)"}[(i+j)%2]+" PRIMARY KEY, v varchar(9), n int", numbered(300, "'%d', 'a', %[1]d")...)
					intoLake(t, from, options).takesEachKindOfChange(t)
				})
			}
		}
	})
}

func TestDeltaByLog(t *testing.T) {
	for i, target := range kindsOfTarget[:5] {
		from := servers[i%len(servers)]
		t.Run(fmt.Sprint(from.name, " ", i), func(t *testing.T) {
			intoLake(t, from.newDatabase(t, ""), syncing{By: rowdrift.ByLog, Target: target}).takesEachKindOfLoggedChange(t)
		})
	}
}

func TestDeltaFollowsAlteredColumns(t *testing.T) {
	f := intoLake(t, postgres.newDatabase(t, ""), byLogHistory)
	f.from.create(t, "s", "id int PRIMARY KEY, v int, gone int", "1, 0, 5", "2, 0, 6")
	f.after(t, "+2 ~0 -0 local")
	f.from.run(t, "ALTER TABLE s ADD w int DEFAULT 7, ADD at timestamp, DROP gone", "UPDATE s SET v = 1, at = '2026-01-01' WHERE id = 1")
	f.refused(t, "--add-columns")
	f.options.Target.AddColumns = true
	for _, statements := range [][]string{nil, {"ALTER TABLE s RENAME v TO x", "UPDATE s SET w = 8 WHERE id = 2"}} {
		f.from.run(t, statements...)
		if _, err := f.sync(t); err != nil {
			t.Fatal(err)
		}
	}
	// Neither the default nor the new name makes a version.
	f.lakeHolds(t, "id,row_version,v,x,w,gone,at", "1,1,0,,,5, / 1,2,1,1,7,5,2026-01-01T00:00:00 / 2,1,0,,7,6, / 2,2,0,0,8,6,")
	f.from.run(t, "ALTER TABLE s RENAME id TO key")
	f.options.Diff.Key = nil
	f.refused(t, "--rename key=id")
	f.options.Diff.Rename = map[string]string{"key": "id"}
	if _, err := f.sync(t); err != nil {
		t.Fatal(err)
	}
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET x = 9 WHERE key = 1")
}

func TestDeltaOwnsItsSlot(t *testing.T) {
	f := intoLake(t, postgres.newDatabase(t, ""), byLog)
	f.from.create(t, "s", "id int PRIMARY KEY, v numeric", "1, 'NaN'")
	f.refused(t, "is no number")
	f.from.holds(t, leftOver, "0,0")
	f.after(t, "+1 ~0 -0 local", "UPDATE s SET v = 1")
	f.options.By = rowdrift.ByDiff
	f.refused(t, "rowdrift detach")
	f.options.By = rowdrift.ByLog

	folder, _, _ := strings.Cut(f.lake, "?")
	if err := os.Rename(folder, folder+"2"); err != nil {
		t.Fatal(err)
	}
	f.lake = folder + "2"
	f.refused(t, "--moved")
	f.options.Moved = true
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 2")
	f.options.Moved = false

	f.from.run(t, "UPDATE s SET v = 'NaN'")
	f.refused(t, "is no number")
	statuses, err := rowdrift.Status(t.Context(), f.lake)
	if err != nil || len(statuses) != 1 || statuses[0].By != rowdrift.ByLog || !strings.Contains(statuses[0].LastError, "is no number") {
		t.Errorf("got %+v, %v", statuses, err)
	}
	f.detach(t, rowdrift.DetachOptions{})
	f.from.holds(t, leftOver, "0,0")
	f.lakeHolds(t, "id,v", "1,2.000000000000000000")
}
