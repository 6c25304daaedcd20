//go:build unix

package enginetest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

func (f *following) detach(t *testing.T, options rowdrift.DetachOptions) rowdrift.DetachResult {
	t.Helper()
	results, err := rowdrift.Detach(t.Context(), f.target(), options)
	if err != nil || len(results) != 1 {
		t.Fatalf("got %+v, %v; want one result", results, err)
	}
	return results[0]
}

func (f *following) status(t *testing.T) rowdrift.TargetStatus {
	t.Helper()
	all, err := rowdrift.Status(t.Context(), f.to.url+"#t")
	if err != nil || len(all) != 1 {
		t.Fatalf("got %+v, %v; want one target", all, err)
	}
	// These change by themselves.
	all[0].LagSeconds = 0
	all[0].LagBytes = 0
	all[0].RetainedBytes = 0
	return all[0]
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
}

func TestDetachAfterACutover(t *testing.T) {
	onEach(t, engines, func(t *testing.T, to *database) {
		from := postgres.newDatabase(t, "")
		from.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
		f := follows(from, to, byLog)
		f.after(t, "+1 ~0 -0 local")
		to.run(t, "UPDATE t SET v = 1", "INSERT INTO t VALUES (2, 2)")

		f.options.By = rowdrift.ByDiff
		f.options.Target.Reset = true
		f.refused(t, "rowdrift detach")
		before := f.status(t)
		if planned := f.detach(t, rowdrift.DetachOptions{DryRun: true}); len(planned.Slots) != 1 || f.status(t) != before {
			t.Errorf("a dry run gave %+v, and left %+v", planned, f.status(t))
		}
		from.holds(t, leftOver, "1,1")

		// The application's open transaction is not in the way.
		if to.testEngine != sqlite {
			defer commit(t, to.begin(t, "UPDATE t SET v = v"))
		}
		if done := f.detach(t, rowdrift.DetachOptions{}); len(done.Slots) != 1 || len(done.Publications) != 1 || done.By != rowdrift.ByLog {
			t.Errorf("got %+v", done)
		}
		from.holds(t, leftOver, "0,0")
		to.holds(t, "SELECT id, v FROM t", "1,1 / 2,2")
		if after := f.status(t); after.Position != "" || after.Slot != "" || after.LastRun != before.LastRun {
			t.Errorf("got %+v", after)
		}
		if again, err := rowdrift.Detach(t.Context(), to.url+"#t", rowdrift.DetachOptions{}); err != nil || len(again) > 0 {
			t.Errorf("a second detach gave %+v, %v", again, err)
		}
	})
}

func TestDetachEveryTable(t *testing.T) {
	from := postgres.newDatabase(t, "")
	to := postgres.newDatabase(t, "")
	source := rowdrift.Address(from.create(t, "s", "id INTEGER PRIMARY KEY, n INTEGER", "1, 0"))
	to.run(t, "CREATE SCHEMA other")
	for table, options := range map[string]syncing{"a": byLog, "b": byVersion, "c": byCounter, "d": {}, "dropped": byLog, "other.e": byLog} {
		if _, err := rowdrift.Sync(t.Context(), source, to.url+"#"+table, options); err != nil {
			t.Fatal(err)
		}
	}
	to.run(t, "DROP TABLE dropped")
	_, err := rowdrift.Detach(t.Context(), to.url, rowdrift.DetachOptions{})
	wantError(t, err, "#* for all")
	if results, err := rowdrift.Detach(t.Context(), to.url+"#*", rowdrift.DetachOptions{}); err != nil || len(results) != 4 {
		t.Errorf("got %+v, %v", results, err)
	}
	from.holds(t, leftOver, "1,1")
	to.holds(t, `SELECT COUNT(*) FROM rowdrift_state WHERE settings LIKE '%"position"%'`, "0")
}

func TestDetachNeedsTheSourceOrForce(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id INTEGER PRIMARY KEY", "1")
	user := "admin_" + db.dbName
	db.run(t, "CREATE ROLE "+user+" LOGIN SUPERUSER PASSWORD 'secret'")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.source = strings.Replace(f.source, "postgres@", user+":secret@", 1)
	f.after(t, "+1 ~0 -0 local")
	f.to.holds(t, "SELECT COUNT(*) FROM rowdrift_state WHERE settings LIKE '%secret%'", "0")

	// Another database has no such slot, which shows nothing.
	for _, source := range []string{"", postgres.newDatabase(t, "").url} {
		_, err := rowdrift.Detach(t.Context(), f.to.url+"#t", rowdrift.DetachOptions{Source: source})
		wantError(t, err, "--source URL, or pass --force")
	}
	f.after(t, "+0 ~0 -0 log")
	f.detach(t, rowdrift.DetachOptions{Source: strings.TrimSuffix(f.source, "#s")})
	db.holds(t, leftOver, "0,0")

	f.after(t, "+0 ~0 -0 local")
	forced := f.detach(t, rowdrift.DetachOptions{Force: true})
	if len(forced.Left) != 1 || f.status(t).Position != "" {
		t.Fatalf("got %+v", forced)
	}
	db.holds(t, leftOver, "1,1")
	_, statements, _ := strings.Cut(forced.Left[0], "run on "+strings.Replace(db.url, "postgres@", user+"@", 1)+": ")
	db.run(t, statements)
	db.holds(t, leftOver, "0,0")
}

func TestDetachHaltsARunningSync(t *testing.T) {
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	passes := 0
	for _, err := range rowdrift.Follow(t.Context(), rowdrift.Address(f.source), f.to.url+"#t", time.Millisecond, f.options) {
		passes++
		if passes == 2 {
			wantError(t, err, "it was detached")
			break
		}
		f.detach(t, rowdrift.DetachOptions{})
		f.to.run(t, "UPDATE t SET v = 7")
	}
	f.to.holds(t, "SELECT v FROM t", "7")
	f.from.holds(t, leftOver, "0,0")
}

// cutOff ends a first copy as a kill would. The source takes no connection once the slot is made, so the copy can undo nothing.
func (db *database) cutOff(t *testing.T, firstCopy func() error) {
	t.Helper()
	// A new slot waits for this transaction.
	writing := db.begin(t, "SELECT pg_current_xact_id()")
	ended := make(chan error, 1)
	go func() { ended <- firstCopy() }()
	for len(ended) == 0 && db.rows(t, leftOver) != "1,1" {
		time.Sleep(10 * time.Millisecond)
	}
	admin := &database{DB: db.server.DB("")}
	defer admin.Close() //nolint:errcheck // its statements have run
	admin.run(t, "ALTER DATABASE "+db.dbName+" ALLOW_CONNECTIONS false")
	commit(t, writing)
	err := <-ended
	admin.run(t, "ALTER DATABASE "+db.dbName+" ALLOW_CONNECTIONS true")
	if err == nil {
		t.Fatal("the first copy has finished")
	}
	db.holds(t, leftOver, "1,1")
}

func TestUnfinishedFirstCopyIsOnRecord(t *testing.T) {
	onEach(t, engines, func(t *testing.T, to *database) {
		f := follows(postgres.newDatabase(t, ""), to, byLog)
		f.from.create(t, "s", "id INTEGER PRIMARY KEY", "1")
		firstCopy := func() error {
			_, err := f.sync(t)
			return err
		}
		f.from.cutOff(t, firstCopy)
		if status := f.status(t); status.Slot != f.from.rows(t, "SELECT slot_name"+ownSlots) || status.Source != f.source {
			t.Errorf("got %+v", status)
		}
		follows(f.from, to, syncing{}).refused(t, "rowdrift detach")
		f.detach(t, rowdrift.DetachOptions{})
		f.from.holds(t, leftOver, "0,0")
		to.holds(t, "SELECT COUNT(*) FROM rowdrift_state", "0")

		f.from.cutOff(t, firstCopy)
		f.after(t, "+1 ~0 -0 local")
		f.from.holds(t, leftOver, "1,1")
		if status := f.status(t); status.Slot != "" {
			t.Errorf("got %+v", status)
		}
	})
}

func TestRefusedRunKeepsEveryVersion(t *testing.T) {
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	f.from.run(t, "UPDATE s SET v = 1", "UPDATE s SET v = 2")
	follows(f.from, f.to, syncing{By: rowdrift.ByLog, Target: rowdrift.TargetOptions{SCD: 3, Track: []string{"v"}}}).refused(t, "kept as --scd 2")
	f.after(t, "+0 ~2 -0 log")
}

func TestAnotherSourceReplacesTheSlot(t *testing.T) {
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
	f.source = f.from.url + "#public.s"
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 1")
	f.source = f.from.create(t, "next", "id INTEGER PRIMARY KEY, v INTEGER", "1, 2")
	f.after(t, "+0 ~1 -0 local")
	f.after(t, "+0 ~1 -0 log", "UPDATE next SET v = 3")
	f.from.holds(t, leftOver, "1,1")
}
