//go:build unix

package enginetest_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/enginetest"
)

func scriptOf(t *testing.T, older, newer string, options rowdrift.DiffOptions) (string, error) {
	t.Helper()
	changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(older), rowdrift.Address(newer), options)
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	var script bytes.Buffer
	err = changes.Write(&script, rowdrift.WriteOptions{Format: rowdrift.FormatSQL})
	return script.String(), err
}

// runScript writes the script that turns a table into another, and runs it through the engine's own client.
func (db *database) runScript(t *testing.T, older, newer string, options rowdrift.DiffOptions) {
	t.Helper()
	script, err := scriptOf(t, older, newer, options)
	if err != nil {
		t.Fatal(err)
	}
	if printed, err := db.throughClient(t, script); err != nil {
		t.Fatalf("%v: %.1000s\n%.3000s", err, printed, script)
	}
}

func (db *database) throughClient(t *testing.T, script string) (printed string, err error) {
	t.Helper()
	command := []string{"sqlite3", "-bail", "-batch", db.url}
	switch {
	case db.testEngine == postgres:
		command = []string{"psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", db.url}
	case db.isMySQL():
		command = []string{"mariadb", "--no-defaults", "-h", "127.0.0.1", "-P", strconv.Itoa(db.server.Port), "-u", db.server.User, db.dbName}
	}
	skipIfShort(t, command[0])
	program, err := exec.LookPath(command[0])
	if err != nil && !db.required() {
		t.Skip(command[0], "is", enginetest.ErrNotInstalled)
	}
	client := exec.CommandContext(t.Context(), program, command[1:]...)
	client.Stdin = strings.NewReader(script)
	output, err := client.CombinedOutput()
	return string(output), err
}

// scriptEqualsSync makes two tables alike, changes one by a script and the other by a sync, and compares them.
func (db *database) scriptEqualsSync(t *testing.T, from string, options rowdrift.DiffOptions, columns string, rows ...string) {
	t.Helper()
	scripted := db.create(t, "scripted", columns, rows...)
	synced := db.create(t, "synced", columns, rows...)
	db.run(t, "DROP TABLE IF EXISTS rowdrift_state")
	if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), synced, syncing{Diff: options, MaxDeletes: "100%"}); err != nil {
		t.Fatal(err)
	}
	db.runScript(t, scripted, from, options)
	db.holds(t, "SELECT * FROM scripted", db.rows(t, "SELECT * FROM synced"))
	expect(t, waysApart[1:2], scripted, synced, byID, "")
}

// typeTables has a column for each type. The old rows have each value, and the new ones the next.
func typeTables(cases []typeCase) (columns string, oldRows, newRows []string) {
	columns = "id integer PRIMARY KEY"
	most := 0
	for i, c := range cases {
		columns += fmt.Sprintf(", c%d %s", i, c.sqlType)
		most = max(most, len(c.values)/2+1)
	}
	row := func(id, turn int) string {
		cells := []string{strconv.Itoa(id)}
		for _, c := range cases {
			cell := "NULL"
			if place := 2 * (turn % (len(c.values)/2 + 1)); place < len(c.values) {
				cell = c.values[place]
			}
			cells = append(cells, cell)
		}
		return strings.Join(cells, ", ")
	}
	for turn := range most {
		oldRows = append(oldRows, row(turn, turn), row(100+turn, turn))
		newRows = append(newRows, row(turn, turn+1), row(200+turn, turn))
	}
	return columns, oldRows, newRows
}

func TestScriptEqualsSyncForEveryType(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.prepareTypes(t)
		columns, oldRows, newRows := typeTables(typeCases[db.testEngine])
		db.scriptEqualsSync(t, db.create(t, "a", columns, newRows...), rowdrift.DiffOptions{}, columns, oldRows...)
	})
}

// Without a key, a row is found by all its values. Each but the first differs from that one in a single column.
func TestScriptFindsRowsByEveryType(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.prepareTypes(t)
		cases := typeCases[db.testEngine]
		var columns, first []string
		for i, c := range cases {
			columns = append(columns, fmt.Sprintf("c%d %s", i, c.sqlType))
			first = append(first, c.values[0])
		}
		rows := []string{strings.Join(first, ", ")}
		for i, c := range cases {
			for place := 2; place <= len(c.values); place += 2 {
				cells := slices.Clone(first)
				cells[i] = append(slices.Clip(c.values), "NULL")[place]
				rows = append(rows, strings.Join(cells, ", "))
			}
		}
		older := db.create(t, "a", strings.Join(columns, ", "), rows...)
		newer := db.create(t, "b", strings.Join(columns, ", "), rows[0])
		db.runScript(t, older, newer, rowdrift.DiffOptions{})
		db.holds(t, "SELECT * FROM a", db.rows(t, "SELECT * FROM b"))
	})
}

func TestScriptEqualsSyncForEveryKindOfColumn(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		counters := map[*testEngine][]string{
			sqlite:   {"integer PRIMARY KEY AUTOINCREMENT"},
			postgres: {"serial PRIMARY KEY", "int GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY"},
			mySQL:    {"int AUTO_INCREMENT PRIMARY KEY"},
			mariaDB:  {"int AUTO_INCREMENT PRIMARY KEY"},
		}
		for _, counter := range counters[db.testEngine] {
			columns := "id " + counter + ", n int, twice int GENERATED ALWAYS AS (n * 2) STORED, own varchar(9) NOT NULL DEFAULT 'new'"
			db.scriptEqualsSync(t, fileOf(t, "in.csv", "id,n,twice", "0,1,99", "7,2,99"), byID, columns)
			db.runScript(t, db.url+"#scripted", fileOf(t, "in.csv", "id,n,twice", "0,1,99", "7,3,99"), byID)
			db.run(t, "INSERT INTO scripted (n) VALUES (4)")
			db.holds(t, "SELECT * FROM scripted", "0,1,2,new / 7,3,6,new / 8,4,8,new")
			if _, err := scriptOf(t, db.url+"#scripted", fileOf(t, "in.csv", "id,n", ",1"), byID); err == nil || !says(err, "is NULL") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestScriptUpdatesIdentitiesAndMovesSequences(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE SEQUENCE free")
	to := db.create(t, "t", `id int PRIMARY KEY, "it's\" int GENERATED ALWAYS AS IDENTITY, n int DEFAULT nextval('free')`, "1, DEFAULT, DEFAULT")
	db.runScript(t, to, fileOf(t, "in.csv", `id,it's\,n`, "1,5,9"), byID)
	db.run(t, "INSERT INTO t (id) VALUES (2)")
	db.holds(t, all, "1,5,9 / 2,6,10")
	db.holds(t, "SELECT identity_generation FROM information_schema.columns WHERE table_name = 't' AND is_identity = 'YES'", "ALWAYS")
}

func TestScriptEqualsSyncForMySQLsOwnColumns(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		const columns = "id int PRIMARY KEY, v int, u timestamp NULL ON UPDATE CURRENT_TIMESTAMP, e enum('0','a')"
		from := db.create(t, "a", columns, "1, 2, '2020-01-01', ''", "2, 2, NULL, '0'", "3, 3, NULL, ''")
		db.scriptEqualsSync(t, from, byID, columns, "1, 1, '2020-01-01', 'a'", "2, 1, NULL, 'a'")
		db.holds(t, "SELECT id, u, e + 0 FROM scripted", "1,d1,0 / 2,NULL,1 / 3,NULL,0")

		// The error value lets nothing else pass.
		narrow := db.create(t, "t", "id int PRIMARY KEY, e enum('a'), v varchar(9) CHARACTER SET latin1")
		script, err := scriptOf(t, narrow, db.url+"#(SELECT 1 AS id, '' AS e, '東' AS v)", byID)
		if printed, runErr := db.throughClient(t, script); err != nil || runErr == nil || !strings.Contains(printed, "changed a value") {
			t.Errorf("got %v, %v, %s", err, runErr, printed)
		}
		db.holds(t, all, "")
	})
}

func TestScriptEqualsSyncFromFiles(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		moment := map[bool]string{true: "datetime(3)", false: "timestamp(3)"}[db.isMySQL()]
		columns := "id int PRIMARY KEY, amount decimal(9,2), day date, at " + moment + ", code varchar(9), note varchar(9)"
		from := fileOf(t, "in.csv", "id;amount;day;at;code;note", "1;1.234,50;13/04/2026;2026-01-05 08:00:00.1239;007;new", "2; ;0000-00-00;;1,5;")
		options := with(func(o *rowdrift.DiffOptions) {
			o.Ignore = []string{"note"}
			o.TimePrecision = time.Millisecond
			o.ZeroDatesAreNull = true
			o.Trim = true
			o.Files.Delimiter = ";"
		})
		db.scriptEqualsSync(t, from, options, columns, "1, 1, NULL, NULL, '7', 'old'")

		script, err := scriptOf(t, db.create(t, "t", "id int PRIMARY KEY, v decimal(5,2)"), fileOf(t, "in.csv", "id,v", "1,0.12345678901234567891"), byID)
		if err == nil || script != "" || !says(err, `row id=1, column "v"`) {
			t.Errorf("a value that would be rounded: got %q, %v", script, err)
		}
	})
}

func TestScriptEqualsSyncForArrays(t *testing.T) {
	db := postgres.newDatabase(t, "")
	documents := db.create(t, "a", "id int PRIMARY KEY, v jsonb", `1, '["b c"]'`, "2, '[]'")
	db.scriptEqualsSync(t, documents, byID, "id int PRIMARY KEY, v text[]", "1, '{a}'")
	db.scriptEqualsSync(t, fileOf(t, "in.jsonl", `{"id":1,"v":["b c"]}`), byID, "id int PRIMARY KEY, v text[]", "1, '{a}'")
	db.scriptEqualsSync(t, db.create(t, "b", "id int PRIMARY KEY, v int[]", "1, '{1,2}'"), byID, "id int PRIMARY KEY, v jsonb", "1, '[]'")
	db.runScript(t, db.create(t, "t", "id int, v text[]", "1, '{a}'", "2, '{}'"), db.url+"#(SELECT * FROM a)", rowdrift.DiffOptions{})
	db.holds(t, all, `1,{"b c"} / 2,{}`)
}

func TestScriptKeepsToTheRowsThatWereCompared(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		older := db.create(t, "a", "id int, part int, v int", "1, 1, 1", "1, 2, 1", "2, 1, 1", "2, 2, 1")
		db.runScript(t, older, db.create(t, "b", "id int, part int, v int", "1, 1, 9"), with(func(o *rowdrift.DiffOptions) { o.Where = "part = 1" }))
		db.holds(t, "SELECT * FROM a", "1,1,9 / 1,2,1 / 2,2,1")

	})
}

func TestScriptRefusesATableWithColumnsThatOnlySyncFills(t *testing.T) {
	for _, target := range []rowdrift.TargetOptions{{SCD: 2}, {SCD: 3, Track: []string{"v"}}, {HashColumn: "h"}, {Deletes: rowdrift.DeletesFlag}} {
		db := sqlite.newDatabase(t, "")
		db.sync(t, "id,v / 1,a", syncing{Target: target}, "+1 ~0 -0")
		if _, err := scriptOf(t, db.url+"#t", fileOf(t, "in.csv", "id,v", "1,b"), byID); err == nil || !says(err, "use sync") {
			t.Errorf("%+v: got %v", target, err)
		}
	}
}

func TestScriptOverrulesAConflictClause(t *testing.T) {
	db := sqlite.newDatabase(t, "")
	script, err := scriptOf(t, db.create(t, "t", "id int, v int UNIQUE ON CONFLICT REPLACE", "1, 1"), fileOf(t, "in.csv", "id,v", "1,1", "2,1"), byID)
	if _, runErr := db.throughClient(t, script); err != nil || runErr == nil {
		t.Errorf("got %v and %v for %s", err, runErr, script)
	}
}

func TestPostgresTableWithALineEndInItsName(t *testing.T) {
	db := postgres.newDatabase(t, "")
	const columns = "id serial PRIMARY KEY, \"v\nw\" int"
	from := db.create(t, "\"a\nb\"", columns, "5, 1")
	to := db.create(t, "\"c\nd\"", columns)
	db.runScript(t, to, from, byID)
	db.run(t, "INSERT INTO \"c\nd\" DEFAULT VALUES")
	db.holds(t, "SELECT id FROM \"c\nd\"", "5 / 6")
	mirrors(t, to, from, "+1 ~0 -0")
	mirrors(t, to, db.url+"#\"e\nf\"", "+2 ~0 -0")
	mirror := postgres.newDatabase(t, "")
	for _, change := range []string{"SELECT 1", "DELETE FROM \"a\nb\" WHERE id = 5"} {
		db.run(t, change)
		if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), mirror.url+"#t", syncing{By: rowdrift.ByLog}); err != nil {
			t.Fatal(err)
		}
	}
	mirror.holds(t, all, "6,NULL")
}
