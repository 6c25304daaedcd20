package sqlite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/wait"
	"github.com/rowdrift/rowdrift/table"
)

// load inserts cells, each as a row of one column.
func load(ctx context.Context, w engine.Writer, into string, column *engine.Column, cells ...[]byte) error {
	return w.Load(ctx, into, []*engine.Column{column}, func(_ context.Context, emit func([]byte) error) error {
		for _, cell := range cells {
			if err := emit(record.AppendCell(nil, cell, false)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestCloseRollsBack(t *testing.T) {
	at := newDatabase(t, "CREATE TABLE t (id); INSERT INTO t VALUES (1)")
	w := openWriter(t, at)
	must(t, w.Exec(t.Context(), "DELETE FROM t"))
	w.Close()
	if got := answer(t, openReader(t, at), 1, "SELECT count(*) FROM t"); got != "1" {
		t.Errorf("got %s rows", got)
	}
}

func TestRunWithoutACommitLeavesNoNewFile(t *testing.T) {
	for _, dryRun := range []bool{false, true} {
		folder := t.TempDir()
		w, err := Engine.ConnectWriter(t.Context(), address.Database{Path: filepath.Join(folder, "new.db")}, dryRun)
		must(t, err)
		must(t, w.Exec(t.Context(), "CREATE TABLE t (id)"))
		w.Close()
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("dry run %t: left %v, %v", dryRun, left, err)
		}
	}
}

func TestSecondWriterWaitsButADryRunDoesNot(t *testing.T) {
	at := newDatabase(t, "CREATE TABLE t (id)")
	first := openWriter(t, at)
	at.Wait.Timeout = time.Millisecond
	_, err := Engine.ConnectWriter(t.Context(), at, false)
	if _, timedOut := errors.AsType[*wait.TimeoutError](err); !timedOut {
		t.Errorf("got %v", err)
	}

	dry, err := Engine.ConnectWriter(t.Context(), at, true)
	must(t, err)
	dry.Close()
	first.Close()
	openWriter(t, at)
}

func TestValueIsStoredAsFitSaysOrRefused(t *testing.T) {
	const refused = ""
	for _, c := range []struct {
		declared   string
		kind       table.Kind
		text, want string
	}{
		{"TEXT", table.Integer, "7", "text 7"},
		{"TEXT", table.Text, "007", "text 007"},
		{"", table.Text, "007", "text 007"},
		{"INTEGER", table.Text, "n/a", "text n/a"},
		{"INTEGER", table.Integer, "9007199254740993", "integer 9007199254740993"},
		{"BOOLEAN", table.Boolean, "true", "integer 1"},
		{"REAL", table.Decimal, "0.1", "real 0.1"},
		{"REAL", table.Integer, "9007199254740993", refused},
		{"DOUBLE PRECISION", table.Integer, "9007199254740993", refused},
		{"DOUB", table.Integer, "9007199254740993", refused}, //nolint:misspell // it is enough for SQLite
		{"ANY", table.Text, "0.12345678901234567890", refused},
		{"NUMERIC", table.Decimal, "0.12345678901234567890", refused},
		{"DECIMAL TEXT", table.Decimal, "0.12345678901234567890", "text 0.12345678901234567890"},
		{"TEXT", table.Binary, `\x4142`, "blob AB"},
	} {
		w := openWriter(t, address.Database{Path: filepath.Join(t.TempDir(), "test.db")})
		must(t, w.Exec(t.Context(), "CREATE TABLE t (c "+c.declared+")"))
		column := &describe(t, w).Columns[0]
		got := refused
		cell, err := w.Fit(nil, column, source.AppendMixed(nil, c.kind, []byte(c.text)))
		if err == nil {
			must(t, load(t.Context(), w, "t", column, cell))
			got = answer(t, w, 2, "SELECT typeof(c), +c FROM t")
		}
		if got != c.want {
			t.Errorf("%s into %q: got %q, %v; want %q", c.text, c.declared, got, err, c.want)
		}
	}
}

func TestDuplicateIsRejectedWhateverTheTableSays(t *testing.T) {
	w := openWriter(t, newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT IGNORE); INSERT INTO t VALUES (1)"))
	err := load(t.Context(), w, "t", &describe(t, w).Columns[0], []byte("1"))
	if failed, ok := errors.AsType[*engine.ServerError](err); !ok || !failed.Rejected || !failed.Duplicate {
		t.Errorf("got %v", err)
	}
}

func TestStageMatchesKeysExactlyUnderAnyCollation(t *testing.T) {
	w := openWriter(t, newDatabase(t, "CREATE TABLE t (id TEXT COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('A'), ('b')"))
	id := &describe(t, w).Columns[0]
	key := []*engine.Column{id}
	stage, err := w.CreateStage(t.Context(), "deleted", key, key)
	must(t, err)
	must(t, load(t.Context(), w, stage, id, source.AppendMixed(nil, table.Text, []byte("a"))))

	match := w.KeyMatch(engine.Operand{Column: id, SQL: "t.id"}, engine.Operand{Column: id, SQL: "s.id"})
	deleted, err := w.ExecCount(t.Context(), w.DeleteSQL("t", stage, match))
	must(t, err)
	if left := answer(t, w, 1, "SELECT group_concat(id ORDER BY id) FROM t"); deleted != 1 || left != "A,b" {
		t.Errorf("deleted %d rows, and left %s", deleted, left)
	}
}

func TestUpdateKeepsTextInTheAnyColumnOfAStrictTable(t *testing.T) {
	w := openWriter(t, newDatabase(t, "CREATE TABLE t (code ANY) STRICT; INSERT INTO t VALUES ('old')"))
	code := &describe(t, w).Columns[0]
	columns := []*engine.Column{code}
	stage, err := w.CreateStage(t.Context(), "updated", columns, columns)
	must(t, err)
	cell, err := w.Fit(nil, code, source.AppendMixed(nil, table.Text, []byte("007")))
	must(t, err)
	must(t, load(t.Context(), w, stage, code, cell))
	must(t, w.Exec(t.Context(), w.UpdateSQL("t", stage, []string{"code"}, "true")))

	if got := answer(t, w, 2, "SELECT typeof(code), code FROM t"); got != "text 007" {
		t.Errorf("got %s", got)
	}
}
