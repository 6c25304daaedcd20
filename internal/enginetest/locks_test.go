//go:build unix

package enginetest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

// whileItWaits runs a sync, and calls meanwhile once that has said what it waits for.
func whileItWaits(t *testing.T, run func(syncing) error, options syncing, meanwhile func()) {
	t.Helper()
	waits := make(chan string, 1)
	ended := make(chan error, 1)
	options.Diff.Notify = func(hint string) {
		if strings.Contains(hint, "waiting for") && len(waits) == 0 {
			waits <- hint
		}
	}
	go func() { ended <- run(options) }()
	select {
	case <-waits:
		meanwhile()
	case err := <-ended:
		t.Fatalf("it ended without a word of waiting: %v", err)
	}
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
}

func syncOf(t *testing.T, source, target string) func(syncing) error {
	return func(options syncing) error {
		_, err := rowdrift.Sync(t.Context(), rowdrift.Address(source), target, options)
		return err
	}
}

// passes runs statements that must not queue behind a wait which only the test ends.
func (db *database) passes(t *testing.T, statements ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestOpenWriterIsWaitedForWithoutAQueue(t *testing.T) {
	atOnceOnEach(t, servers, func(t *testing.T, db *database) {
		source := db.create(t, "s", idAndText, "1, 'b'", "2, 'b'")
		target := db.create(t, "t", idAndText, "1, 'a'", "2, 'a'")
		open := db.begin(t, "UPDATE t SET v = 'open' WHERE id = 2")
		givesUp(t, rowdrift.Address(source), target, impatient(syncing{}), "(target)", "an open transaction", "--timeout")
		whileItWaits(t, syncOf(t, source, target), syncing{}, func() {
			db.passes(t, "UPDATE t SET v = 'other' WHERE id = 1", "INSERT INTO t VALUES (3, 'other')")
			commit(t, open)
		})
		db.holds(t, all, "1,b / 2,b")
	})
}

func TestNewColumnWaitsForAReaderWithoutAQueue(t *testing.T) {
	atOnceOnEach(t, servers, func(t *testing.T, db *database) {
		source := db.create(t, "s", idAndText+", w int", "1, 'a', 7")
		target := db.create(t, "t", idAndText, "1, 'a'")
		adding := syncing{Target: rowdrift.TargetOptions{AddColumns: true}}
		open := db.begin(t, "SELECT * FROM t")
		givesUp(t, rowdrift.Address(source), target, impatient(adding), "an open transaction", "--timeout")
		whileItWaits(t, syncOf(t, source, target), adding, func() {
			db.passes(t, "SELECT * FROM t", "UPDATE t SET v = 'other'")
			commit(t, open)
		})
		// MySQL never keeps other programs off a target, so their change is for the next run to find.
		if db.isMySQL() {
			db.holds(t, "SELECT w FROM t", "7")
		} else {
			db.holds(t, all, "1,a,7")
		}
	})
}

func TestLockedSourceDoesNotHoldUpTheTargetsWriters(t *testing.T) {
	atOnceOnEach(t, []*testEngine{postgres}, func(t *testing.T, db *database) {
		source := db.create(t, "s", idAndText, "1, 'b'")
		target := db.create(t, "t", idAndText, "1, 'a'")
		open := db.begin(t, "LOCK TABLE s")
		givesUp(t, rowdrift.Address(source), target, impatient(syncing{}), "(source)", "a lock on s", "--timeout")
		whileItWaits(t, syncOf(t, source, target), syncing{}, func() {
			db.passes(t, "INSERT INTO t VALUES (2, 'other')")
			commit(t, open)
		})
		db.holds(t, all, "1,b")
	})
}

func TestTiedTablesAreNotHeldWhileOneIsWaitedFor(t *testing.T) {
	atOnceOnEach(t, []*testEngine{postgres}, func(t *testing.T, db *database) {
		from := postgres.newDatabase(t, "")
		for _, side := range []*database{from, db} {
			side.create(t, "a", "id int PRIMARY KEY", "1")
			side.create(t, "b", "id int PRIMARY KEY REFERENCES a")
		}
		open := db.begin(t, "INSERT INTO b VALUES (1)")
		syncAll := func(options syncing) error {
			_, err := rowdrift.SyncTables(t.Context(), from.url+"#*", db.url+"#*", rowdrift.SyncTablesOptions{Sync: options})
			return err
		}
		whileItWaits(t, syncAll, syncing{MaxDeletes: "100%"}, func() {
			db.passes(t, "INSERT INTO a VALUES (2)")
			commit(t, open)
		})
		db.holds(t, "SELECT * FROM a UNION ALL SELECT * FROM b", "1")
	})
}

func TestTargetThatIsNeverFreeOfWritersIsStillSynced(t *testing.T) {
	atOnceOnEach(t, []*testEngine{postgres}, func(t *testing.T, db *database) {
		source := db.create(t, "s", idAndText, "1, 'b'")
		target := db.create(t, "t", idAndText, "1, 'a'")
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for i := range 4 {
			writers.Go(func() {
				for ctx.Err() == nil {
					_, _ = db.ExecContext(ctx, fmt.Sprintf("DELETE FROM t WHERE id = 0; SELECT pg_sleep(0.0%d)", 5+i))
				}
			})
		}
		defer writers.Wait()
		defer stop()
		for _, want := range []string{"+0 ~1 -0", "+0 ~0 -0", "+0 ~0 -0"} {
			mustCopy(t, source, target, syncing{Diff: rowdrift.DiffOptions{Resources: rowdrift.Resources{Timeout: time.Minute}}}, want)
		}
	})
}

// holdTarget starts a run that keeps its target until release is called, which returns the run's error.
func holdTarget(t *testing.T, target string) (release func() error) {
	holding := make(chan struct{})
	released := make(chan struct{})
	ended := make(chan error, 1)
	from := oneRowThen(func() {
		close(holding)
		<-released
	})
	go func() {
		_, err := rowdrift.Sync(t.Context(), from, target, keyed(syncing{}))
		ended <- err
	}()
	select {
	case <-holding:
	case err := <-ended:
		t.Fatal(err)
	}
	return func() error {
		close(released)
		return <-ended
	}
}

func TestRunWaitsForItsTurnAndSaysSo(t *testing.T) {
	skipIfShort(t, "seconds of waiting")
	takesTurns := func(t *testing.T, target string) {
		source := filepath.Join(t.TempDir(), "in.csv")
		if err := os.WriteFile(source, []byte("id,v\n1,c\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		release := holdTarget(t, target)
		givesUp(t, rowdrift.Address(source), target, keyed(impatient(syncing{})), "(target)", "another", "--timeout")
		whileItWaits(t, syncOf(t, source, target), keyed(syncing{}), func() {
			if err := release(); err != nil {
				t.Error(err)
			}
		})
		expect(t, onlyLocal[:1], source, target, byID, "")
	}
	atOnceOnEach(t, engines, func(t *testing.T, db *database) { takesTurns(t, db.url+"#t") })
	t.Run("csv", func(t *testing.T) { takesTurns(t, filepath.Join(t.TempDir(), "t.csv")) })
}
