//go:build unix

package enginetest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// againstPostgres runs a test with each engine on the old side, and another PostgreSQL database on the new.
func againstPostgres(t *testing.T, some []*testEngine, test func(t *testing.T, db, pg *database)) {
	onEach(t, some, func(t *testing.T, db *database) { test(t, db, postgres.newDatabase(t, "")) })
}

func with(change func(*rowdrift.DiffOptions)) rowdrift.DiffOptions {
	options := byID
	change(&options)
	return options
}

var onlyLocal = waysApart[:2]

func TestNumbersAcrossEngines(t *testing.T) {
	againstPostgres(t, engines, func(t *testing.T, db, pg *database) {
		older := db.create(t, "a", "id int, v decimal(20,5)", "1, 0.25", "2, -0.5", "3, 40", "4, 0.25")
		expect(t, waysApart, older, pg.create(t, "b", "id numeric(5,1), v numeric(9,2)", "1, 0.25", "2, -0.5", "3, 40", "4, 0.26"), byID, "U4.0")
		expect(t, waysApart, older, pg.create(t, "b", "id bigint, v real", "1, 0.25", "2, -0.5", "3, 40", "4, 0.26"), byID, "U4")

		older = db.create(t, "a", "id int, v double precision", "1, 0.00390625", "2, 0.3")
		newer := pg.create(t, "b", "id int, v double precision", "1, 0.00390625", "2, 0.30000000000000004")
		expect(t, waysApart, older, newer, byID, "U2")
		expect(t, waysApart, older, newer, with(func(o *rowdrift.DiffOptions) { o.Tolerance = "1e-9" }), "")

		expect(t, waysApart, db.create(t, "a", "id int, v smallint", "1, 1", "2, 0", "3, 3"), pg.create(t, "b", "id int, v boolean", "1, true", "2, false", "3, true"), byID, "U3")
	})
}

func TestTimesAcrossEngines(t *testing.T) {
	againstPostgres(t, engines, func(t *testing.T, db, pg *database) {
		expect(t, waysApart, db.create(t, "a", "id int, v date", "1, '2031-05-06'", "2, '2031-05-06'"),
			pg.create(t, "b", "id int, v timestamp", "1, '2031-05-06'", "2, '2031-05-06 00:00:01'"), byID, "U2")

		older := db.create(t, "a", "id int, v "+map[bool]string{true: "datetime(3)", false: "timestamp(3)"}[db.isMySQL()], "1, '2031-05-06 08:00:00.120'")
		newer := pg.create(t, "b", "id int, v timestamp(6)", "1, '2031-05-06 08:00:00.120900'")
		expect(t, waysApart, older, newer, byID, "U1")
		expect(t, waysApart, older, newer, with(func(o *rowdrift.DiffOptions) { o.TimePrecision = time.Millisecond }), "")

		instants := pg.create(t, "b", "id int, v timestamptz", "1, '2031-05-06 05:00:00.120Z'")
		expectError(t, onlyLocal, older, instants, byID, "--timezone")
		expect(t, onlyLocal, older, instants, with(func(o *rowdrift.DiffOptions) { o.Timezone = time.FixedZone("", 3*3600) }), "")
	})
	t.Run("offset in SQLite", func(t *testing.T) {
		older := sqlite.newDatabase(t, "").create(t, "a", "id int, v text", "1, '2031-01-10 09:00:00+03:00'", "2, '2031-01-10 06:00:00+03:00'")
		newer := postgres.newDatabase(t, "").create(t, "b", "id int, v timestamptz", "1, '2031-01-10 06:00:00Z'", "2, '2031-01-10 06:00:00Z'")
		expect(t, waysApart, older, newer, byID, "U2")
	})
}

func TestZeroDates(t *testing.T) {
	againstPostgres(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db, pg *database) {
		older := db.create(t, "a", "id int primary key, v date not null", "1, '0000-00-00'", "2, '2031-00-09'")
		newer := pg.create(t, "b", "id int, v date", "1, NULL", "2, NULL")
		expect(t, waysApart, older, newer, byID, "U1 U2")
		expect(t, waysTogether, older, db.create(t, "b", "id int primary key, v date", "1, NULL", "2, NULL"), byID, "U1 U2")
		expect(t, waysApart, older, newer, with(func(o *rowdrift.DiffOptions) {
			o.ZeroDatesAreNull = true
			o.Where = "id = 1"
		}), "")
	})
}

func TestPaddingIsDroppedOnlyFromChar(t *testing.T) {
	againstPostgres(t, servers, func(t *testing.T, db, pg *database) {
		expect(t, waysApart, db.create(t, "a", "id char(5), v varchar(5)", "'K7', 'x '", "'K8', 'x'"),
			pg.create(t, "b", "id char(9), v varchar(5)", "'K7', 'x'", "'K8', 'x'"), byID, "UK7")
	})
}

func TestCharacterSets(t *testing.T) {
	const columns = "id varchar(9) primary key, v varchar(9)"
	rows := []string{"'é', 'crème'", "'z', '5€'"}
	western := postgres.newDatabase(t, "ENCODING 'WIN1252' TEMPLATE template0")
	older := western.create(t, "a", columns, rows...)
	expect(t, waysTogether, older, western.create(t, "b", columns, rows[0], "'z', '5£'"), byID, "Uz")
	onEach(t, engines, func(t *testing.T, db *database) {
		expect(t, waysApart, older, db.create(t, "a", columns, rows...), byID, "")
		expect(t, waysApart, older, db.create(t, "b", columns, rows[0], "'z', '5東'"), byID, "Uz")
		if db.isMySQL() {
			latin := db.create(t, "c", "id varchar(9) character set latin1 primary key, v varchar(9) character set ucs2", rows...)
			expect(t, waysApart, older, latin, byID, "")
			expect(t, waysTogether, latin, db.url+"#b", byID, "Uz")
		}
	})
}

func TestCellsCannotSlideOrHideBehindNull(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		const columns = "id int, a varchar(9), b varchar(9)"
		older := db.create(t, "a", columns, "1, NULL, 'a'", "2, NULL, 'c'", "3, NULL, 'd'", "4, 'x;', 'y'", "5, 'x', NULL", "6, '1:a', ''", "7, 'x,y', ''")
		newer := db.create(t, "b", columns, "1, NULL, 'b'", "2, '', 'c'", "3, 'NULL', 'd'", "4, 'x', ';y'", "5, NULL, 'x'", "6, '', '1:a'", "7, 'x', 'y,'")
		expect(t, waysTogether, older, newer, byID, "U1 U2 U3 U4 U5 U6 U7")
	})
}

func TestValuesLongerThanThePacketLimit(t *testing.T) {
	onEach(t, []*testEngine{mariaDB}, func(t *testing.T, db *database) {
		// Each row is over max_allowed_packet as a whole, and each cell is in hex.
		const columns, filler = "id int primary key, a longblob, b longblob", "REPEAT('m', 8400000)"
		older := db.create(t, "a", columns, "1, "+filler+", CONCAT("+filler+", 'A')")
		expect(t, waysTogether[2:], older, db.create(t, "b", columns, "1, "+filler+", CONCAT("+filler+", 'B')"), byID, "U1")
	})
}

func TestColumnsThatCanBeReadInTwoWays(t *testing.T) {
	againstPostgres(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db, pg *database) {
		older := db.create(t, "a", "id int, list json, bits bit(4), mask bit(4)", `1, '[1, "a"]', 5, 5`, `2, '["a", "b"]', 5, 5`)
		newer := pg.create(t, "b", "id int, list text[], bits bit(4), mask int", "1, '{1,a}', B'0101', 5", "2, '{a,b}', B'0101', 5")
		expect(t, waysApart, older, newer, byID, "U1")
	})
}

func TestServerTextNeedsAType(t *testing.T) {
	againstPostgres(t, servers, func(t *testing.T, db, pg *database) {
		older := db.create(t, "a", "id int, v varchar(9)", "1, '040'", "2, '7'")
		newer := pg.create(t, "b", "id int, v int", "1, 40", "2, 8")
		expectError(t, waysApart, older, newer, byID, `"v"`, "--type")
		expect(t, onlyLocal, older, newer, vAs(table.Decimal), "U2")
		expectError(t, waysApart[2:], older, newer, vAs(table.Decimal), "--strategy checksum cannot be used", `"v"`)
	})
}

func TestFileAgainstDatabase(t *testing.T) {
	file := filepath.Join(t.TempDir(), "t.csv")
	lines := []string{"ID,amount,day,note,ok", "1,40,2031-05-06,,yes", "2,0.5,2031-05-07,x,no", "3,1,2031-05-08,y,no"}
	if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	onEach(t, engines, func(t *testing.T, db *database) {
		newer := db.create(t, "b", "id integer primary key, amount decimal(9,2), day date, note varchar(9), ok "+map[bool]string{true: "bit(1)", false: "boolean"}[db.isMySQL()],
			"1, 40, '2031-05-06', NULL, true", "2, 0.5, '2031-05-07', 'X', false", "4, 1, '2031-05-08', '', false")
		expect(t, onlyLocal, file, newer, rowdrift.DiffOptions{}, "U2 D3 I4")
		expectError(t, onlyLocal, file, newer, rowdrift.DiffOptions{Where: "id > 1"}, "--where", "query")
		expectError(t, waysApart[2:], file, newer, rowdrift.DiffOptions{}, "is not in a database")
	})
}
