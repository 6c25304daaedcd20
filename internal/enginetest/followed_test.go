//go:build unix

package enginetest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

func TestSlotIsNeverOrphaned(t *testing.T) {
	changes := filepath.Join(t.TempDir(), "changes.csv")
	if err := os.WriteFile(changes, []byte("_op,id,v\nI,9,9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	f := follows(db, mariaDB.newDatabase(t, ""), byLog)
	f.after(t, "+1 ~0 -0 local")
	for _, reset := range []bool{false, true} {
		options := rowdrift.ApplyOptions{Target: rowdrift.TargetOptions{Reset: reset}}
		if _, err := rowdrift.Apply(t.Context(), rowdrift.Address(changes), f.to.url+"#t", options); err == nil || !strings.Contains(err.Error(), "rowdrift detach") {
			t.Errorf("apply gave %v", err)
		}
	}
	f.after(t, "+0 ~0 -0 log")

	// The new column commits, and the rows do not.
	f.to.run(t, "ALTER TABLE t ADD CONSTRAINT small CHECK (v < 5)")
	db.run(t, "ALTER TABLE s ADD w INTEGER DEFAULT 7", "UPDATE s SET v = 5")
	f.options.Target.AddColumns = true
	f.refused(t, "small")
	f.options.By = rowdrift.ByDiff
	f.refused(t, "rowdrift detach")

	f.to.run(t, "DROP TABLE t")
	f.refused(t, "rowdrift detach")
	f.detach(t, rowdrift.DetachOptions{})
	f.after(t, "+1 ~0 -0 local")
	db.holds(t, leftOver, "0,0")
}

func TestRefusedResetKeepsTheSlot(t *testing.T) {
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	follows(f.from, f.to, syncing{Target: rowdrift.TargetOptions{Reset: true}}).refused(t, "kept as --scd 2")
	f.after(t, "+0 ~2 -0 log", "UPDATE s SET v = 1", "UPDATE s SET v = 2")
}

func TestLogIntoItsOwnSourceEnds(t *testing.T) {
	db := postgres.newDatabase(t, "")
	f := follows(db, db, byLog)
	f.source = db.create(t, "t", "id INTEGER PRIMARY KEY", "1")
	f.refused(t, "the target is another table")
	db.holds(t, leftOver, "0,0")
}

func TestLogRefillsAnEmptiedTarget(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY", "1")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.after(t, "+1 ~0 -0 local")
	f.after(t, "+0 ~0 -1 log", "DELETE FROM s")
	f.after(t, "+2 ~0 -0 log", "INSERT INTO s VALUES (1), (2)")
	for _, statement := range []string{"DELETE FROM t", "DROP TABLE t"} {
		f.to.run(t, statement)
		f.after(t, "+2 ~0 -0 local", "UPDATE s SET id = id + 10 WHERE id % 10 = 1")
		f.noted(t, "dropped, emptied")
	}
	db.holds(t, leftOver, "1,1")
}

func TestReconcileOutlivesAFailedPass(t *testing.T) {
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	f.to.run(t, "UPDATE t SET v = 7", "CREATE TRIGGER full BEFORE UPDATE ON t BEGIN SELECT RAISE(ABORT, 'not now'); END")
	f.options.Reconcile = true
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var passes []string
	for result, err := range rowdrift.Follow(ctx, rowdrift.Address(f.source), f.to.url+"#t", time.Millisecond, f.options) {
		passes = append(passes, result.Stats.Strategy)
		if err != nil {
			f.to.run(t, "DROP TRIGGER full")
		} else if len(passes) == 5 {
			cancel()
		}
	}
	if got, want := fmt.Sprintf("%q", passes), `["log" "" "log" "local" "log"]`; got != want {
		t.Errorf("got the passes %s; want %s", got, want)
	}
	f.agrees(t)
}

// The copy is held up by its target, after it has taken its snapshot.
func TestKeyMovesBehindTheFirstCopy(t *testing.T) {
	for _, options := range []syncing{byLog, byVersion, byCounter} {
		f := follows(postgres.newDatabase(t, ""), postgres.newDatabase(t, ""), options)
		f.from.create(t, "s", "id int PRIMARY KEY, n int", "10, 1", "20, 2", "30, 0")
		f.to.create(t, "t", "id int PRIMARY KEY, n int")
		f.to.run(t, "CREATE FUNCTION waits() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(20); RETURN NEW; END'",
			"CREATE TRIGGER waits BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 20) EXECUTE FUNCTION waits()")
		gate := f.to.begin(t, "SELECT pg_advisory_xact_lock(20)")
		copied := make(chan error, 1)
		go func() {
			_, err := f.sync(t)
			copied <- err
		}()
		for len(copied) == 0 && f.to.rows(t, "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") == "0" {
			time.Sleep(10 * time.Millisecond)
		}
		f.from.run(t, "UPDATE s SET id = 5 WHERE id = 30")
		commit(t, gate)
		if <-copied != nil {
			t.Fatal("the copy has failed")
		}
		by, _, _ := strings.Cut(string(options.By), ":")
		f.after(t, "+1 ~0 -1 "+by)
		f.to.holds(t, "SELECT id FROM t", "10 / 20 / 5")
	}
}

func TestRowEntersWhereUnwritten(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), postgres.newDatabase(t, ""), byCounter)
	f.options.Diff.Where = "id IN (SELECT id FROM wanted)"
	f.options.Target.Deletes = rowdrift.DeletesIgnore
	f.from.create(t, "s", "id int PRIMARY KEY, n int", "1, 1", "2, 2", "3, 3")
	f.from.create(t, "wanted", "id int", "1", "3")
	f.to.create(t, "wanted", "id int", "1", "2", "3")
	f.after(t, "+2 ~0 -0 local")
	f.after(t, "+1 ~0 -0 column", "DELETE FROM s WHERE id = 1", "INSERT INTO wanted VALUES (2)")
}

func TestColumnNoticesAnotherView(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := follows(db, sqlite.newDatabase(t, ""), byCounter)
		db.create(t, "base", "id INTEGER PRIMARY KEY, a INTEGER, b INTEGER", "1, 0, 5", "2, 0, 0")
		f.after(t, "+2 ~0 -0 local", "CREATE VIEW s AS SELECT id, a AS v, id AS n FROM base")
		f.after(t, "+0 ~0 -0 column")
		f.after(t, "+0 ~1 -0 local", "CREATE OR REPLACE VIEW s AS SELECT id, b AS v, id AS n FROM base")
	})
}

func TestColumnStartsInYearOne(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), sqlite.newDatabase(t, ""), byCounter)
	f.from.create(t, "s", "id int PRIMARY KEY, n timestamp", "1, '0001-01-01'")
	f.after(t, "+1 ~0 -0 local")
	f.after(t, "+0 ~1 -0 column", "UPDATE s SET n = '2020-01-01'")
}
