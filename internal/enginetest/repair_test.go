//go:build unix

package enginetest_test

import (
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestNextRunRepairsAnUpdateActionIfThisOneCouldNot(t *testing.T) {
	for name, options := range map[string]syncing{"digests": {Target: rowdrift.TargetOptions{HashColumn: "h"}}, "row versions": {By: rowdrift.ByRowVersion}} {
		t.Run(name, func(t *testing.T) {
			from := postgres.newDatabase(t, "")
			db := postgres.newDatabase(t, "")
			from.create(t, "codes", "id int PRIMARY KEY, code text", "1, 'a'", "2, 'b'")
			from.create(t, "uses", "id int PRIMARY KEY, code text", "1, 'a'")
			db.create(t, "codes", "id int PRIMARY KEY, code text UNIQUE")
			db.create(t, "uses", "id int PRIMARY KEY, code text REFERENCES codes (code) ON UPDATE CASCADE")
			db.syncAll(t, from, options, "codes different, uses different")

			// The trigger lets the cascade pass, and fails the repair.
			db.run(t, "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not now'; END $$",
				"CREATE TRIGGER refuse BEFORE UPDATE ON uses FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION refuse()")
			from.run(t, "UPDATE codes SET code = CASE code WHEN 'a' THEN 'b' ELSE 'a' END")
			db.syncAll(t, from, options, "codes failed, uses failed")
			db.holds(t, "SELECT count(*) FROM uses WHERE code = 'a'", "0")

			db.run(t, "DROP TRIGGER refuse ON uses")
			db.syncAll(t, from, options, "codes equal, uses different")
			db.holds(t, "SELECT id, code FROM uses", "1,a")
		})
	}
}
