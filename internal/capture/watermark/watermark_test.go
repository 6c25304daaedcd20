package watermark_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/watermark"
	"github.com/rowdrift/rowdrift/internal/difftest/memtarget"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/replicate"
	"github.com/rowdrift/rowdrift/internal/target"
)

// follower syncs a table t between two SQLite files.
type follower struct {
	source   *sql.DB
	from, to string
	finder   watermark.Finder
}

func follow(t *testing.T, overlap, columnType string) *follower {
	t.Helper()
	folder := t.TempDir()
	f := &follower{from: filepath.Join(folder, "source.db"), to: filepath.Join(folder, "target.db")}
	var err error
	if f.finder, err = watermark.ByColumn("at", overlap); err != nil {
		t.Fatal(err)
	}
	if f.source, err = sql.Open("sqlite", f.from); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.source.Close() })
	f.exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, at "+columnType+")")
	return f
}

func (f *follower) exec(t *testing.T, statement string) {
	t.Helper()
	if _, err := f.source.ExecContext(t.Context(), "PRAGMA synchronous = OFF; "+statement); err != nil {
		t.Fatal(err)
	}
}

// sync returns the strategy, the numbers of inserted, updated, deleted and unchanged rows, and any notices.
func (f *follower) sync(t *testing.T) (string, error) {
	options := memtarget.Options()
	var notices []string
	options.Run.Notify = func(notice string) { notices = append(notices, notice) }
	limits := options.Run.Limits
	outcome, err := replicate.Run(t.Context(), replicate.Job{
		Source: capture.Snapshots{Finder: f.finder},
		Tables: []replicate.Table{{From: open.Request{Address: f.from + "#t", Limits: limits}, Options: options}},
		Lock: func(ctx context.Context) (target.Target, error) {
			return open.Target(ctx, open.Request{Address: f.to + "#t", Limits: limits}, false)
		},
	})
	if err != nil {
		return "", err
	}
	r := outcome.Tables[0]
	return strings.TrimSpace(fmt.Sprintf("%s %d %d %d %d %s", r.Strategy, r.Inserted, r.Updated, r.Deleted, r.Unchanged, strings.Join(notices, "; "))), nil
}

// expect changes the source, and syncs it.
func (f *follower) expect(t *testing.T, statement, want string) {
	t.Helper()
	f.exec(t, statement)
	if got, err := f.sync(t); got != want || err != nil {
		t.Fatalf("after %s\ngot  %s, %v\nwant %s", statement, got, err, want)
	}
}

func TestCounter(t *testing.T) {
	f := follow(t, "5", "INTEGER")
	f.expect(t, "INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 96), (4, 'd', 100)", "local 4 0 0 0")
	f.expect(t, "UPDATE t SET name = 'within the overlap' WHERE id = 3", "column 0 1 0 3")
	f.expect(t, "DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (5, 'late', 30)", "column 1 0 1 3")
	f.expect(t, "UPDATE t SET name = 'late again', at = 31 WHERE id = 5", "column 0 1 0 3")
	// This is what the method cannot see, and it shows that old rows are not read.
	f.expect(t, "UPDATE t SET name = 'unseen' WHERE id = 1", "column 0 0 0 4")
	f.expect(t, "DELETE FROM t WHERE at > 90", `local 0 1 2 1 column "at" has gone back from 100, so the whole table is compared`)
}

func TestTimeInTheFutureDoesNotBecomeThePosition(t *testing.T) {
	f := follow(t, "", "TEXT")
	f.expect(t, "INSERT INTO t VALUES (1, 'a', '2020-01-01 10:00:00'), (2, 'b', '2999-01-01 00:00:00'), (3, 'c', NULL)", "local 3 0 0 0")
	f.expect(t, "UPDATE t SET name = 'changed'", "column 0 3 0 0")
}

func TestRefusals(t *testing.T) {
	_, err := watermark.ByColumn("", "")
	memtarget.CheckError(t, err, "needs a name")
	_, err = watermark.ByColumn("at", "-5m")
	memtarget.CheckError(t, err, "is not a span")

	f := follow(t, "5m", "INTEGER")
	for _, test := range []struct{ statement, want string }{
		{"INSERT INTO t VALUES (1, 'a', 10)", "give --overlap a number"},
		{"UPDATE t SET at = 'soon'", "holds times or numbers"},
		{"ALTER TABLE t DROP at", `it has no column "at"`},
	} {
		f.exec(t, test.statement)
		_, err = f.sync(t)
		memtarget.CheckError(t, err, test.want)
	}
	f.finder = watermark.ByRowVersion()
	_, err = f.sync(t)
	memtarget.CheckError(t, err, "has no row versions")
}
