//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestPrimaryKeyIsTheDefault(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		keyed := db.create(t, "a", "v int, id int not null, part varchar(5) not null, primary key (part, id)", "1, 1, 'x'", "2, 2, 'x'")
		loose := db.create(t, "b", "v int, id int, part varchar(5)", "1, 1, 'x'", "3, 2, 'x'")
		expect(t, waysTogether, keyed, loose, rowdrift.DiffOptions{}, "U2")
		expect(t, waysTogether, loose, keyed, rowdrift.DiffOptions{}, "U2")
		db.run(t, "CREATE VIEW seen AS SELECT * FROM a")
		expect(t, waysKeyless, db.url+"#seen", loose, rowdrift.DiffOptions{}, "D2 I2")
		expectError(t, waysTogether[4:], db.url+"#seen", loose, rowdrift.DiffOptions{}, "needs a key")
	})
}

func TestRepeatedKeysThatCancelOut(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		twice := db.create(t, "a", "id int, v int", "1, 1", "2, 2", "2, 2")
		expectError(t, waysTogether, twice, twice, byID, "key id=2 appears more than once")
		// A unique index proves nothing of NULL, nor of keys that only leniency makes equal.
		nulls := db.create(t, "b", "id int unique, v int", "NULL, 1", "NULL, 1")
		expectError(t, waysTogether, nulls, nulls, byID, "key id=NULL")
		spaced := db.create(t, "c", "id varchar(5) not null primary key, v int", "'a', 1", "' a', 1")
		expectError(t, waysTogether, spaced, spaced, with(func(o *rowdrift.DiffOptions) { o.Trim = true }), "key id=a")
	})
}

func TestWhereAndQueries(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		older := db.create(t, "a", "id int primary key, v int", "1, 1", "2, 2", "3, 3")
		newer := db.create(t, "b", "id int primary key, v int", "1, 9", "2, 9", "4, 4")
		expect(t, waysTogether, older, newer, with(func(o *rowdrift.DiffOptions) { o.Where = "id = 2 OR id = 3 -- not all" }), "U2 D3")
		expect(t, waysTogether, older, db.url+"#(select id, v + 0 as v from a where id <> 2 and '#@' <> '?';)", rowdrift.DiffOptions{}, "D2")
		expectError(t, onlyLocal, older, newer, with(func(o *rowdrift.DiffOptions) { o.Where = "nope > 1" }), "--where", "nope")
		expectError(t, onlyLocal, older, db.url+"#(select nope from a)", byID, "(new)", "nope")
	})
}

func TestAwkwardNames(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		columns := `id int primary key, "select" int, "Two Words" int, "a.b" int, "q""'` + "`" + `" int, "from_old" int, "c1" int`
		for _, name := range []string{`Order`, `my table`, `v1.2`, `it's "x"` + "`"} {
			quoted := `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
			db.create(t, quoted, columns, "1, 1, 1, 1, 1, 1, 1", "2, 2, 2, 2, 2, 2, 2")
			newer := db.create(t, "b", columns, "1, 1, 1, 1, 1, 1, 1", "2, 2, 2, 2, 3, 2, 2")
			schema := map[*testEngine]string{sqlite: "main", postgres: "public", mariaDB: db.dbName, mySQL: db.dbName}[db.testEngine]
			expect(t, waysTogether, db.url+"#"+name, newer, byID, "U2")
			for _, spelling := range []string{quoted, schema + "." + quoted, strings.ToUpper(name)} {
				expect(t, onlyLocal, db.url+"#"+spelling, newer, byID, "U2")
			}
		}
		expectError(t, onlyLocal, db.url+"#Ordre", db.url+"#b", byID, "no such table", `did you mean "Order"`)
		expectError(t, onlyLocal, db.url, db.url+"#b", byID, "names no table")
	})
}

func TestWideTables(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		const width = 200
		columns := "id int primary key"
		for i := range width {
			columns += fmt.Sprintf(", c%d smallint", i)
		}
		zeros := strings.Repeat(", 0", width-1)
		expect(t, waysTogether, db.create(t, "a", columns, "1"+zeros+", 0", "2"+zeros+", 0"), db.create(t, "b", columns, "1"+zeros+", 0", "2"+zeros+", 1"), byID, "U2")
	})
}

func TestEachSideIsOneSnapshot(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		for _, w := range waysTogether {
			older := db.create(t, "a", "id int primary key, v int", "1, 1")
			newer := db.create(t, "b", "id int primary key, v int", "1, 1")
			changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(older), rowdrift.Address(newer), rowdrift.DiffOptions{Strategy: w.strategy, Compare: w.compare})
			if err != nil {
				t.Fatal(err)
			}
			db.run(t, "UPDATE a SET v = 2", "INSERT INTO b VALUES (2, 2)")
			if stats, err := changes.Stats(); err != nil || !stats.Equal() {
				t.Errorf("%s: got %+v, %v", w, stats, err)
			}
			_ = changes.Close()
		}
	})
}

// fill makes a table of numbered rows, without sending them.
func (db *database) fill(t *testing.T, name, keyType, key string, thousands int) string {
	t.Helper()
	var numbers []string
	for i := range 1000 {
		numbers = append(numbers, fmt.Sprint(i))
	}
	db.create(t, "numbers", "n int", numbers...)
	address := db.create(t, name, "id "+keyType+" primary key, n int, v varchar(200)")
	db.run(t, fmt.Sprintf("INSERT INTO %s SELECT %s, n, '%s' FROM (SELECT x.n * 1000 + y.n AS n FROM numbers x, numbers y WHERE x.n < %d) counted",
		name, key, strings.Repeat("x", 200), thousands))
	if db.isMySQL() {
		name = "TABLE " + name
	}
	db.run(t, "ANALYZE "+name)
	return address
}

func TestChecksumMovesLittleUnlessMuchDiffers(t *testing.T) {
	const thousands, rowSize = 110, 210
	for keyType, key := range map[string]string{"bigint": "n * 251 - 5000", "varchar(20)": "CONCAT('k', n)"} {
		t.Run(keyType, func(t *testing.T) {
			db := postgres.newDatabase(t, "")
			older := db.fill(t, "a", keyType, key, thousands)
			onEach(t, servers, func(t *testing.T, db *database) {
				db.fill(t, "b", keyType, key, thousands)
				db.run(t, "UPDATE b SET v = 'changed' WHERE n < 20", "DELETE FROM b WHERE n % 10000 = 9999")
				proxy, err := db.server.Proxy()
				if err != nil {
					t.Fatal(err)
				}
				defer proxy.Close()
				newer := proxy.Server.URL(db.dbName) + "#b"
				_, stats, err := way{}.diff(older, newer, byID)
				if err != nil || stats.Strategy != "checksum" || stats.Updated != 20 || stats.Deleted != 11 || stats.Unchanged != thousands*1000-31 {
					t.Errorf("got %+v, %v", stats, err)
				}
				if moved := proxy.Bytes.Load(); moved > thousands*1000*rowSize/100 {
					t.Errorf("moved %d bytes", moved)
				}
				db.run(t, "UPDATE b SET v = 'changed' WHERE n % 10 = 0")
				if _, stats, err = (way{}).diff(older, newer, byID); err != nil || stats.Strategy != "local" || stats.Updated != thousands*100+18 {
					t.Errorf("got %+v, %v", stats, err)
				}
			})
		})
	}
}
