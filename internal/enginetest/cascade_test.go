//go:build unix

package enginetest_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestCascadesAreCountedAndGuarded(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		var orders []string
		for id := range 1500 {
			orders = append(orders, fmt.Sprintf("(%d, %d)", id, 1+id/1490))
		}
		db.run(t, "CREATE TABLE t (id integer PRIMARY KEY, code varchar(9) UNIQUE)", "INSERT INTO t VALUES (1, 'a'), (2, 'it''s'), (3, NULL), (4, 'd')",
			"CREATE TABLE orders (id integer PRIMARY KEY, t integer, FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE)",
			"INSERT INTO orders VALUES "+strings.Join(orders, ", "),
			// A note can go with its order and with its customer.
			"CREATE TABLE notes (id integer PRIMARY KEY, o integer, code varchar(9),"+
				" FOREIGN KEY (o) REFERENCES orders (id) ON DELETE CASCADE, FOREIGN KEY (code) REFERENCES t (code) ON DELETE CASCADE)",
			"INSERT INTO notes VALUES (1, 1499, 'it''s'), (2, 1499, NULL), (3, NULL, 'it''s'), (4, 1400, NULL), (5, NULL, 'd')",
			"CREATE TABLE visits (t integer, FOREIGN KEY (t) REFERENCES t (id) ON DELETE SET NULL)", "INSERT INTO visits VALUES (2), (2), (4)")

		const withoutOne, withoutTwo = "id,code / 2,it's / 3, / 4,d / ", "id,code / 1,a / 4,d / "
		db.refuses(t, withoutOne, syncing{}, "cascade to 1,490 of the 1,500 rows of orders, which is over a fifth")
		db.refuses(t, withoutOne, syncing{MaxDeletes: "50%"}, "orders, which is over --max-deletes 50%")
		db.refuses(t, withoutTwo, syncing{MaxDeletes: "14"}, "10 rows of orders, which makes 15 in all")
		_, err := rowdrift.Apply(t.Context(), lines("_op,id,code / D,1,a / "), db.url+"#t", rowdrift.ApplyOptions{})
		if err == nil || !says(err, "cascade to 1,490") {
			t.Errorf("apply gave %v", err)
		}
		for _, dryRun := range []bool{true, false} {
			var notes string
			options := syncing{Target: rowdrift.TargetOptions{DryRun: dryRun}, Diff: rowdrift.DiffOptions{Notify: func(note string) { notes += note }}}
			got := db.sync(t, withoutTwo, options, "+0 ~0 -2").Stats.Cascaded
			if !maps.Equal(got, map[string]int64{"orders": 10, "notes": 3}) || !strings.Contains(notes, "references of 2 rows in visits") {
				t.Errorf("got %v and %q", got, notes)
			}
		}
		db.holds(t, "SELECT id FROM notes", "4 / 5")
		got := db.sync(t, "id,code / 4,d / ", syncing{MaxDeletes: "100%"}, "+0 ~0 -1").Stats.Cascaded
		if !maps.Equal(got, map[string]int64{"orders": 1490, "notes": 1}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestCascadeByACompositeKeyFromAnotherSchema(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		schema := db.dbName + "_other"
		parent := "t"
		if db.isMySQL() {
			parent = db.dbName + ".t"
		}
		db.run(t, "CREATE TABLE t (id integer, at "+db.timeType()+", PRIMARY KEY (id, at))", "INSERT INTO t VALUES (1, '2020-01-01 10:00:00'), (1, '2020-01-02 10:00:00')",
			"CREATE SCHEMA "+schema, "CREATE TABLE "+schema+".c (id integer, at "+db.timeType()+", FOREIGN KEY (id, at) REFERENCES "+parent+" (id, at) ON DELETE CASCADE)",
			"INSERT INTO "+schema+".c SELECT * FROM t")
		byBoth := rowdrift.DiffOptions{Key: []string{"id", "at"}}
		db.refuses(t, "id,at / 1,2020-01-01 10:00:00 / ", syncing{Diff: byBoth, MaxDeletes: "1"}, "1 row of "+schema+".c")
	})
}

func TestCascadeSparesRowsThatTheSourceHas(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.run(t, "CREATE TABLE t (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE)",
			"INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2), (4, 3)")
		db.refuses(t, "id,boss / 1, / 3,2 / 4,3 / ", syncing{}, "cascade to 1 row of its own")
		db.sync(t, "id,boss / 1, / 3,1 / 4,3 / ", syncing{}, "+0 ~1 -1")
		db.holds(t, all, "1,NULL / 3,1 / 4,3")
	})
}

func TestCascadeToAnUnreadableTableIsRefused(t *testing.T) {
	db := postgres.newDatabase(t, "")
	user := db.dbName + "_loader"
	db.run(t, "CREATE TABLE t (id integer PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)",
		"CREATE TABLE secret (t integer REFERENCES t ON DELETE CASCADE)", "INSERT INTO secret VALUES (2)",
		"CREATE ROLE "+user, "GRANT ALL ON t TO "+user, "GRANT ALL ON SCHEMA public TO "+user)
	target := db.url + "?role=" + user + "#t"
	for limit, refusal := range []string{"grant SELECT", ""} {
		_, err := rowdrift.Sync(t.Context(), lines("id / 1 / "), target, syncing{MaxDeletes: []string{"", "100%"}[limit]})
		if (err == nil) != (refusal == "") || err != nil && !says(err, refusal) {
			t.Errorf("got %v, want %q", err, refusal)
		}
	}
}
