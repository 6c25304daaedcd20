//go:build unix

package enginetest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

const (
	ownSlots = " FROM pg_replication_slots WHERE database = current_database()"
	leftOver = "SELECT (SELECT COUNT(*)" + ownSlots + "), COUNT(*) FROM pg_publication"
)

func TestSlotIsMadeAndDropped(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	db.run(t, "CREATE PUBLICATION theirs FOR TABLE s", "SELECT pg_create_logical_replication_slot('theirs', 'pgoutput')")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.options.Target.DryRun = true
	f.after(t, "+1 ~0 -0 local")
	db.holds(t, leftOver, "1,1")

	f.options.Target.DryRun = false
	f.to.create(t, "t", "id INTEGER PRIMARY KEY, v INTEGER CHECK (v > 0)")
	f.refused(t, "CHECK")
	db.holds(t, leftOver, "1,1")
	f.to.run(t, "DROP TABLE t")
	f.after(t, "+1 ~0 -0 local")
	db.holds(t, leftOver, "2,2")

	const confirmed = "SELECT confirmed_flush_lsn" + ownSlots
	before := db.rows(t, confirmed)
	f.options.Target.DryRun = true
	f.options.Target.Reset = true
	f.after(t, "+0 ~1 -0 local", "UPDATE s SET v = 1")
	f.options.Target.Reset = false
	f.after(t, "+0 ~1 -0 log")
	f.options.Target.DryRun = false
	f.to.run(t, "CREATE TRIGGER full BEFORE UPDATE ON t BEGIN SELECT RAISE(ABORT, 'not now'); END")
	f.refused(t, "not now")
	db.holds(t, confirmed, before)
	f.to.run(t, "DROP TRIGGER full")
	f.after(t, "+0 ~1 -0 log")

	f.options.By = rowdrift.ByDiff
	f.refused(t, "rowdrift detach")
	db.run(t, "DROP TABLE s")
	f.detach(t, rowdrift.DetachOptions{})
	db.holds(t, "SELECT slot_name"+ownSlots+" UNION ALL SELECT pubname FROM pg_publication", "theirs / theirs")
}

func TestSlotIsTheTargetsOwn(t *testing.T) {
	db := postgres.newDatabase(t, "")
	source := db.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	here := t.TempDir()
	there := t.TempDir()
	sync := func(dir, target, want string) {
		t.Helper()
		t.Chdir(dir)
		if result, err := rowdrift.Sync(t.Context(), rowdrift.Address(source), target+"#t", byLog); err != nil || result.Stats.Strategy != want {
			t.Fatalf("got %+v, %v; want %s", result, err, want)
		}
	}
	sync(here, "a.db", "local")
	sync(there, "a.db", "local")
	sync(there, filepath.Join(here, "a.db"), "log")
	db.holds(t, leftOver, "2,2")
	// A copy of a target falls behind its original's slot, and gets one of its own.
	if content, err := os.ReadFile("a.db"); err != nil || os.WriteFile("copy.db", content, 0o600) != nil {
		t.Fatal("cannot copy the target", err)
	}
	db.run(t, "UPDATE s SET v = 1")
	sync(there, "a.db", "log")
	sync(there, "copy.db", "local")
	sync(there, "a.db", "log")
	db.holds(t, leftOver, "3,3")
}

func TestIdleTableHoldsNoLogBack(t *testing.T) {
	db := postgres.newDatabase(t, "")
	f := db.logged(t, "id INTEGER PRIMARY KEY", "1")
	db.run(t, "CREATE TABLE busy AS SELECT generate_series(1, 10000)")
	written := db.rows(t, "SELECT pg_current_wal_insert_lsn()")
	for range 3 {
		f.after(t, "+0 ~0 -0 log", "CHECKPOINT")
	}
	db.holds(t, "SELECT restart_lsn >= '"+written+"'"+ownSlots, "1")
}

func TestSlotThatLostItsPlace(t *testing.T) {
	db := postgres.newDatabase(t, "")
	f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	publication := "ALTER PUBLICATION " + db.rows(t, "SELECT pubname FROM pg_publication")
	const update = "UPDATE s SET v = v + 1"
	for note, statements := range map[string][]string{
		"is gone":        {update, "SELECT pg_drop_replication_slot(slot_name)" + ownSlots},
		"has moved past": {update, "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn())" + ownSlots},
		"or changed":     {publication + " SET (publish = 'insert')", update, publication + " SET (publish = 'insert, update, delete, truncate')"},
		"definition":     {"ALTER TABLE s ALTER v TYPE INTEGER USING v + 1"},
	} {
		f.after(t, "+0 ~1 -0 local", statements...)
		f.noted(t, note)
		f.after(t, "+0 ~1 -0 log", "SET synchronous_commit = off", update, "RESET synchronous_commit")
	}
	f.to.run(t, "DELETE FROM t WHERE valid_to IS NULL")
	f.after(t, "+1 ~0 -0 log", update)
	db.holds(t, leftOver, "1,1")
}

func TestLogOfPartitions(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE TABLE s (id INTEGER PRIMARY KEY, v TEXT) PARTITION BY RANGE (id)", "CREATE TABLE low PARTITION OF s FOR VALUES FROM (0) TO (10)",
		"CREATE TABLE high (v TEXT, id INTEGER NOT NULL)", "ALTER TABLE s ATTACH PARTITION high FOR VALUES FROM (10) TO (20)", "INSERT INTO s VALUES (1, 'a'), (2, 'b'), (11, 'c')")
	f := follows(db, sqlite.newDatabase(t, ""), byLogHistory)
	f.after(t, "+3 ~0 -0 local")
	f.after(t, "+1 ~1 -1 log", "UPDATE s SET id = 12 WHERE id = 2", "UPDATE high SET v = 'd' WHERE id = 11")
	f.after(t, "+0 ~1 -1 local", "UPDATE s SET v = 'e' WHERE id = 1", "TRUNCATE low")
	f.noted(t, "a partition was truncated")
	f.after(t, "+1 ~2 -0 local", "CREATE TABLE more AS SELECT 21 AS id, 'f' AS v", "ALTER TABLE more ALTER id SET NOT NULL",
		"ALTER TABLE s ATTACH PARTITION more FOR VALUES FROM (20) TO (30)", "UPDATE s SET v = 'g' WHERE id = 11", "UPDATE s SET v = 'h' WHERE id = 11")
	f.noted(t, "partitions have changed")
	f.after(t, "+0 ~0 -1 local", "ALTER TABLE s DETACH PARTITION more")
	f.after(t, "+0 ~0 -2 log", "TRUNCATE s")
}

func TestLogOfAPartitionWithItsOwnFormula(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE TABLE s (id INTEGER PRIMARY KEY, v INTEGER GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY RANGE (id)",
		"CREATE TABLE low PARTITION OF s FOR VALUES FROM (0) TO (10)")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.after(t, "+0 ~0 -0 local")
	f.after(t, "+1 ~0 -0 log", "INSERT INTO s VALUES (1)")
	f.agrees(t)
	if db.rows(t, "SHOW server_version_num") < "16" {
		return // every partition has its table's formulas
	}
	db.run(t, "CREATE TABLE high PARTITION OF s (v GENERATED ALWAYS AS (id * 3) STORED) FOR VALUES FROM (10) TO (20)")
	f.refused(t, `partitions have different formulas for column "v"`)
}

func TestLogOfGeneratedColumns(t *testing.T) {
	db := postgres.newDatabase(t, "")
	f := db.logged(t, `id INTEGER PRIMARY KEY, "A b" TEXT, body TEXT, n INTEGER, words tsvector GENERATED ALWAYS AS (to_tsvector('simple', "A b" || body)) STORED,
		size NUMERIC(9, 2) GENERATED ALWAYS AS (length(body) / 3.0) STORED, seven BOOLEAN GENERATED ALWAYS AS (true) STORED`)
	f.after(t, "+3 ~1 -0 log", "INSERT INTO s VALUES (1, 'x y', 'z'), (2, NULL, NULL), (3, '', '')", "UPDATE s SET body = (SELECT string_agg(md5(n::text), ' ') FROM generate_series(1, 600) n) WHERE id = 1")
	f.agrees(t)
	f.after(t, "+0 ~1 -0 local", `UPDATE s SET "A b" = 'w' WHERE id = 1`)
	f.noted(t, "REPLICA IDENTITY FULL")
	f.after(t, "+0 ~1 -0 log", "ALTER TABLE s REPLICA IDENTITY FULL", `UPDATE s SET "A b" = 'v' WHERE id = 1`)
	f.agrees(t)
}

func TestPublishingDoesNoHarm(t *testing.T) {
	db := postgres.newDatabase(t, "")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	for definition, want := range map[string]string{
		"TABLE s (id INTEGER UNIQUE)":                                                      "would make its own updates and deletes fail",
		"TABLE s (id INTEGER PRIMARY KEY DEFERRABLE)":                                      "would make its own updates and deletes fail",
		"TABLE s (id INTEGER PRIMARY KEY); ALTER TABLE s REPLICA IDENTITY NOTHING":         "REPLICA IDENTITY FULL",
		"TABLE s (id INTEGER UNIQUE) PARTITION BY HASH (id)":                               "each new partition",
		"TABLE s (id INTEGER UNIQUE, other INTEGER PRIMARY KEY)":                           "not within the replica identity",
		"TABLE s (id INTEGER PRIMARY KEY); CREATE TABLE child () INHERITS (s)":             "inherit",
		"UNLOGGED TABLE s (id INTEGER PRIMARY KEY)":                                        "SET LOGGED",
		"TABLE s (id INTEGER PRIMARY KEY DEFERRABLE); ALTER TABLE s REPLICA IDENTITY FULL": "no unique index",
	} {
		db.run(t, "DROP TABLE IF EXISTS s CASCADE", "CREATE "+definition)
		f.refused(t, want)
		db.holds(t, leftOver, "0,0")
		db.run(t, "UPDATE s SET id = 1")
	}
}

func TestLogNamesTheRightsOfPostgres(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY", "1")
	user := "follower_" + db.dbName
	db.run(t, "CREATE ROLE "+user+" LOGIN PASSWORD 'secret'", "GRANT SELECT ON s TO "+user)
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.source = strings.Replace(f.source, "postgres@", user+":secret@", 1)
	f.refused(t, `ALTER ROLE "`+user+`" REPLICATION`)
	db.run(t, "ALTER ROLE "+user+" REPLICATION")
	_, err := f.sync(t)
	if err == nil {
		t.Fatal("a user who does not own the table has published it")
	}
	_, remedy, _ := strings.Cut(err.Error(), "have the table's owner run ")
	f.after(t, "+1 ~0 -0 local", remedy)
	f.after(t, "+1 ~0 -0 log", "INSERT INTO s VALUES (2)")
	f.detach(t, rowdrift.DetachOptions{Source: f.source})
	f.options.By = rowdrift.ByDiff
	f.after(t, "+0 ~0 -0 local")
	db.holds(t, leftOver, "0,1")
}
