//go:build unix

package enginetest_test

import (
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestColumnThatUpdatesItselfKeepsTheSourcesValue(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		const columns = "id integer, v varchar(9), u timestamp NULL ON UPDATE CURRENT_TIMESTAMP"
		const changed = "SELECT COUNT(*) FROM t WHERE u > '2020-02-01'"
		for _, target := range []rowdrift.TargetOptions{{}, {Deletes: rowdrift.DeletesFlag}, {SCD: 2}} {
			db.run(t, "DROP TABLE IF EXISTS t, rowdrift_state", "CREATE TABLE t ("+columns+")")
			if target.SCD == 2 {
				db.run(t, "ALTER TABLE t ADD valid_from datetime(6), ADD valid_to datetime(6)")
			}
			db.sync(t, "id,v,u / 1,a,2020-01-01T00:00:00Z / 2,a,2020-01-01T00:00:00Z / ", syncing{Target: target}, "+2 ~0 -0")
			db.sync(t, "id,v,u / 1,b,2020-01-01T00:00:00Z / ", syncing{Target: target}, "+0 ~1 -1")
			db.holds(t, changed, "0")
		}
	})
}

// rewriting makes a trigger that sets the column n to 99 in a row that is updated or inserted.
func (db *database) rewriting(t *testing.T, event string) {
	t.Helper()
	switch db.testEngine {
	case postgres:
		db.run(t, "CREATE OR REPLACE FUNCTION rewrite() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n = 99; RETURN NEW; END'",
			"CREATE TRIGGER rewrite BEFORE "+event+" ON t FOR EACH ROW EXECUTE FUNCTION rewrite()")
	case sqlite:
		db.run(t, "CREATE TRIGGER rewrite AFTER "+event+" ON t BEGIN UPDATE t SET n = 99 WHERE rowid = NEW.rowid; END")
	default:
		db.run(t, "CREATE TRIGGER rewrite BEFORE "+event+" ON t FOR EACH ROW SET NEW.n = 99")
	}
}

func TestRowThatATriggerRewritesStopsTheRun(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		for _, c := range []struct {
			event, input, counts string
			target               rowdrift.TargetOptions
		}{
			{"UPDATE", "1,b,1 / 2,a,1", "+0 ~1 -0", rowdrift.TargetOptions{}},
			{"INSERT", "1,a,1 / 2,a,1 / ,c,1", "+1 ~0 -0", rowdrift.TargetOptions{}},
			{"UPDATE", "2,a,1", "+0 ~0 -1", rowdrift.TargetOptions{Deletes: rowdrift.DeletesFlag}},
			{"UPDATE", "1,b,1 / 2,a,1", "+0 ~1 -0", rowdrift.TargetOptions{SCD: 2, SurrogateKey: "sk"}},
			{"INSERT", "1,b,1 / 2,a,1 / 3,c,1", "+1 ~1 -0", rowdrift.TargetOptions{SCD: 2, SurrogateKey: "sk"}},
		} {
			db.run(t, "DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS rowdrift_state")
			options := syncing{Target: c.target}
			db.sync(t, "id,v,n / 1,a,1 / 2,a,1 / ", options, "+2 ~0 -0")
			db.rewriting(t, c.event)
			input := "id,v,n / " + c.input + " / "
			db.refuses(t, input, options, `column "n" holds 99 after 1 was written`, "--ignore")
			options.Diff.Ignore = []string{"n"}
			db.sync(t, input, options, c.counts)
		}
	})
}

func TestTriggersCanBeTurnedOffOrDropRows(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE TABLE t (id integer PRIMARY KEY, n integer)")
	db.rewriting(t, "INSERT")
	db.refuses(t, "id,n / 1,1 / ", syncing{}, "?session_replication_role=replica")
	if _, err := rowdrift.Sync(t.Context(), lines("id,n / 1,1 / "), db.url+"?session_replication_role=replica#t", syncing{}); err != nil {
		t.Fatal(err)
	}
	db.holds(t, all, "1,1")
	db.run(t, "CREATE OR REPLACE FUNCTION rewrite() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")
	db.refuses(t, "id,n / 1,1 / 2,2 / ", syncing{}, "key id=2: its row is not there")
	db.run(t, "CREATE FUNCTION revive() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO t SELECT OLD.*; RETURN NULL; END'",
		"DROP TRIGGER rewrite ON t", "CREATE TRIGGER revive AFTER DELETE ON t FOR EACH ROW EXECUTE FUNCTION revive()")
	db.refuses(t, "id,n / 2,2 / ", syncing{}, "key id=1: its row is still there")
}

func TestInheritedRowsStayInTheirOwnTable(t *testing.T) {
	from := postgres.newDatabase(t, "")
	db := postgres.newDatabase(t, "")
	for _, side := range []*database{from, db} {
		side.run(t, "CREATE TABLE animal (id integer PRIMARY KEY, v text)", "CREATE TABLE dog (breed text, PRIMARY KEY (id)) INHERITS (animal)")
	}
	from.run(t, "INSERT INTO dog VALUES (1, 'a', 'pug'), (2, 'a', 'pug')", "INSERT INTO animal VALUES (2, 'cat'), (3, 'cat')")
	db.syncAll(t, from, syncing{}, "animal different, dog different")
	from.run(t, "UPDATE ONLY animal SET v = 'lynx'", "DELETE FROM ONLY animal WHERE id = 3", "INSERT INTO dog VALUES (3, 'b', 'pug')")
	db.syncAll(t, from, syncing{}, "animal different, dog different")
	db.holds(t, "SELECT tableoid::regclass, id, v FROM animal", "animal,2,lynx / dog,1,a / dog,2,a / dog,3,b")
	db.syncAll(t, from, syncing{}, "animal equal, dog equal")
	db.equalsAll(t, from)
}

func TestSequencesAreMovedPastTheRows(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE SEQUENCE shared", "CREATE SEQUENCE falling INCREMENT -1", "CREATE SEQUENCE ahead START 1000",
		"CREATE TABLE t (id integer PRIMARY KEY DEFAULT nextval('shared'), down integer DEFAULT nextval('falling'), up integer DEFAULT nextval('ahead'))")
	db.sync(t, "id,down,up / 1,-1,1 / 7,-7,7 / ", syncing{}, "+2 ~0 -0")
	db.holds(t, "INSERT INTO t DEFAULT VALUES RETURNING *", "8,-8,1000")
}

func TestIdentityColumnOutsideTheKeyIsUpdated(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE TABLE t (id integer PRIMARY KEY, n integer GENERATED ALWAYS AS IDENTITY, up integer REFERENCES t DEFERRABLE INITIALLY DEFERRED)")
	db.sync(t, "id,n,up / 1,5, / ", syncing{}, "+1 ~0 -0")
	db.sync(t, "id,n,up / 1,9,1 / ", syncing{}, "+0 ~1 -0")
	db.holds(t, all, "1,9,1")
	db.holds(t, "SELECT identity_generation FROM information_schema.columns WHERE table_name = 't' AND column_name = 'n'", "ALWAYS")
	db.holds(t, "INSERT INTO t (id) VALUES (2) RETURNING n", "10")
}

func TestTargetWithRowSecurityTakesInserts(t *testing.T) {
	db := postgres.newDatabase(t, "")
	user := db.dbName + "_loader"
	db.run(t, "CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v text)", "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY most ON t USING (true) WITH CHECK (v <> 'secret')", "CREATE ROLE "+user, "GRANT ALL ON t TO "+user, "GRANT ALL ON SCHEMA public TO "+user)
	target := db.url + "?role=" + user + "#t"
	if _, err := rowdrift.Sync(t.Context(), lines("id,v / 1,a / 2,b / "), target, syncing{}); err != nil {
		t.Fatal(err)
	}
	if _, err := rowdrift.Sync(t.Context(), lines("id,v / 1,a / 3,secret / "), target, syncing{}); err == nil || !says(err, "row-level security") {
		t.Errorf("got %v", err)
	}
	db.holds(t, all, "1,a / 2,b")
}

func TestValuesSwapUnderAnyKindOfUniqueness(t *testing.T) {
	rules := map[*testEngine][]string{
		postgres: {"CREATE UNIQUE INDEX i ON t (lower(e))", "CREATE UNIQUE INDEX i ON t (team) WHERE lead", "ALTER TABLE t ADD EXCLUDE (e WITH =)"},
		sqlite:   {"CREATE UNIQUE INDEX i ON t (lower(e))", "CREATE UNIQUE INDEX i ON t (team) WHERE lead"},
		mySQL:    {"CREATE UNIQUE INDEX i ON t ((lower(e)))"},
		mariaDB:  {"ALTER TABLE t ADD g varchar(9) AS (lower(e)) STORED, ADD UNIQUE (g)"},
	}
	onEach(t, engines, func(t *testing.T, db *database) {
		lead := "lead"
		if db.isMySQL() {
			lead = "`lead`"
		}
		for _, rule := range rules[db.testEngine] {
			db.run(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t (id integer PRIMARY KEY, team integer NOT NULL, e varchar(9) NOT NULL, "+lead+" boolean NOT NULL)", rule,
				"INSERT INTO t (id, team, e, "+lead+") VALUES (1, 1, 'a', false), (2, 1, 'b', true)")
			db.sync(t, "id,team,e,lead / 1,1,b,1 / 2,1,a,0 / ", syncing{}, "+0 ~2 -0")
			db.holds(t, "SELECT id, e, "+lead+" FROM t", "1,b,1 / 2,a,0")
			db.refuses(t, "id,team,e,lead / 1,1,b,1 / 2,1,b,1 / ", syncing{}, "key id=2")
		}
	})
}

func TestSwapKeepsTheRowsThatReferToIt(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.run(t, "CREATE TABLE t (id integer PRIMARY KEY, code varchar(9) UNIQUE)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
			"CREATE TABLE uses (id integer, code varchar(9), FOREIGN KEY (code) REFERENCES t (code) ON UPDATE CASCADE)", "INSERT INTO uses VALUES (1, 'a'), (2, 'b')")
		db.sync(t, "id,code / 1,b / 2,a / ", syncing{}, "+0 ~2 -0")
		db.holds(t, "SELECT * FROM uses", "1,b / 2,a")
	})
}

func TestOneTableThatRefersToItself(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		for _, action := range []string{"", " ON DELETE CASCADE", " ON DELETE SET NULL"} {
			db.run(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t (id integer PRIMARY KEY, boss integer, FOREIGN KEY (boss) REFERENCES t (id)"+action+")")
			db.sync(t, "id,boss / 1,2 / 2, / 3,1 / 4,3 / 5,4 / 6,6 / ", syncing{}, "+6 ~0 -0")
			db.sync(t, "id,boss / 2, / 5,2 / ", syncing{}, "+0 ~1 -4")
			db.holds(t, all, "2,NULL / 5,2")
			db.refuses(t, "id,boss / 2, / 5,2 / 7,8 / ", syncing{}, "key id=7")
		}
	})
}

func TestOnlyUniqueIndexIsTheKey(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.run(t, "CREATE TABLE s (v varchar(9), code varchar(9) NOT NULL)", "CREATE UNIQUE INDEX i ON s (code)", "INSERT INTO s VALUES ('a', 'x')")
		mustCopy(t, db.url+"#s", db.url+"#t", syncing{}, "+1 ~0 -0")
		db.run(t, "UPDATE s SET v = 'b'")
		mustCopy(t, db.url+"#s", db.url+"#t", syncing{}, "+0 ~1 -0")
	})
}
