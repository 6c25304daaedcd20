//go:build unix

package enginetest_test

import (
	"testing"

	"github.com/rowdrift/rowdrift"
)

// MySQL commits an ALTER TABLE, and with it a state that describes the new column.
func TestFailedRunThatAddedAColumnKeepsTheSettingsForDeletes(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		const stored = "SELECT JSON_UNQUOTE(JSON_EXTRACT(settings, '$.deletes')), JSON_UNQUOTE(JSON_EXTRACT(settings, '$.max_deletes')) FROM rowdrift_state"
		db.create(t, "t", "id int PRIMARY KEY, n int CHECK (n > 0)")
		db.sync(t, "id,n / 1,1 / 2,2", syncing{MaxDeletes: "5", Target: rowdrift.TargetOptions{Deletes: rowdrift.DeletesIgnore}}, "+2 ~0 -0")
		db.holds(t, stored, "ignore,5")

		other := syncing{MaxDeletes: "1", Target: rowdrift.TargetOptions{Deletes: rowdrift.DeletesApply, AddColumns: true}}
		_, err := rowdrift.Sync(t.Context(), lines("id,n,added / 1,1,a / 2,0,b"), db.url+"#t", keyed(other))
		if err == nil || !says(err, "key id=2") {
			t.Fatalf("got %v; want the row of key 2 rejected", err)
		}
		db.holds(t, "SELECT id, n, added FROM t", "1,1,NULL / 2,2,NULL")
		db.holds(t, stored, "ignore,5")

		db.sync(t, "id,n,added / 1,1,a / 2,2,b", other, "+0 ~2 -0")
		db.holds(t, stored, "apply,1")
	})
}
