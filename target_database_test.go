package rowdrift_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

// database is a SQLite file, whose table t is the target.
type database struct {
	*testing.T
	db   *sql.DB
	path string
}

func newDatabase(t *testing.T, statements string) database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.db")
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	if _, err := db.ExecContext(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
	return database{t, db, path}
}

func keyedBy(key ...string) rowdrift.SyncOptions {
	return rowdrift.SyncOptions{Diff: rowdrift.DiffOptions{Key: key}}
}

// syncCSVText takes CSV with a space between its lines.
func syncCSVText(t *testing.T, text, target string, options rowdrift.SyncOptions) error {
	rows := rowdrift.Reader("in.csv", strings.NewReader(strings.ReplaceAll(text, " ", "\n")+"\n"))
	_, err := rowdrift.Sync(t.Context(), rows, target, options)
	return err
}

func (d database) sync(text string, options rowdrift.SyncOptions) {
	d.Helper()
	if err := syncCSVText(d.T, text, d.path+"#t", options); err != nil {
		d.Fatal(err)
	}
}

// holds checks some columns of all rows, which are sorted by those and written as CSV with a space between its lines.
func (d database) holds(columns, want string) {
	d.Helper()
	var got string
	query := fmt.Sprintf("SELECT group_concat(concat(%s), ' ' ORDER BY %s) FROM t", strings.ReplaceAll(columns, ",", ", ',', "), columns)
	if err := d.db.QueryRowContext(d.Context(), query).Scan(&got); err != nil || got != want {
		d.Errorf("%s:\n got %s, %v\nwant %s", columns, got, err, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
}

func TestEachNullPatternFindsItsOwnRow(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE t (a int, b int, v text);
		INSERT INTO t VALUES (NULL, NULL, 'w'), (NULL, 1, 'x'), (1, NULL, 'y'), (1, 1, 'z'), (2, NULL, 'gone'), (NULL, 2, 'same')`)
	d.sync("a,b,v ,,W ,1,X 1,,Y 1,1,Z ,2,same", keyedBy("a", "b"))
	d.holds("a,b,v", ",,W ,1,X ,2,same 1,,Y 1,1,Z")
}

func TestRejectedRowIsNamedWhereverItIs(t *testing.T) {
	const stored = "1,1 2,1 3,1"
	d := newDatabase(t, "CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0)); INSERT INTO t VALUES (1, 1), (2, 1), (3, 1)")
	// The first three rows are updates, and the others inserts.
	const rows = 8
	for bad := 1; bad <= rows; bad++ {
		text := "id,n"
		for id := 1; id <= rows; id++ {
			text += fmt.Sprintf(" %d,2", id)
		}
		text = strings.Replace(text, fmt.Sprintf(" %d,2", bad), fmt.Sprintf(" %d,0", bad), 1)
		expectError(t, syncCSVText(t, text, d.path+"#t", keyedBy("id")), fmt.Sprintf("key id=%d: ", bad))
		d.holds("id,n", stored)
	}
}

func TestRowThatCollidesWithAnotherNewRowIsNamed(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE t (id int PRIMARY KEY, name text UNIQUE); INSERT INTO t VALUES (1, 'a')")
	expectError(t, syncCSVText(t, "id,name 1,a 2,b 3,c 4,d 5,b", d.path+"#t", keyedBy("id")), "key id=5: ")
	d.holds("id,name", "1,a")
}

func TestUniqueValuesRotateInPlace(t *testing.T) {
	for _, definition := range []string{"UNIQUE", "NOT NULL UNIQUE"} {
		d := newDatabase(t, "CREATE TABLE t (id int PRIMARY KEY, name text "+definition+`, note text);
			INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'y'), (3, 'c', 'z')`)
		d.sync("id,name 1,b 2,c 3,a", keyedBy("id"))
		d.holds("id,name,note", "1,b,x 2,c,y 3,a,z")
	}
}

func TestChainOfValuesMovesWhereNoTemporaryValueFits(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE t (id int PRIMARY KEY, seat int NOT NULL UNIQUE CHECK (seat < 7));
		INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5)`)
	d.sync("id,seat 1,2 2,3 3,4 4,5 5,6", keyedBy("id"))
	expectError(t, syncCSVText(t, "id,seat 1,3 2,2 3,4 4,5 5,6", d.path+"#t", keyedBy("id")), `swap the values of column "seat", allow NULL`)
	d.holds("id,seat", "1,2 2,3 3,4 4,5 5,6")
}

func TestReturningKeyContinuesItsVersions(t *testing.T) {
	d := newDatabase(t, "")
	options := keyedBy("id")
	options.Target = rowdrift.TargetOptions{SCD: 2, SurrogateKey: "sk"}
	for i, text := range []string{"id,v 1,a 2,a", "id,v 1,b 2,a", "id,v 2,a", "id,v 1,c 2,b 3,a"} {
		options.Target.AsOf = time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC)
		d.sync(text, options)
	}
	d.holds("id,row_version,v,unixepoch(valid_from)/86400-18261", "1,1,a,1 1,2,b,2 1,3,c,4 2,1,a,1 2,2,b,4 3,1,a,4")
	d.holds("sk", "1 2 3 4 5 6")
}

func TestColumnThatTheSourceLacksGetsItsDefaultOnlyInAFirstVersion(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE t (id int, v text, note text DEFAULT 'new', valid_from timestamp, valid_to timestamp, is_current boolean, row_version int);
		INSERT INTO t VALUES (1, 'a', NULL, '2020-01-01 00:00:00', NULL, 1, 1), (2, 'a', 'kept', '2020-01-01 00:00:00', NULL, 1, 1)`)
	options := keyedBy("id")
	options.Target.SCD = 2
	d.sync("id,v 1,b 2,b 3,b", options)
	d.holds("id,v,note", "1,a, 1,b, 2,a,kept 2,b,kept 3,b,new")
}

func TestTriggerMayChangeOnlyWhatIsNotSynced(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE t (id int PRIMARY KEY, name text, touched int);
		CREATE TRIGGER shout AFTER INSERT ON t BEGIN UPDATE t SET name = upper(name), touched = 1 WHERE id = new.id; END`)
	d.sync("id,name 1,ANN", keyedBy("id"))
	expectError(t, syncCSVText(t, "id,name 1,ANN 2,BOB 3,eve", d.path+"#t", keyedBy("id")), `key id=3: column "name" holds`)
	d.holds("id,name,touched", "1,ANN,1")
}
