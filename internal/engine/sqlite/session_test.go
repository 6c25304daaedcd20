package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// newDatabase creates a file by some statements, and returns the address of its table t.
func newDatabase(t *testing.T, statements string) address.Database {
	t.Helper()
	at := address.Database{Path: filepath.Join(t.TempDir(), "test.db"), Table: "t"}
	w := openWriter(t, at)
	must(t, w.Exec(t.Context(), statements))
	must(t, w.Commit(t.Context()))
	return at
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openReader(t *testing.T, at address.Database) engine.Session {
	t.Helper()
	s, err := Engine.Connect(t.Context(), at)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func openWriter(t *testing.T, at address.Database) engine.Writer {
	t.Helper()
	w, err := Engine.ConnectWriter(t.Context(), at, false)
	must(t, err)
	t.Cleanup(w.Close)
	return w
}

func describe(t *testing.T, s engine.Session) *engine.Table {
	t.Helper()
	described, err := engine.Describe(t.Context(), s, address.Database{Table: "t"}, "", source.Info{})
	must(t, err)
	return described
}

// answer returns the cells of a query's only row, joined by spaces.
func answer(t *testing.T, s engine.Session, width int, query string) string {
	t.Helper()
	cells, err := engine.One(t.Context(), s, query, width)
	must(t, err)
	return strings.Join(cells, " ")
}

func TestSnapshotBeginsOnConnecting(t *testing.T) {
	at := newDatabase(t, "COMMIT; PRAGMA journal_mode = WAL; BEGIN; CREATE TABLE t (id); INSERT INTO t VALUES (1)")
	reader := openReader(t, at)
	w := openWriter(t, at)
	must(t, w.Exec(t.Context(), "INSERT INTO t VALUES (2)"))
	must(t, w.Commit(t.Context()))

	if got := answer(t, reader, 1, "SELECT count(*) FROM t"); got != "1" {
		t.Errorf("the earlier session sees %s rows", got)
	}
	if got := answer(t, openReader(t, at), 1, "SELECT count(*) FROM t"); got != "2" {
		t.Errorf("a later session sees %s rows", got)
	}
}

func TestReaderNeitherWritesNorCreates(t *testing.T) {
	at := newDatabase(t, "CREATE TABLE t (id)")
	if err := openReader(t, at).Exec(t.Context(), "INSERT INTO t VALUES (1)"); err == nil {
		t.Error("a reader wrote a row")
	}
	at.Path += ".missing"
	if _, err := Engine.Connect(t.Context(), at); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestSessionOutlivesARefusedQuery(t *testing.T) {
	s := openReader(t, newDatabase(t, "CREATE TABLE t (id)"))
	if _, err := s.Try(t.Context(), "SELECT no_such_function()"); !errors.Is(err, engine.ErrRefused) {
		t.Errorf("got %v", err)
	}
	if got, err := s.Try(t.Context(), "SELECT 6 * 7"); err != nil || got != "42" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestQueryKeepsNullApartFromEmptyText(t *testing.T) {
	s := openReader(t, newDatabase(t, "CREATE TABLE t (id)"))
	var got string
	must(t, s.Query(t.Context(), "SELECT 7, NULL, '', 'a,b'", make([]*engine.Column, 4), func(record []byte) error {
		got = string(record)
		return nil
	}))
	if want := `7,,"","a,b"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyAKeyThatCannotRepeatIsUnique(t *testing.T) {
	for definition, want := range map[string]bool{
		"id INTEGER PRIMARY KEY":       true,
		"id TEXT NOT NULL PRIMARY KEY": true,
		"id TEXT NOT NULL UNIQUE":      true,
		// It can be NULL twice.
		"id TEXT PRIMARY KEY": false,
		// It can hold both 7 and '7'.
		"id NOT NULL PRIMARY KEY": false,
	} {
		described := describe(t, openReader(t, newDatabase(t, "CREATE TABLE t ("+definition+", other)")))
		if got := len(described.Unique) == 1; got != want || !slices.Equal(described.Key, []string{"id"}) {
			t.Errorf("%s: got the key %v, and the unique sets %v", definition, described.Key, described.Unique)
		}
	}
}

func TestPeekReadsTheLastCommitUnderAWritersLock(t *testing.T) {
	at := newDatabase(t, `CREATE TABLE t (price, padding);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO t SELECT 1, zeroblob(1000) FROM n`)
	// With so small a cache, the update spills into the file and locks out readers.
	must(t, openWriter(t, at).Exec(t.Context(), "PRAGMA cache_size = 5; UPDATE t SET price = 2"))
	at.Wait.Timeout = time.Millisecond
	_, err := Engine.Connect(t.Context(), at)
	if _, timedOut := errors.AsType[*wait.TimeoutError](err); !timedOut {
		t.Fatalf("a reader was not locked out: %v", err)
	}

	var got string
	must(t, Engine.Peek(t.Context(), at, func(s engine.Session) error {
		got = answer(t, s, 2, "SELECT count(*), sum(price) FROM t")
		return nil
	}))
	if got != "500 500" {
		t.Errorf("got the count and the sum %s", got)
	}
}
