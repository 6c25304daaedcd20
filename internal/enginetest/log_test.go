//go:build unix

package enginetest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

var (
	byLog        = syncing{By: rowdrift.ByLog}
	byLogHistory = syncing{By: rowdrift.ByLog, Target: rowdrift.TargetOptions{SCD: 2}}
)

// logged follows a new table s into SQLite, with history. Statements share a session, and so its settings.
func (db *database) logged(t *testing.T, columns string, rows ...string) *following {
	t.Helper()
	db.SetMaxOpenConns(1)
	db.create(t, "s", columns, rows...)
	f := follows(db, sqlite.newDatabase(t, ""), byLogHistory)
	f.after(t, fmt.Sprintf("+%d ~0 -0 local", len(rows)))
	return f
}

// noted checks that the last run said why it compared the table, which now agrees.
func (f *following) noted(t *testing.T, want string) {
	t.Helper()
	if said := strings.Join(f.notes, "\n"); !strings.Contains(said, want) {
		t.Errorf("got the notes %q; want %q", said, want)
	}
	f.agrees(t)
}

func TestSoakLog(t *testing.T) {
	const history = "--by log --scd 2"
	runSoaks(t,
		soak{from: postgres, to: postgres, flags: history, everyVersion: true},
		soak{from: mariaDB, to: postgres, flags: history, everyVersion: true},
		soak{from: mySQL, to: sqlite, flags: history, everyVersion: true},
		soak{from: postgres, to: mariaDB, flags: history, everyVersion: true, long: true},
		soak{from: postgres, to: sqlite, flags: "--by log --deletes flag", long: true},
		soak{from: mariaDB, to: mySQL, flags: "--by log --scd 3 --track v", long: true},
		soak{from: mySQL, to: postgres, flags: "--by log --hash-column h", long: true},
	)
}

func TestLogIntoEveryKindOfTarget(t *testing.T) {
	targets := []rowdrift.TargetOptions{{}, {SCD: 2, HashColumn: "h"}, {SCD: 3, Track: []string{"v"}}, {SCD: 2, Deletes: rowdrift.DeletesFlag}}
	for i, e := range engines {
		for j, target := range targets {
			from := servers[(i+j)%len(servers)]
			t.Run(fmt.Sprint(from.name, " to ", e.name, " ", j), func(t *testing.T) {
				f := follows(from.newDatabase(t, ""), e.newDatabase(t, ""), syncing{By: rowdrift.ByLog, Target: target})
				f.takesEachKindOfLoggedChange(t)
			})
		}
	}
}

func (f *following) takesEachKindOfLoggedChange(t *testing.T) {
	f.from.create(t, "s", "id INTEGER PRIMARY KEY, v VARCHAR(9)", numbered(5, "%d, 'a'")...)
	f.after(t, "+5 ~0 -0 local")
	f.after(t, "+0 ~0 -0 log")
	f.options.Target.DryRun = true
	f.after(t, "+1 ~1 -2 log", "UPDATE s SET v = 'b' WHERE id = 1", "DELETE FROM s WHERE id = 2", "UPDATE s SET id = -3 WHERE id = 3")
	f.options.Target.DryRun = false
	f.after(t, "+1 ~1 -2 log")
	f.agrees(t)
	f.after(t, "+1 ~0 -4 log", "TRUNCATE TABLE s", "INSERT INTO s VALUES (2, NULL)")
	f.agrees(t)
	f.detach(t, rowdrift.DetachOptions{})
	f.options.By = rowdrift.ByDiff
	f.options.Target.Reset = true
	f.after(t, "+0 ~0 -0 local")
}

func TestLogKeepsCommittedVersionsOnly(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0", "2, 0")
		db.SetMaxOpenConns(0)
		late := db.begin(t, "UPDATE s SET v = 8 WHERE id = 2", "UPDATE s SET v = 9 WHERE id = 2", "SAVEPOINT p", "DELETE FROM s WHERE id = 2", "ROLLBACK TO SAVEPOINT p")
		f.after(t, "+0 ~3 -0 log", "UPDATE s SET v = 1 WHERE id = 1", "UPDATE s SET v = 0 WHERE id = 1", "UPDATE s SET v = 1 WHERE id = 1")
		commit(t, late)
		f.after(t, "+0 ~1 -0 log")
		f.to.holds(t, "SELECT id, row_version, v FROM t", "1,1,0 / 1,2,1 / 1,3,0 / 1,4,1 / 2,1,0 / 2,2,9")
	})
}

func TestLogKeepsValuesThatAreNotSent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	body := ""
	for range 1250 {
		body += fmt.Sprintf("%016x", random.Uint64())
	}
	for e, settings := range map[*testEngine][]string{
		postgres: {"ALTER TABLE s REPLICA IDENTITY DEFAULT", "ALTER TABLE s REPLICA IDENTITY FULL"},
		mariaDB:  {"SET binlog_row_image = MINIMAL", "SET binlog_row_image = NOBLOB"},
		mySQL:    {"SET binlog_row_image = MINIMAL", "SET binlog_transaction_compression = ON"},
	} {
		for _, setting := range settings {
			t.Run(e.name+" "+setting, func(t *testing.T) {
				f := e.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, body TEXT, n INTEGER", "1, '"+body+"', 1")
				f.after(t, "+1 ~1 -1 log", setting, "UPDATE s SET n = 2", "UPDATE s SET id = 2")
				f.agrees(t)
				f.after(t, "+0 ~1 -0 log", "UPDATE s SET body = NULL")
				f.to.holds(t, "SELECT id, n, length(body) FROM t", "1,1,20000 / 1,2,20000 / 2,2,20000 / 2,2,NULL")
			})
		}
	}
}

// Keys move while the copy runs, and no version may be missed or come twice where it meets the log.
func TestLogJoinsACopyUnderWriters(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.create(t, "s", busyColumns, numbered(busyWriters*keysPerWriter/2, "%d, -%[1]d, 0")...)
		db.create(t, "ledger", "id INTEGER, v BIGINT")
		var all []*following
		stop := (&workload{db: db}).start(t.Context(), 1)
		for range 4 {
			all = append(all, follows(db, sqlite.newDatabase(t, ""), byLogHistory))
			if _, err := all[len(all)-1].sync(t); err != nil {
				t.Error(err)
			}
		}
		// These apply the log up to their snapshot first, so they find nothing and lose no version.
		first := all[0]
		first.options.Reconcile = true
		for range 3 {
			if _, err := first.sync(t); err != nil {
				t.Error(err)
			}
		}
		stop()
		for _, f := range all {
			f.options.Reconcile = false
			if t.Failed() {
				return
			}
			if result, err := f.sync(t); err != nil || result.Stats.Strategy != "log" {
				t.Fatalf("got %+v, %v, %q", result, err, f.notes)
			}
			f.agrees(t)
			f.to.holds(t, "SELECT v FROM t GROUP BY v HAVING COUNT(*) > 1", "")
		}
		// Whatever a later copy has seen of the writers, the first has too.
		later := all[1].to.rows(t, "SELECT v FROM t WHERE row_version > 1")
		first.to.holds(t, "SELECT v FROM t WHERE v IN ("+strings.ReplaceAll(later, "/", ",")+")", later)
	})
}

func TestLogReconciles(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0", "2, 0")
		f.to.run(t, "UPDATE t SET v = 7 WHERE id = 2")
		f.options.Reconcile = true
		f.after(t, "+0 ~3 -0 local", "UPDATE s SET v = 1 WHERE id = 1", "UPDATE s SET v = 2 WHERE id = 1")
		f.options.Reconcile = false
		f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 3 WHERE id = 1")
		f.to.holds(t, "SELECT id, v FROM t", "1,0 / 1,1 / 1,2 / 1,3 / 2,0 / 2,7")
		f.options.Reconcile = true
		if result := f.after(t, "+1 ~1 -0 local", "UPDATE s SET v = 4 WHERE id = 1", "INSERT INTO s VALUES (3, 0)"); result.Stats.Unchanged != 1 {
			t.Errorf("%d rows are unchanged; want 1", result.Stats.Unchanged)
		}
	})
}

func TestLogAfterAChangeOfSchema(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0", "2, 0")
		f.after(t, "+0 ~1 -0 log", "CREATE INDEX i ON s (v)", "CREATE TABLE other (s INTEGER)", "DROP TABLE other", "UPDATE s SET v = 1 WHERE id = 1")
		db.run(t, "ALTER TABLE s ADD COLUMN w INTEGER DEFAULT 5")
		f.refused(t, "--add-columns")
		f.options.Target.AddColumns = true
		f.after(t, "+0 ~0 -0 log")
		f.agrees(t)
		// The columns end up as they were.
		f.after(t, "+0 ~2 -0 log", "ALTER TABLE s DROP COLUMN w", "UPDATE s SET v = 2", "ALTER TABLE s ADD COLUMN w INTEGER DEFAULT 5")
		f.agrees(t)
		f.after(t, "+1 ~0 -2 local", "DROP TABLE s", "CREATE TABLE s (id INTEGER PRIMARY KEY, v INTEGER, w INTEGER DEFAULT 5)", "INSERT INTO s VALUES (3, 3, 3)")
		f.noted(t, "replaced")
		f.after(t, "+0 ~1 -0 log", "UPDATE s SET w = 4")
		f.to.run(t, "ALTER TABLE t DROP COLUMN w")
		f.after(t, "+0 ~1 -0 local")
		f.noted(t, "the target lacks a column")
	})
}

func TestLogGoesByTheTargetsNames(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.options.Diff = rowdrift.DiffOptions{Rename: map[string]string{"id": "number"}}
	f.after(t, "+1 ~0 -0 local")
	f.after(t, "+1 ~0 -1 log", "UPDATE s SET id = 2")
	f.to.holds(t, "SELECT number, v FROM t", "2,0")
}

func TestLogSaysWhatItNeeds(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := follows(db, sqlite.newDatabase(t, ""), byLog)
		db.run(t, "CREATE TABLE base (id INTEGER PRIMARY KEY, v INTEGER)", "CREATE VIEW s AS SELECT * FROM base")
		f.refused(t, "--by diff")
		f.source = db.url + "#(select * from base)"
		f.refused(t, "a query has no log")
		f.source = db.url + "#base"
		f.options.Diff.Key = []string{"vv"}
		f.refused(t, `"vv"`)
		f.options.Diff.Key = []string{"v"}
		if db.testEngine == postgres {
			db.run(t, "ALTER TABLE base REPLICA IDENTITY FULL")
		}
		f.refused(t, "no unique index")
		f.options.Diff.Where = "v > 0"
		f.refused(t, "--where")
	})
	db := sqlite.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY")
	follows(db, sqlite.newDatabase(t, ""), byLog).refused(t, "cannot read the log of SQLite")
}

func TestLogThatIsSwitchedOff(t *testing.T) {
	for e, want := range map[*testEngine]string{postgres: "ALTER SYSTEM SET wal_level = logical", mariaDB: "--log-bin"} {
		t.Run(e.name, func(t *testing.T) {
			plain := &testEngine{name: e.name, start: e.start}
			t.Cleanup(plain.running(t).Stop)
			db := plain.newDatabase(t, "")
			db.create(t, "s", "id INTEGER PRIMARY KEY")
			follows(db, sqlite.newDatabase(t, ""), byLog).refused(t, want)
		})
	}
}
