//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// syncChosen returns the errors' text.
func (db *database) syncChosen(t *testing.T, from *database, options rowdrift.SyncTablesOptions, want string) string {
	t.Helper()
	results, err := rowdrift.SyncTables(t.Context(), from.every(), db.every(), options)
	if got := outcomes(results); got != want {
		t.Fatalf("got %s, %v; want %s", got, err, want)
	}
	return fmt.Sprint(err)
}

func TestTiedTablesHaveTheirOwnOptions(t *testing.T) {
	from := postgres.newDatabase(t, "").shop(t, "")
	db := postgres.newDatabase(t, "").shop(t, " ON DELETE CASCADE")
	from.run(t, "ALTER TABLE orders RENAME person TO buyer", "INSERT INTO people VALUES (3, 'c')", "INSERT INTO orders VALUES (30, 3)",
		"INSERT INTO items VALUES (300, 30, 1)", "UPDATE items SET amount = 2")
	options := rowdrift.SyncTablesOptions{ExcludeTables: []string{"notes"}, PerTable: map[string]func(*syncing){
		"items":  func(own *syncing) { own.Diff.Where = "ord > 20" },
		"orders": func(own *syncing) { own.Diff.Rename = map[string]string{"buyer": "person"} },
		"people": func(own *syncing) { own.By = rowdrift.ByRowVersion },
	}}
	db.syncChosen(t, from, options, "items different, orders different, people different")
	db.holds(t, "SELECT * FROM items", "100,10,1 / 200,20,1 / 300,30,2")

	results, err := rowdrift.SyncTables(t.Context(), from.every(), db.every(), options)
	if err != nil || results[2].Stats.Strategy != "rowversion" || results[1].Stats.Strategy == "rowversion" {
		t.Errorf("got %+v, %v", results, err)
	}

	// No cascade takes a row that its own table's options keep.
	from.run(t, "DELETE FROM items WHERE ord = 20", "DELETE FROM orders WHERE id = 20")
	for _, keepRow := range []func(*syncing){
		func(own *syncing) { own.Diff.Where = "ord > 20" },
		func(own *syncing) { own.Target.Deletes = rowdrift.DeletesIgnore },
	} {
		options.PerTable["items"] = keepRow
		if failure := db.syncChosen(t, from, options, "items failed, orders failed, people failed"); !strings.Contains(failure, "id=20: it is to be deleted, but rows of items") {
			t.Errorf("got %s", failure)
		}
		db.holds(t, "SELECT id FROM items", "100 / 200 / 300")
	}
}

func TestCascadesToTablesThatAreLeftOutAreGuarded(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		from := looseShop(t)
		db.shop(t, " ON DELETE CASCADE")
		db.run(t, "INSERT INTO orders VALUES (21, 2)")
		from.run(t, "UPDATE orders SET person = 1", "DELETE FROM people WHERE id = 2")

		options := rowdrift.SyncTablesOptions{ExcludeTables: []string{"orders"}}
		if failure := db.syncChosen(t, from, options, "items equal, notes equal, people failed"); !strings.Contains(failure, "cascade through orders") {
			t.Errorf("got %s", failure)
		}
		options = rowdrift.SyncTablesOptions{Tables: []string{"people"}, Sync: syncing{MaxDeletes: "1"}}
		if failure := db.syncChosen(t, from, options, "people failed"); !strings.Contains(failure, "its deletes cascade to") {
			t.Errorf("got %s", failure)
		}
		db.holds(t, "SELECT id FROM items", "100 / 200")
	})
}

func TestCascadesBackIntoTiedTablesAreCounted(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		from := postgres.newDatabase(t, "")
		from.run(t, "CREATE TABLE people (id integer PRIMARY KEY)", "CREATE TABLE items (id integer PRIMARY KEY, seller integer, basket integer)",
			"INSERT INTO people VALUES (1)", "INSERT INTO items VALUES (100, 1, 20), (101, 1, 20)")
		db.run(t, "CREATE TABLE people (id integer PRIMARY KEY)",
			"CREATE TABLE baskets (id integer PRIMARY KEY, person integer, FOREIGN KEY (person) REFERENCES people (id) ON DELETE CASCADE)",
			"CREATE TABLE items (id integer PRIMARY KEY, seller integer, basket integer, "+
				"FOREIGN KEY (seller) REFERENCES people (id), FOREIGN KEY (basket) REFERENCES baskets (id) ON DELETE CASCADE)",
			"INSERT INTO people VALUES (1), (2)", "INSERT INTO baskets VALUES (20, 2)", "INSERT INTO items VALUES (100, 1, 20), (101, 1, 20)")

		options := rowdrift.SyncTablesOptions{Sync: syncing{MaxDeletes: "2"}}
		failure := db.syncChosen(t, from, options, "baskets only_target, items failed, people failed")
		if !strings.Contains(failure, "its deletes cascade to 2 rows of items") {
			t.Errorf("got %s", failure)
		}
		db.holds(t, "SELECT id FROM items", "100 / 101")
	})
}

func TestAPartitionCannotBeLeftOutByItself(t *testing.T) {
	from := postgres.newDatabase(t, "")
	db := postgres.newDatabase(t, "")
	for _, side := range []*database{from, db} {
		side.run(t, "CREATE TABLE events (id integer PRIMARY KEY) PARTITION BY RANGE (id)", "CREATE TABLE other (id integer PRIMARY KEY)",
			"CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (100) PARTITION BY RANGE (id)",
			"CREATE TABLE events_old PARTITION OF events_low FOR VALUES FROM (0) TO (10)")
	}
	db.run(t, "INSERT INTO events VALUES (1)")
	options := rowdrift.SyncTablesOptions{ExcludeTables: []string{"*_old"}, Sync: syncing{MaxDeletes: "100%"}}
	if failure := db.syncChosen(t, from, options, ""); !strings.Contains(failure, "events_old is a partition of events") {
		t.Errorf("got %s", failure)
	}
	options.ExcludeTables = []string{"events*"}
	db.syncChosen(t, from, options, "other equal")
	db.holds(t, "SELECT id FROM events", "1")
}

func TestChoosingAParentLeavesItsHeirsAlone(t *testing.T) {
	from := postgres.newDatabase(t, "")
	db := postgres.newDatabase(t, "")
	for _, side := range []*database{from, db} {
		side.run(t, "CREATE TABLE parent (id integer PRIMARY KEY)", "CREATE TABLE heir () INHERITS (parent)")
	}
	from.run(t, "INSERT INTO parent VALUES (1)", "INSERT INTO heir VALUES (2)")
	db.run(t, "INSERT INTO heir VALUES (3)")
	var hints string
	options := rowdrift.SyncTablesOptions{Tables: []string{"parent"}}
	options.Sync.Diff.Notify = func(hint string) { hints += hint }
	db.syncChosen(t, from, options, "parent different")
	db.holds(t, "SELECT id FROM parent", "1 / 3")
	if !strings.Contains(hints, "parent: only its own rows count") {
		t.Errorf("got the hints %q", hints)
	}
}
