//go:build unix

package enginetest_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// unloggedFile is a SQLite file with a rollback journal, as rowdrift creates them.
func unloggedFile(t *testing.T, options string) *database {
	t.Helper()
	db := &database{testEngine: sqlite, url: filepath.Join(t.TempDir(), "test.db")}
	db.DB, _ = sql.Open("sqlite", db.url+"?"+options)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestStatusReadsAroundAWriterThatHasTheWholeFile(t *testing.T) {
	for _, pragma := range []string{"synchronous(full)", "synchronous(off)", "journal_mode(persist)"} {
		t.Run(pragma, func(t *testing.T) {
			db := unloggedFile(t, "_pragma=cache_size(10)&_pragma="+pragma)
			db.sync(t, "id,v / 1,a / 2,b", syncing{}, "+2 ~0 -0")
			const fill = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) SELECT randomblob(3000) AS b FROM n"
			db.run(t, "CREATE TABLE filler AS "+fill)

			// The cache is too small for these, so they reach the file long before a commit.
			changes := []string{"UPDATE filler SET b = zeroblob(3000)", "DELETE FROM rowdrift_state", "DROP TABLE t"}
			for i := range 100 {
				changes = append(changes, fmt.Sprintf("CREATE TABLE table_with_a_long_name_%d (id int PRIMARY KEY)", i))
			}
			open := db.begin(t, append(changes, "INSERT INTO filler "+fill)...)
			defer open.Rollback() //nolint:errcheck // the file is thrown away
			if _, err := db.ExecContext(t.Context(), "SELECT 1 FROM filler"); err == nil {
				t.Fatal("the writer lets readers in")
			}
			all, err := rowdrift.Status(t.Context(), db.url)
			if err != nil || len(all) != 1 || all[0].Table != "t" || all[0].Inserted != 2 {
				t.Errorf("got %+v, %v", all, err)
			}
		})
	}
}

// A POSIX lock ends when its process closes the file anywhere.
func TestRunKeepsItsLockWhenItsFileIsLookedAt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has locks that belong to a connection")
	}
	db := unloggedFile(t, "")
	db.sync(t, "id,v / 1,a", syncing{}, "+1 ~0 -0")
	release := holdTarget(t, db.url+"#t")
	if _, err := rowdrift.Status(t.Context(), db.url); err != nil {
		t.Error(err)
	}
	source := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(source, []byte("id,v\n1,c\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	other := startCommand(t, "sync", source, db.url+"#t", "--timeout", "200ms")
	other.ends(t, 2)
	other.await(t, "waited 200ms for another run")
	if err := release(); err != nil {
		t.Error(err)
	}
}
