//go:build unix

package enginetest_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func copyFile(t *testing.T, from string) string {
	t.Helper()
	content, err := os.ReadFile(from)
	if err != nil {
		t.Fatal(err)
	}
	to := filepath.Join(t.TempDir(), filepath.Base(from))
	if err := os.WriteFile(to, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return to
}

// cloned copies a target t and its state into a new database.
func (db *database) cloned(t *testing.T) *database {
	t.Helper()
	switch db.testEngine {
	case sqlite:
		clone := sqlite.newDatabase(t, "")
		db.run(t, "VACUUM INTO '"+clone.url+"'")
		return clone
	case postgres:
		db.SetMaxIdleConns(0) // a template must have no other session
		return postgres.newDatabase(t, "TEMPLATE "+db.dbName)
	}
	clone := db.newDatabase(t, "")
	for _, table := range []string{"t", "rowdrift_state"} {
		original := db.dbName + "." + table
		clone.run(t, "CREATE TABLE "+table+" LIKE "+original, "INSERT INTO "+table+" SELECT * FROM "+original)
	}
	return clone
}

func openFile(t *testing.T, path string) *database {
	db := &database{testEngine: sqlite, url: path}
	db.DB, _ = sql.Open("sqlite", path)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

const versions = "SELECT row_version, v FROM t"

// oneRowHistory is a PostgreSQL table with one row, whose history a SQLite file follows by the log.
func oneRowHistory(t *testing.T) *following {
	t.Helper()
	return postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v VARCHAR(9)", "1, 'a'")
}

// withCopiedTarget follows the same source into a copy of the target.
func (f *following) withCopiedTarget(t *testing.T) *following {
	t.Helper()
	return follows(f.from, f.to.cloned(t), byLogHistory)
}

// logSubscription is a PostgreSQL table with one row, and a state file in which create subscribes to its log.
type logSubscription struct {
	db     *database
	source rowdrift.Source
	file   rowdrift.Subscriptions
}

func newLogSubscription(t *testing.T) *logSubscription {
	t.Helper()
	db := postgres.newDatabase(t, "")
	return &logSubscription{
		db:     db,
		source: rowdrift.Address(db.create(t, "s", "id INTEGER PRIMARY KEY, v TEXT", "1, 'a'")),
		file:   rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")},
	}
}

func (s *logSubscription) create(t *testing.T) error {
	_, err := s.file.Create(t.Context(), "s", s.source, rowdrift.SubscribeOptions{By: rowdrift.ByLog})
	return err
}

// createHalfway leaves a subscription whose first copy was cut off after its slot was made.
func (s *logSubscription) createHalfway(t *testing.T) {
	t.Helper()
	s.db.cutOff(t, func() error { return s.create(t) })
}

func (s *logSubscription) copiedFile(t *testing.T) rowdrift.Subscriptions {
	t.Helper()
	return rowdrift.Subscriptions{State: copyFile(t, s.file.State)}
}

func TestCopyLeavesTheSlotToItsOriginal(t *testing.T) {
	onEach(t, engines, func(t *testing.T, to *database) {
		from := postgres.newDatabase(t, "")
		from.create(t, "s", "id INTEGER PRIMARY KEY, v VARCHAR(9)", "1, 'a'")
		original := follows(from, to, byLogHistory)
		original.after(t, "+1 ~0 -0 local")
		from.run(t, "UPDATE s SET v = 'b'", "UPDATE s SET v = 'c'")

		synced := original.withCopiedTarget(t)
		synced.refused(t, "pass --moved to keep the slot; if it is a copy, pass --copied")
		synced.options.Copied = true
		synced.after(t, "+0 ~1 -0 local")
		synced.options.Copied = false
		synced.after(t, "+0 ~0 -0 log")

		reset := original.withCopiedTarget(t)
		reset.options.Target.Reset = true
		reset.refused(t, "--moved")
		reset.options.Copied = true
		reset.after(t, "+0 ~1 -0 local")
		from.holds(t, leftOver, "3,3")
		synced.detach(t, rowdrift.DetachOptions{})
		reset.detach(t, rowdrift.DetachOptions{})

		detached := original.withCopiedTarget(t)
		if done := detached.detach(t, rowdrift.DetachOptions{Copied: true}); len(done.Slots) > 0 || len(done.Left) != 1 {
			t.Errorf("got %+v", done)
		}
		from.holds(t, leftOver, "1,1")
		detached.after(t, "+0 ~1 -0 local")

		original.after(t, "+0 ~2 -0 log")
		to.holds(t, versions, "1,a / 2,b / 3,c")
	})
}

func TestCopiedSchemaLeavesTheSlot(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), postgres.newDatabase(t, ""), byLog)
	f.from.create(t, "s", "id INTEGER PRIMARY KEY", "1")
	f.after(t, "+1 ~0 -0 local")
	f.to.run(t, "CREATE SCHEMA dev", "CREATE TABLE dev.t AS TABLE t", "CREATE TABLE dev.rowdrift_state AS TABLE rowdrift_state")
	_, err := rowdrift.Sync(t.Context(), rowdrift.Address(f.source), f.to.url+"#dev.t", byLog)
	wantError(t, err, "--copied")

	// Another user and other options reach the same target.
	user := "loader_" + f.to.dbName
	f.to.run(t, "CREATE ROLE "+user+" LOGIN SUPERUSER PASSWORD 'secret'")
	f.to.url = strings.Replace(f.to.url, "postgres@", user+":secret@", 1) + "?application_name=loader"
	f.after(t, "+1 ~0 -0 log", "INSERT INTO s VALUES (2)")
	f.from.holds(t, leftOver, "1,1")
}

func TestMovedTargetKeepsItsSlot(t *testing.T) {
	f := oneRowHistory(t)
	moved := f.withCopiedTarget(t)
	f.to.run(t, "DROP TABLE t", "DROP TABLE rowdrift_state")
	moved.options.Moved = true
	moved.after(t, "+0 ~2 -0 log", "UPDATE s SET v = 'b'", "UPDATE s SET v = 'c'")
	moved.options.Moved = false

	// A new target in the old place gets another slot.
	f.after(t, "+1 ~0 -0 local", "UPDATE s SET v = 'd'", "UPDATE s SET v = 'e'")
	moved.after(t, "+0 ~2 -0 log")
	moved.to.holds(t, versions, "1,a / 2,b / 3,c / 4,d / 5,e")

	moved.detach(t, rowdrift.DetachOptions{})
	f.withCopiedTarget(t).detach(t, rowdrift.DetachOptions{Moved: true})
	f.from.holds(t, leftOver, "0,0")
}

func TestCopiedSubscriptionLeavesTheSlot(t *testing.T) {
	s := newLogSubscription(t)
	ctx := t.Context()
	if err := s.create(t); err != nil {
		t.Fatal(err)
	}
	s.db.run(t, "UPDATE s SET v = 'b'", "UPDATE s SET v = 'c'")
	extend := func(file rowdrift.Subscriptions, options rowdrift.ExtendOptions, want int64) {
		t.Helper()
		if result, err := file.Extend(ctx, "s", options); err != nil || result.Stats.Updated != want {
			t.Errorf("got %+v, %v; want %d updates", result.Stats, err, want)
		}
	}
	extended := s.copiedFile(t)
	_, err := extended.Extend(ctx, "s", rowdrift.ExtendOptions{})
	wantError(t, err, "--copied")
	extend(extended, rowdrift.ExtendOptions{Copied: true}, 1)
	for _, file := range []rowdrift.Subscriptions{extended, s.copiedFile(t)} {
		if err := file.Drop(ctx, "s", rowdrift.DropOptions{Copied: true}); err != nil {
			t.Error(err)
		}
		s.db.holds(t, leftOver, "1,1")
	}
	extend(s.file, rowdrift.ExtendOptions{}, 2)

	s.db.run(t, "UPDATE s SET v = 'd'", "UPDATE s SET v = 'e'")
	extend(s.copiedFile(t), rowdrift.ExtendOptions{Moved: true}, 2)
}

func TestUnfinishedSubscriptionIsListed(t *testing.T) {
	s := newLogSubscription(t)
	ctx := t.Context()
	s.createHalfway(t)
	if all, err := s.file.List(ctx); err != nil || len(all) != 1 || all[0].Slot != s.db.rows(t, "SELECT slot_name"+ownSlots) {
		t.Errorf("got %+v, %v", all, err)
	}
	_, err := s.file.Extend(ctx, "s", rowdrift.ExtendOptions{})
	wantError(t, err, "has not finished")
	if err := s.file.Drop(ctx, "s", rowdrift.DropOptions{}); err != nil {
		t.Error(err)
	}
	s.db.holds(t, leftOver, "0,0")

	s.createHalfway(t)
	if err := s.create(t); err != nil {
		t.Error(err)
	}
	if all, err := s.file.List(ctx); err != nil || len(all) != 1 || all[0].Slot != "" {
		t.Errorf("got %+v, %v", all, err)
	}
	s.db.holds(t, leftOver, "1,1")
}
