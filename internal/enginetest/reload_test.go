//go:build unix

package enginetest_test

import (
	"context"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

// awaitLockWaits returns once so many sessions wait for a table.
func (db *database) awaitLockWaits(ctx context.Context, sessions int) {
	query := "SELECT count(*) FROM pg_locks WHERE NOT granted"
	if db.isMySQL() {
		query = "SELECT count(*) FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock'"
	}
	for waiting := 0; waiting < sessions && db.QueryRowContext(ctx, query).Scan(&waiting) == nil; {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestTableThatIsBeingReloadedIsNotEmpty(t *testing.T) {
	db := postgres.newDatabase(t, "")
	older := db.create(t, "a", "id int primary key", "1")
	newer := db.create(t, "b", "id int primary key", "1")
	for _, w := range waysTogether[:5] {
		for _, reloaded := range []string{"a", "b"} {
			load, err := db.BeginTx(t.Context(), nil)
			if err == nil {
				_, err = load.ExecContext(t.Context(), "TRUNCATE "+reloaded+"; INSERT INTO "+reloaded+" VALUES (1)")
			}
			if err != nil {
				t.Fatal(err)
			}
			go func() {
				db.awaitLockWaits(t.Context(), 1)
				_ = load.Commit()
			}()
			expect(t, []way{w}, older, newer, byID, "")
		}
	}
}

// The statement waits for the new table's session, and the joining one would wait for the statement.
func TestJoinDoesNotQueueBehindWhatItBlocks(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		older := db.create(t, "a", "id int primary key", "1")
		newer := db.create(t, "b", "id int primary key", "1")
		changes, err := rowdrift.Diff(ctx, rowdrift.Address(older), rowdrift.Address(newer), rowdrift.DiffOptions{})
		if err != nil {
			t.Fatal(err)
		}
		defer changes.Close()
		go func() { _, _ = db.ExecContext(ctx, "TRUNCATE b") }()
		db.awaitLockWaits(ctx, 1)
		if stats, err := changes.Stats(); err != nil || !stats.Equal() || stats.Strategy != "local" {
			t.Errorf("got %+v, %v", stats, err)
		}
	})
}

func TestFailedJoinNamesBothTables(t *testing.T) {
	db := postgres.newDatabase(t, "")
	older := db.create(t, "a", "id int primary key, v int", "1, 0")
	expectError(t, waysTogether[3:5], older, db.url+"#(select id, 1 / v as v from a)", byID, "division by zero", "from a) (new)")
}
