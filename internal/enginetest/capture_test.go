//go:build unix

package enginetest_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

// following is a sync from a source's table s into a target's table t.
type following struct {
	from, to *database
	source   string
	// lake, if set, is the address of a Delta table that stands in for to.
	lake    string
	options syncing
	notes   []string
}

func follows(from, to *database, options syncing) *following {
	return &following{from: from, to: to, source: from.url + "#s", options: keyed(options)}
}

func (f *following) target() string {
	if f.lake != "" {
		return f.lake
	}
	return f.to.url + "#t"
}

func (f *following) sync(t *testing.T) (rowdrift.Result, error) {
	options := f.options
	f.notes = nil
	options.Diff.Notify = func(note string) { f.notes = append(f.notes, note) }
	return rowdrift.Sync(t.Context(), rowdrift.Address(f.source), f.target(), options)
}

// after runs statements on the source and then a pass, whose outcome is given as in "+1 ~0 -2 rowversion".
func (f *following) after(t *testing.T, want string, statements ...string) rowdrift.Result {
	t.Helper()
	f.from.run(t, statements...)
	result, err := f.sync(t)
	if got := counts(result.Stats) + " " + result.Stats.Strategy; err != nil || got != want {
		t.Fatalf("after %.200q: got %s, %v, %q; want %s", statements, got, err, f.notes, want)
	}
	return result
}

func (f *following) refused(t *testing.T, want string) {
	t.Helper()
	if _, err := f.sync(t); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
}

func (f *following) agrees(t *testing.T) {
	t.Helper()
	expect(t, waysApart[1:2], f.source, f.target(), f.options.Diff, "")
}

// begin leaves a transaction open after some statements.
func (db *database) begin(t *testing.T, statements ...string) *sql.Tx {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), nil)
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = tx.ExecContext(t.Context(), statements[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	return tx
}

func commit(t *testing.T, tx *sql.Tx) {
	t.Helper()
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
}

func numbered(rows int, format string) (values []string) {
	for id := 1; id <= rows; id++ {
		values = append(values, fmt.Sprintf(format, id))
	}
	return values
}

var (
	byVersion = syncing{By: rowdrift.ByRowVersion}
	byCounter = syncing{By: rowdrift.ByColumn("n")}
)

var kindsOfTarget = []rowdrift.TargetOptions{
	{}, {SCD: 2, HashColumn: "h"}, {SCD: 3, Track: []string{"v"}},
	{Deletes: rowdrift.DeletesFlag}, {SCD: 2, Deletes: rowdrift.DeletesFlag}, {Deletes: rowdrift.DeletesIgnore},
}

func TestWatermarksIntoEveryKindOfTarget(t *testing.T) {
	onEach(t, engines, func(t *testing.T, to *database) {
		from := postgres.newDatabase(t, "")
		for i, target := range kindsOfTarget {
			for j, options := range []syncing{byVersion, byCounter} {
				options.Target = target
				t.Run(fmt.Sprint(i, " ", options.By), func(t *testing.T) {
					to.run(t, "DROP TABLE IF EXISTS t")
					from.create(t, "s", "id "+[]string{"int", "varchar(9)"}[(i+j)%2]+" PRIMARY KEY, v varchar(9), n int", numbered(300, "'%d', 'a', %[1]d")...)
					follows(from, to, options).takesEachKindOfChange(t)
				})
			}
		}
	})
}

func (f *following) takesEachKindOfChange(t *testing.T) {
	by, _, _ := strings.Cut(" "+string(f.options.By), ":")
	target := &f.options.Target
	f.after(t, "+300 ~0 -0 local")
	if result := f.after(t, "+0 ~0 -0"+by, "UPDATE s SET v = v"); result.Stats.Unchanged != 300 {
		t.Errorf("got %+v", result.Stats)
	}
	want := "+1 ~1 -2"
	back := "+1 ~0 -0"
	if target.Deletes == rowdrift.DeletesIgnore {
		want = "+1 ~1 -0"
		back = "+0 ~1 -0"
	}
	target.DryRun = true
	f.after(t, want+by, "UPDATE s SET v = 'b', n = 301 WHERE id = '1'", "DELETE FROM s WHERE id = '2'", "UPDATE s SET id = '-3', n = 302 WHERE id = '3'")
	target.DryRun = false
	f.after(t, want+by)
	f.after(t, back+by, "INSERT INTO s VALUES ('2', 'a', 303)")
	f.after(t, "+0 ~0 -0"+by)
	f.options.Reconcile = true
	f.after(t, "+0 ~0 -0 local")
	if target.SCD == 2 {
		if versions := rowsOf(t, f.target(), "id"); len(versions) != 303 {
			t.Errorf("it has %d versions", len(versions))
		}
	}
}

func TestRowVersionWaitsForOpenTransactions(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), sqlite.newDatabase(t, ""), byVersion)
	f.from.create(t, "s", "id int PRIMARY KEY, v text", "1, 'a'", "2, 'a'", "3, 'a'")
	f.after(t, "+3 ~0 -0 local")
	late := f.from.begin(t, "UPDATE s SET v = 'late' WHERE id = 1", "SAVEPOINT p", "UPDATE s SET v = 'saved' WHERE id = 2", "RELEASE p")
	f.after(t, "+0 ~1 -0 rowversion", "UPDATE s SET v = 'b' WHERE id = 3")
	f.after(t, "+0 ~0 -0 rowversion")
	commit(t, late)
	f.after(t, "+0 ~2 -0 rowversion", "VACUUM (FULL, FREEZE) s")
	f.agrees(t)
}

func TestColumnOverlapCoversALateCommit(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := follows(db, sqlite.newDatabase(t, ""), syncing{By: rowdrift.ByColumn("AT"), Overlap: "2m"})
		at := func(minute int) string { return fmt.Sprintf("'2020-01-01 10:%02d:00'", minute) }
		set := func(id, minute int) string { return fmt.Sprintf("UPDATE s SET at = %s WHERE id = %d", at(minute), id) }
		db.create(t, "s", "id INTEGER PRIMARY KEY, at TIMESTAMP NULL", "1, "+at(0), "2, "+at(0), "3, "+at(0))
		f.after(t, "+3 ~0 -0 local")
		late := db.begin(t, set(1, 9))
		f.after(t, "+0 ~1 -0 column", set(2, 10))
		commit(t, late)
		f.after(t, "+0 ~1 -0 column")
		// Beyond the overlap the sums find an insert, and an update.
		f.after(t, "+1 ~0 -1 column", "INSERT INTO s VALUES (4, "+at(1)+")", "DELETE FROM s WHERE id = 1")
		f.after(t, "+0 ~1 -0 column", set(3, 2))
		f.options.Overlap = "0"
		f.after(t, "+0 ~1 -0 column", set(3, 10))
		f.after(t, "+0 ~1 -0 column", "UPDATE s SET at = NULL WHERE id = 4")
		f.after(t, "+0 ~1 -0 column", "UPDATE s SET at = '2037-12-31' WHERE id = 4")
		f.after(t, "+0 ~1 -0 column", set(3, 11))
		f.after(t, "+0 ~3 -0 local", "UPDATE s SET at = "+at(0))
	})
}

func TestColumnKeepsEveryDigit(t *testing.T) {
	for _, c := range []struct {
		engine                *testEngine
		declared, first, then string
	}{
		{postgres, "timestamptz", "2021-02-03 04:05:06.000007", "2021-02-03 04:05:06.000008"},
		{postgres, "date", "2021-02-03", "2021-02-04"},
		{postgres, "numeric", "123456789012345678901234567890.25", "123456789012345678901234567890.26"},
		{mariaDB, "DATETIME(6)", "2021-02-03 04:05:06.000007", "2021-02-03 04:05:06.000008"},
		{mySQL, "BIGINT UNSIGNED", "18446744073709551614", "18446744073709551615"},
		{sqlite, "TEXT", "9", "10"},
		{sqlite, "TEXT", "2021-02-03 04:05:06", "2021-02-03T03:05:07.0000007-01:00"},
	} {
		t.Run(c.engine.name+" "+c.declared, func(t *testing.T) {
			f := follows(c.engine.newDatabase(t, ""), postgres.newDatabase(t, ""), syncing{By: byCounter.By, Overlap: "0"})
			f.from.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER, n "+c.declared, "1, 0, '"+c.first+"'", "2, 0, '"+c.first+"'")
			f.after(t, "+2 ~0 -0 local")
			f.after(t, "+0 ~1 -0 column", "UPDATE s SET n = '"+c.then+"' WHERE id = 2")
			// The first row is behind the position now, so it is not read.
			f.after(t, "+0 ~1 -0 column", "UPDATE s SET v = 1")
			f.after(t, "+0 ~0 -0 column")
		})
	}
}

func TestRowVersionComparesAllWhenInDoubt(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), sqlite.newDatabase(t, ""), byVersion)
	f.options.Target.AddColumns = true
	f.from.run(t, "CREATE TYPE mood AS ENUM ('sad')", "CREATE TABLE s (id int PRIMARY KEY, m mood) PARTITION BY RANGE (id)",
		"CREATE TABLE low PARTITION OF s FOR VALUES FROM (0) TO (10)", "INSERT INTO s VALUES (1, 'sad')")
	f.from.create(t, "twin", "id int PRIMARY KEY, m mood", "1, NULL")
	f.from.create(t, "other", "id int PRIMARY KEY, m mood, c int", "1, NULL, 9")
	f.after(t, "+1 ~0 -0 local")
	for _, statement := range []string{
		"ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'",
		"ALTER TABLE s DETACH PARTITION low; ALTER TABLE s ATTACH PARTITION twin FOR VALUES FROM (0) TO (10)",
		"ALTER TABLE s ADD COLUMN c int DEFAULT 7",
		"ALTER TABLE s DROP COLUMN c, ADD COLUMN c int DEFAULT 8",
		"DROP TABLE s; ALTER TABLE other RENAME TO s",
	} {
		f.after(t, "+0 ~1 -0 local", statement)
		if !strings.Contains(fmt.Sprint(f.notes), "so the whole table is compared") {
			t.Errorf("%s: got the notes %q", statement, f.notes)
		}
		f.after(t, "+0 ~0 -0 rowversion")
	}
	f.options.Diff.Ignore = []string{"c"}
	f.after(t, "+0 ~0 -0 local", "UPDATE s SET c = 10")
	f.options.Diff.Ignore = nil
	f.after(t, "+0 ~1 -0 local")
	for _, position := range []string{"99999999999", "-3000000000"} {
		f.to.run(t, "UPDATE rowdrift_state SET settings = json_set(settings, '$.capture.position', '"+position+"')", "UPDATE t SET c = 0")
		f.after(t, "+0 ~1 -0 local")
	}
	f.to.run(t, "DELETE FROM t")
	f.after(t, "+1 ~0 -0 rowversion")
	f.options.Target.Reset = true
	f.after(t, "+0 ~0 -0 local")
}

func TestWatermarksKeepToWhereAndTheGuard(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), mariaDB.newDatabase(t, ""), byVersion)
	f.options.Diff.Where = "v > 0"
	f.from.create(t, "s", "id int PRIMARY KEY, v int", numbered(300, "%d, 1")...)
	f.after(t, "+300 ~0 -0 local")
	f.to.run(t, "INSERT INTO t VALUES (999, 0)")
	f.after(t, "+1 ~0 -1 rowversion", "UPDATE s SET v = 0 WHERE id = 1", "INSERT INTO s VALUES (301, 1), (302, 0)")
	f.from.run(t, "DELETE FROM s WHERE id > 100")
	f.refused(t, "delete 201 of its 300 rows")
	f.options.MaxDeletes = "70%"
	f.after(t, "+0 ~0 -201 rowversion")
	f.options.MaxDeletes = ""
	f.from.run(t, "TRUNCATE s")
	f.refused(t, "is empty")
	f.to.holds(t, "SELECT COUNT(*) FROM t", "100")
}

func TestWatermarksGoByTheRulesOfKeys(t *testing.T) {
	f := follows(postgres.newDatabase(t, ""), postgres.newDatabase(t, ""), byVersion)
	f.options.Diff = rowdrift.DiffOptions{Key: []string{"id", "part"}, Rename: map[string]string{"v": "w"}}
	f.from.create(t, "s", "id text, part date, v int", "'a', NULL, 1", "'b', '2020-01-01', 1", "NULL, NULL, 1", "'d', NULL, 1")
	f.after(t, "+4 ~0 -0 local")
	f.after(t, "+0 ~1 -1 rowversion", "UPDATE s SET v = 2 WHERE id = 'a'", "DELETE FROM s WHERE id IS NULL")
	f.from.run(t, "INSERT INTO s VALUES ('a', NULL, 3)", "DELETE FROM s WHERE id = 'd'")
	f.refused(t, "id=a")
	f.options.Diff.IgnoreCase = true
	f.after(t, "+0 ~0 -1 local", "DELETE FROM s WHERE v = 3")
	f.after(t, "+1 ~1 -1 rowversion", "UPDATE s SET id = 'A', v = 5 WHERE id = 'a'", "UPDATE s SET id = 'c' WHERE id = 'b'")
	f.agrees(t)
}

func TestWatermarksMoveLittle(t *testing.T) {
	const rows, width = 40_000, 200
	for _, key := range []string{"g", "md5(g::text)::uuid"} {
		f := follows(postgres.newDatabase(t, ""), postgres.newDatabase(t, ""), byVersion)
		f.from.run(t, fmt.Sprintf("CREATE TABLE s AS SELECT %s AS id, g, repeat('x', %d) AS v FROM generate_series(1, %d) g", key, width, rows), "ANALYZE s")
		f.after(t, "+40000 ~0 -0 local")
		proxy, err := postgres.server.Proxy()
		if err != nil {
			t.Fatal(err)
		}
		defer proxy.Close()
		f.source = proxy.Server.URL(f.from.dbName) + "#s"
		f.to.url = proxy.Server.URL(f.to.dbName)
		f.after(t, "+200 ~0 -1 rowversion", "DELETE FROM s WHERE g = 7", "INSERT INTO s SELECT "+key+" FROM generate_series(50001, 50200) g")
		if moved := proxy.Bytes.Load(); moved > rows*width/50 {
			t.Errorf("with the key %s, %d bytes were moved", key, moved)
		}
	}
}

func TestWatermarksSayWhatTheyNeed(t *testing.T) {
	db := postgres.newDatabase(t, "")
	file := sqlite.newDatabase(t, "")
	table := db.create(t, "s", "id int PRIMARY KEY, v text, at date", "1, 'a', NULL")
	view := db.url + "#w"
	user := db.dbName + "_only_selects"
	db.run(t, "CREATE VIEW w AS SELECT * FROM s", "CREATE ROLE "+user+" LOGIN PASSWORD 'secret'", "GRANT SELECT ON s TO "+user)
	for _, c := range []struct{ source, by, overlap, want string }{
		{view, "rowversion", "", "a view has no row versions; use --by column:NAME"},
		{db.url + "#(select * from s)", "rowversion", "", "a query has no row versions"},
		{file.create(t, "s", "id, v", "1, 'a'"), "rowversion", "", "SQLite has no row versions"},
		{file.url + "#s", "column:v", "", "times or numbers"},
		{"../../examples/customers_old.csv", "column:id", "", "needs a source in a database"},
		{table, "rowversoin", "", `"rowversion"`},
		{table, "column", "", "needs a name"},
		{table, "column:idd", "", `"id"`},
		{table, "column:v", "", "times or numbers"},
		{table, "column:id", "5m", "give --overlap a number"},
		{table, "column:at", "5", "give --overlap a unit"},
		{table, "column:id", "-1", "is not a span"},
		{table, "rowversion", "5m", "is for --by column"},
	} {
		(&following{to: file, source: c.source, options: keyed(syncing{By: rowdrift.By(c.by), Overlap: c.overlap})}).refused(t, c.want)
	}
	f := follows(db, file, byVersion)
	f.source = strings.Replace(table, "postgres@", user+":secret@", 1)
	f.after(t, "+1 ~0 -0 local")
	f.after(t, "+0 ~1 -0 rowversion", "UPDATE s SET v = 'b'")
	file.holds(t, "SELECT COUNT(*) FROM rowdrift_state WHERE settings LIKE '%secret%'", "0")
	f.source = view
	f.options.By = rowdrift.ByColumn("id")
	f.after(t, "+0 ~0 -0 local")
	f.after(t, "+1 ~0 -0 column", "INSERT INTO s VALUES (2)")
}

func TestColumnNoticesAnotherTableUnderTheName(t *testing.T) {
	onEach(t, []*testEngine{sqlite, postgres, mariaDB, mySQL}, func(t *testing.T, db *database) {
		const columns = "id INTEGER PRIMARY KEY, v INTEGER, n INTEGER"
		f := follows(db, sqlite.newDatabase(t, ""), byCounter)
		db.create(t, "s", columns, "1, 0, 1", "2, 0, 2")
		f.after(t, "+2 ~0 -0 local")
		f.after(t, "+0 ~0 -0 column")
		if db.isMySQL() {
			// It keeps the time of creation in seconds.
			time.Sleep(1100 * time.Millisecond)
		}
		db.create(t, "s", columns, "1, 5, 1", "2, 0, 2")
		f.after(t, "+0 ~1 -0 local")
	})
}
