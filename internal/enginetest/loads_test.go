//go:build unix

package enginetest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
)

// inSmallBatches has a table of some hundred kilobytes loaded while it is read.
func inSmallBatches(options syncing) syncing {
	options.Diff.Resources = rowdrift.Resources{Memory: 16 << 20, Workers: 2}
	return keyed(options)
}

func TestPreloadedTableIsItsSource(t *testing.T) {
	db := postgres.newDatabase(t, "")
	rapid.Check(t, func(t *rapid.T) {
		c, types := drawSnapshots(t)
		from := db.load(t, "a", c.Older, types)
		db.run(t, "DROP TABLE IF EXISTS t", "ALTER TABLE a ADD padding text DEFAULT repeat('x', 9000)")
		options := syncing{Diff: rowdrift.DiffOptions{Key: c.Rules.Key}, Target: rowdrift.TargetOptions{SCD: rapid.IntRange(1, 2).Draw(t, "scd")}}
		mustSync(t, from, db.url+"#t", inSmallBatches(options))
		mustEqual(t, from, fmt.Sprintf("%s#(select %s, padding from t)", db.url, strings.Join(c.Older.Columns, ", ")), options.Diff)
	})
}

func TestPreloadedTableHasItsKeys(t *testing.T) {
	db := postgres.newDatabase(t, "")
	from := rowdrift.Address(db.fill(t, "a", "int", "n", 3))
	const indexes = "SELECT replace(substring(indexdef from '\\(.*'), ' ', '') || (indexname = 't_pkey')::int FROM pg_indexes WHERE tablename = 't' ORDER BY 1"
	load := func(options syncing) {
		t.Helper()
		db.run(t, "DROP TABLE IF EXISTS t")
		if result, err := rowdrift.Sync(t.Context(), from, db.url+"#t", inSmallBatches(options)); err != nil || result.Stats.Inserted != 3000 {
			t.Fatalf("got %+v, %v", result.Stats, err)
		}
	}
	load(syncing{})
	db.holds(t, indexes, "(id)1")
	load(syncing{Target: rowdrift.TargetOptions{SCD: 2, SurrogateKey: "sk"}})
	db.holds(t, "SELECT string_agg(i, '') FROM ("+indexes+") listed (i)", "(id,row_version)0(sk)1")
	db.holds(t, "SELECT min(sk) || '-' || max(sk) FROM t", "1-3000")
	load(syncing{Target: rowdrift.TargetOptions{DryRun: true}})
	db.holds(t, "SELECT count(*) FROM pg_tables WHERE tablename = 't'", "0")
}

// manyLines is CSV text for the keys from first up to end.
func manyLines(first, end int) string {
	var text strings.Builder
	for id := first; id < end; id++ {
		fmt.Fprintf(&text, "%d,%0200d\n", id, id)
	}
	return text.String()
}

func TestFailedPreloadLeavesNothing(t *testing.T) {
	db := postgres.newDatabase(t, "")
	refuses := func(from rowdrift.Source, want string) {
		t.Helper()
		if _, err := rowdrift.Sync(t.Context(), from, db.url+"#t", inSmallBatches(syncing{})); err == nil || !says(err, want) {
			t.Errorf("got %v; want %q", err, want)
		}
		db.holds(t, "SELECT count(*) FROM pg_tables WHERE tablename IN ('t', 'rowdrift_state')", "0")
	}
	withLine := func(line string) rowdrift.Source {
		return lines("id,v / " + manyLines(0, 2000) + line + " / " + manyLines(3000, 5000))
	}
	refuses(withLine("7,again"), "key id=7 appears on lines 9 and 2002")
	refuses(withLine("2500,a\x00b"), "NUL")

	// Only the server knows what its encoding lacks.
	russian := postgres.newDatabase(t, "ENCODING 'KOI8R' TEMPLATE template0")
	_, err := rowdrift.Sync(t.Context(), withLine("2500,é"), russian.url+"#t", inSmallBatches(syncing{}))
	if err == nil || !says(err, "id=2500") {
		t.Errorf("got %v", err)
	}
	russian.holds(t, "SELECT count(*) FROM pg_tables WHERE tablename = 't'", "0")
}

// A source that can be read again leaves no copy on disk, and a row that the server rejects is named all the same.
func TestPreloadKeepsNoRowsOfAFile(t *testing.T) {
	russian := postgres.newDatabase(t, "ENCODING 'KOI8R' TEMPLATE template0")
	dir := t.TempDir()
	load := func(line string, options syncing) error {
		t.Helper()
		path := filepath.Join(dir, "in.csv")
		if err := os.WriteFile(path, []byte("id,v\n"+manyLines(0, 10_000)+line+manyLines(11_000, 20_000)), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := rowdrift.Sync(t.Context(), rowdrift.Address(path), russian.url+"#t", options)
		return err
	}
	if err := load("10500,é\n", inSmallBatches(syncing{})); err == nil || !says(err, "id=10500") {
		t.Errorf("got %v", err)
	}
	russian.holds(t, "SELECT count(*) FROM pg_tables WHERE tablename = 't'", "0")

	// A temporary file is unlinked at once, but leaves its folder with a new time.
	options := inSmallBatches(syncing{})
	options.Diff.Resources.TempDir = t.TempDir()
	untouched := time.Unix(1e9, 0)
	if err := errors.Join(os.Chtimes(options.Diff.Resources.TempDir, untouched, untouched), load("10500,я\n", options)); err != nil {
		t.Fatal(err)
	}
	if folder, err := os.Stat(options.Diff.Resources.TempDir); err != nil || !folder.ModTime().Equal(untouched) {
		t.Errorf("a temporary file was made, or %v", err)
	}
	russian.holds(t, "SELECT count(DISTINCT id) FROM t", "19001")
}

// A source that waits until the target has rows proves that they go while it is read. It also keeps no statement running.
func TestPreloadGoesOnWhileTheSourceWaits(t *testing.T) {
	db := postgres.newDatabase(t, "")
	reader, writer := io.Pipe()
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		_, _ = io.WriteString(writer, "id,v\n"+manyLines(0, 20_000))
		const idleAfterCopy = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction' AND query LIKE 'COPY "public"."t"%'`
		var err error
		for idle := 0; idle == 0 && err == nil; time.Sleep(20 * time.Millisecond) {
			err = db.QueryRowContext(ctx, idleAfterCopy).Scan(&idle)
		}
		_, _ = io.WriteString(writer, manyLines(20_000, 21_000))
		writer.CloseWithError(err)
	}()
	defer reader.Close() //nolint:errcheck // it is only read
	if _, err := rowdrift.Sync(t.Context(), rowdrift.Reader("in.csv", reader), db.url+"#t", inSmallBatches(syncing{})); err != nil {
		t.Fatal(err)
	}
	db.holds(t, "SELECT count(*) FROM t", "21000")
}

func TestPreloadDoesNotHoldUpTheSource(t *testing.T) {
	db := postgres.newDatabase(t, "")
	// The run's CREATE TABLE waits for this one, which ends only once the source has been read.
	holder := db.begin(t, "CREATE TABLE t ()")
	reader, writer := io.Pipe()
	go func() {
		_, _ = io.WriteString(writer, "id,v\n"+manyLines(0, 20_000))
		writer.CloseWithError(holder.Rollback())
	}()
	defer reader.Close() //nolint:errcheck // it is only read
	if _, err := rowdrift.Sync(t.Context(), rowdrift.Reader("in.csv", reader), db.url+"#t", inSmallBatches(syncing{})); err != nil {
		t.Fatal(err)
	}
	db.holds(t, "SELECT count(DISTINCT id) FROM t", "20000")
}

// seemLarge has the catalog overstate the size of the table t, so that a few rows take the ways that are meant for many.
func (db *database) seemLarge(t failer) {
	db.run(t, "UPDATE pg_class SET reltuples = 1000000 WHERE relname = 't'")
}

func TestLargeHistoryOfNothingButItsKey(t *testing.T) {
	db := postgres.newDatabase(t, "")
	for i, step := range [][2]string{{"(1), (NULL)", "+2 ~0 -0"}, {"(1), (NULL), (2)", "+1 ~0 -0"}, {"(1), (2)", "+0 ~0 -1"}} {
		db.seemLarge(t)
		options := keyed(history(1 + i))
		options.MaxDeletes = "100%"
		result, err := rowdrift.Sync(t.Context(), rowdrift.Address(db.url+"#(select * from (values "+step[0]+") v (id))"), db.url+"#t", options)
		if got := counts(result.Stats); err != nil || got != step[1] {
			t.Fatalf("%s: got %s, %v; want %s", step[0], got, err, step[1])
		}
	}
}

func TestAutoJoinsUnlessMuchDiffers(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE TABLE a (id text PRIMARY KEY, v int)", "INSERT INTO a SELECT n, n FROM generate_series(1, 100000) n",
		"CREATE TABLE b (LIKE a INCLUDING ALL)", "INSERT INTO b SELECT id, v + (v % 100 = 0)::int FROM a", "ANALYZE")
	takes := func(strategy rowdrift.Strategy, want, wantCounts string) {
		t.Helper()
		changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(db.url+"#a"), rowdrift.Address(db.url+"#b"), rowdrift.DiffOptions{Strategy: strategy})
		if err != nil {
			t.Fatal(err)
		}
		defer changes.Close()
		stats, err := changes.Stats()
		if err != nil || stats.Strategy != want || counts(stats) != wantCounts {
			t.Errorf("got %+v, %v; want %s by %s", stats, err, wantCounts, want)
		}
	}
	takes(rowdrift.StrategyAuto, "join", "+0 ~1000 -0")
	db.run(t, "DELETE FROM b WHERE id::int % 2 = 1")
	takes(rowdrift.StrategyAuto, "local", "+0 ~1000 -50000")
	takes(rowdrift.StrategyJoin, "join", "+0 ~1000 -50000")
}
