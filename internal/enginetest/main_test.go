//go:build unix

package enginetest_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/internal/enginetest"
	"github.com/rowdrift/rowdrift/table"
)

// testEngine is an engine under test. Its server starts when a test first needs it.
type testEngine struct {
	name string
	// start is nil for SQLite.
	start   func(...string) (*enginetest.Server, error)
	options []string
	once    sync.Once
	server  *enginetest.Server
	err     error
	// open and makeTable are set for an engine that makes its databases and tables in its own way.
	open      func(*testing.T, *database)
	makeTable func(name, columns string, rows []string) (statements []string)
}

var (
	sqlite   = &testEngine{name: "sqlite"}
	postgres = &testEngine{name: "postgres", start: enginetest.StartPostgres, options: []string{"wal_level=logical", "max_replication_slots=100"}}
	mariaDB  = &testEngine{name: "mariadb", start: enginetest.StartMariaDB, options: withBinlog}
	mySQL    = &testEngine{name: "mysql", start: enginetest.StartMySQL, options: withBinlog}
	engines  = []*testEngine{sqlite, postgres, mariaDB, mySQL}
	servers  = engines[1:]
)

// withBinlog keeps the tables and the binlog in step when the server is killed, without waiting for the disk.
var withBinlog = []string{
	"--log-bin=binlog", "--server-id=1", "--binlog-format=ROW", "--log-bin-trust-function-creators", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2",
}

func TestMain(m *testing.M) {
	if target := os.Getenv(childVariable); target != "" {
		os.Exit(syncAsChild(target))
	}
	difftest.Seed(12)
	code := m.Run()
	for _, e := range servers {
		switch {
		case e.server != nil && e.err == nil:
			e.server.Stop()
		case errors.Is(e.err, enginetest.ErrNotInstalled):
			announce(fmt.Sprintf("skipped the tests on %s: %v; make test installs it\n", e.name, e.err))
		}
	}
	os.Exit(code)
}

// announce also writes to the terminal, since "go test ./..." hides the output of tests that pass.
func announce(message string) {
	fmt.Print(message)
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil && !testing.Verbose() {
		_, _ = terminal.WriteString(message)
		_ = terminal.Close()
	}
}

func (e *testEngine) isMySQL() bool { return e == mySQL || e == mariaDB }

// required reports whether a missing server fails. MySQL comes only from conda-forge.
func (e *testEngine) required() bool {
	hasConda := slices.ContainsFunc([]string{"micromamba", "mamba", "conda"}, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	return os.Getenv("CI") == "true" && (e != mySQL || hasConda)
}

// skipIfShort keeps a test that needs a server or another program out of "make check".
func skipIfShort(t *testing.T, needs string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that need", needs)
	}
}

func (e *testEngine) running(t *testing.T) *enginetest.Server {
	t.Helper()
	skipIfShort(t, e.name)
	e.once.Do(func() { e.server, e.err = e.start(e.options...) })
	if errors.Is(e.err, enginetest.ErrNotInstalled) && !e.required() {
		t.Skip(e.err)
	}
	if e.err != nil {
		t.Fatal(e.err)
	}
	return e.server
}

func onEach(t *testing.T, some []*testEngine, test func(t *testing.T, db *database)) {
	for _, e := range some {
		t.Run(e.name, func(t *testing.T) { test(t, e.newDatabase(t, "")) })
	}
}

// database is an empty database of its own for one test. Servers outlive tests, so under -count 2 a fixed name of a role
// or a user would be taken. Derive such names from dbName, which is never used twice.
type database struct {
	*testEngine
	*sql.DB
	dbName, url string
}

var databases atomic.Int32

func (e *testEngine) newDatabase(t *testing.T, options string) *database {
	t.Helper()
	db := &database{testEngine: e, dbName: fmt.Sprint("test", databases.Add(1))}
	switch {
	case e.open != nil:
		e.open(t, db)
	case e == sqlite:
		db.url = filepath.Join(t.TempDir(), "test.db")
		db.DB, _ = sql.Open("sqlite", db.url+"?_pragma=synchronous(off)&_pragma=journal_mode(wal)")
	default:
		server := e.running(t)
		admin := &database{DB: server.DB("")}
		admin.run(t, "CREATE DATABASE "+db.dbName+" "+options)
		_ = admin.Close()
		db.DB = server.DB(db.dbName)
		db.url = server.URL(db.dbName)
		if server.Scheme == "postgres" {
			t.Cleanup(func() { dropSlots(t, server, db.dbName) })
		}
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// dropSlots frees the replication slots that a test leaves. Their names and their number are limited across the whole server.
func dropSlots(t *testing.T, server *enginetest.Server, dbName string) {
	admin := &database{DB: server.DB("")}
	admin.run(t, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active AND database = '"+dbName+"'")
	_ = admin.Close()
}

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func (db *database) run(t failer, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.ExecContext(context.Background(), statement); err != nil {
			t.Fatalf("%.300s: %v", statement, err)
		}
	}
}

// create makes a table afresh, and returns its address.
func (db *database) create(t failer, name, columns string, rows ...string) string {
	t.Helper()
	if db.makeTable != nil {
		db.run(t, db.makeTable(name, columns, rows)...)
		return db.url + "#" + name
	}
	db.run(t, "DROP TABLE IF EXISTS "+name, "CREATE TABLE "+name+" ("+columns+")")
	for some := range slices.Chunk(rows, 5000) {
		db.run(t, "INSERT INTO "+name+" VALUES ("+strings.Join(some, "), (")+")")
	}
	return db.url + "#" + name
}

// way is a strategy with its options.
type way struct {
	strategy rowdrift.Strategy
	compare  rowdrift.Compare
}

func (w way) String() string {
	return strings.TrimSuffix(string(w.strategy)+" "+string(w.compare), " ")
}

var (
	waysApart    = []way{{strategy: rowdrift.StrategyAuto}, {strategy: rowdrift.StrategyLocal}, {strategy: rowdrift.StrategyChecksum}}
	waysKeyless  = append(slices.Clip(waysApart), way{strategy: rowdrift.StrategyUnion})
	waysTogether = append(slices.Clip(waysKeyless),
		way{rowdrift.StrategyJoin, rowdrift.CompareColumns}, way{rowdrift.StrategyJoin, rowdrift.CompareConcat}, way{rowdrift.StrategyJoin, rowdrift.CompareHash})
)

func (w way) diff(older, newer string, options rowdrift.DiffOptions) (changes []difftest.Change, stats table.Stats, err error) {
	options.Strategy = w.strategy
	options.Compare = w.compare
	found, err := rowdrift.Diff(context.Background(), rowdrift.Address(older), rowdrift.Address(newer), options)
	if err != nil {
		return nil, stats, err
	}
	defer found.Close()
	for change, err := range found.All() {
		if err != nil {
			return nil, stats, err
		}
		changes = append(changes, difftest.Named(unfolded(found.Schema(), older, newer), change))
	}
	stats, err = found.Stats()
	return changes, stats, err
}

var byID = rowdrift.DiffOptions{Key: []string{"id"}}

// expect checks that each way finds the changes, given as in "U1 D3": operations and ids, by id.
func expect(t *testing.T, ways []way, older, newer string, options rowdrift.DiffOptions, want string) {
	t.Helper()
	options.Sort = true
	for _, w := range ways {
		changes, _, err := w.diff(older, newer, options)
		var got []string
		for _, change := range changes {
			id, inserted := change.After["id"]
			if !inserted {
				id = change.Before["id"]
			}
			got = append(got, change.Op+strings.Trim(id, "'"))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %q", w, got, err, want)
		}
	}
}

func expectError(t *testing.T, ways []way, older, newer string, options rowdrift.DiffOptions, want ...string) {
	t.Helper()
	for _, w := range ways {
		_, _, err := w.diff(older, newer, options)
		if err == nil || slices.ContainsFunc(want, func(part string) bool { return !says(err, part) }) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v; want %q", w, err, want)
		}
	}
}
