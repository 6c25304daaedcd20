//go:build unix

package enginetest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// These are inputs on which an engine's own idea of equal is not that of the rules.

func vAs(kind table.Kind) rowdrift.DiffOptions {
	return with(func(o *rowdrift.DiffOptions) { o.Types = map[string]table.Kind{"v": kind} })
}

func TestLargeFloatsAreTheirShortestSpelling(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		older := db.create(t, "a", "id int, v double precision", "1, 1152921504606846976", "2, 4")
		expect(t, waysTogether, older, db.create(t, "b", "id int, v bigint", "1, 1152921504606846976", "2, 4"), byID, "U1")
	})
	t.Run("spelled another way by PostgreSQL", func(t *testing.T) {
		db := postgres.newDatabase(t, "")
		older := db.create(t, "a", "id int, v real, w double precision", "1, 33554448, 0", "2, 0, 1e23", "3, 33554448, 1e23")
		newer := db.create(t, "b", "id int, v int, w numeric", "1, 33554448, 0", "2, 0, 9.999999999999999e22", "3, 33554450, 1e23")
		expect(t, waysTogether, older, newer, byID, "U1 U2")
	})
}

func TestFloatsThatDeclareAScale(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		db.create(t, "a", "id int primary key, v double(10,2)", "1, 1", "2, 3")
		newer := db.create(t, "b", "id int primary key, v double(10,6)", "1, 0.333333", "2, 1")
		expect(t, waysTogether[1:5:5], db.url+"#(select id, v / 3 as v from a)", newer, byID, "U1")
	})
}

func TestSQLiteCellsThatTheRulesConvert(t *testing.T) {
	db := sqlite.newDatabase(t, "")
	flags := db.create(t, "a", "id int, v boolean", "1, 1")
	numbers := db.create(t, "b", "id int, v integer", "1, 1")
	expect(t, waysTogether, flags, numbers, byID, "")
	expect(t, onlyLocal, flags, numbers, vAs(table.Text), "U1")
	expectError(t, waysTogether[2:], flags, numbers, vAs(table.Text), "cannot be used")
	expectError(t, waysTogether[2:], flags, numbers, rowdrift.DiffOptions{Key: []string{"v"}}, "cannot be used")

	words := db.create(t, "c", "id integer primary key, v text", "1, 'n/a'")
	expectError(t, onlyLocal, words, words, vAs(table.Decimal), `cannot read "n/a"`)

	// The unchanged row says that the comma is a decimal mark.
	older := db.create(t, "d", "id integer primary key, v text", "1, '2,5'", "2, '1,234'")
	expect(t, waysTogether, older, db.create(t, "e", "id integer primary key, v real", "1, '2,5'", "2, 1.234"), byID, "")
}

func TestKeylessRowLongerThanThePacketLimit(t *testing.T) {
	db := mariaDB.newDatabase(t, "")
	older := db.create(t, "a", "id int, v longblob", "1, REPEAT('m', 8400000)", "2, 'x'")
	expect(t, waysApart, older, db.create(t, "b", "id int, v longblob", "2, 'x'"), rowdrift.DiffOptions{}, "D1")
}

func TestWhereMeansWhatEachDatabaseSays(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		other := db.newDatabase(t, "")
		db.run(t, "CREATE FUNCTION last_id() RETURNS int DETERMINISTIC RETURN 1")
		other.run(t, "CREATE FUNCTION last_id() RETURNS int DETERMINISTIC RETURN 2")
		const columns = "id int primary key, selected int"
		older := db.create(t, "a", columns, "1, 1", "2, 1")
		newer := other.create(t, "a", columns, "1, 1", "2, 1", "3, 1")
		where := func(condition string) rowdrift.DiffOptions { return rowdrift.DiffOptions{Where: condition} }
		expect(t, waysApart, older, newer, where("id <= last_id ()"), "I2")
		expectError(t, waysTogether[3:], older, newer, where("id <= last_id()"), "two databases")
		expect(t, waysTogether, older, newer, where("((selected = 1) AND id IN (1, 3))"), "I3")
	})
}

func TestInstantsAgainstTimestampsInUTC(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		instant := "timestamptz"
		zoneless := "timestamp"
		if db.isMySQL() {
			instant = "timestamp(6) NULL"
			zoneless = "datetime(6)"
		}
		older := db.create(t, "a", "id int, v "+instant, "1, '2031-05-06 08:00:00.5'", "2, '2031-05-06 08:00:00'", "3, '2031-05-07'")
		newer := db.create(t, "b", "id int, v "+zoneless, "1, '2031-05-06 08:00:00.5'", "2, '2031-05-06 09:00:00'", "3, '2031-05-07'")
		in := func(zone *time.Location, key string) rowdrift.DiffOptions {
			return rowdrift.DiffOptions{Key: []string{key}, Timezone: zone}
		}
		expect(t, waysTogether, older, newer, in(time.UTC, "id"), "U2")
		expect(t, waysTogether, newer, older, in(time.UTC, "v"), "I2 D2")
		expect(t, onlyLocal, older, newer, in(time.FixedZone("UTC", 3600), "id"), "U1 U3")
		expectError(t, waysTogether[2:], older, newer, in(time.FixedZone("UTC", 3600), "id"), "cannot be used")
	})
}

func TestServerTextAsIntegerOrUUID(t *testing.T) {
	const uuid = "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"
	againstPostgres(t, servers, func(t *testing.T, db, pg *database) {
		older := db.create(t, "a", "id int, v varchar(36)", "1, "+uuid, "2, "+strings.ToUpper(uuid), "3, NULL")
		expect(t, waysApart, older, pg.create(t, "b", "id int, v uuid", "1, "+uuid, "2, "+uuid, "3, "+uuid), vAs(table.UUID), "U3")

		numbers := db.create(t, "c", "id int primary key, v int", "7, 7", "8, 8", "9, 9")
		texts := db.create(t, "d", "id varchar(9) primary key, v varchar(9)", "'7', '7'", "'08', '08'", "'9', '10'")
		both := with(func(o *rowdrift.DiffOptions) {
			o.Types = map[string]table.Kind{"id": table.Integer, "v": table.Integer}
		})
		expect(t, waysTogether, texts, numbers, both, "U9")
		db.run(t, "INSERT INTO d VALUES ('07', '7')")
		expectError(t, waysTogether, texts, numbers, both, "key id=7 appears more than once")
		db.run(t, "UPDATE d SET id = '6', v = 'n/a' WHERE id = '07'")
		expectError(t, waysTogether, texts, numbers, both, `cannot read "n/a"`)
	})
}

func TestJoinUsesAnIndexAcrossCharacterSets(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		explain := func(older, newer string, strategy rowdrift.Strategy) rowdrift.Explanation {
			changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(older), rowdrift.Address(newer), rowdrift.DiffOptions{Strategy: strategy})
			if err != nil {
				t.Fatal(err)
			}
			defer changes.Close()
			return changes.Explain()
		}
		older := db.create(t, "a", "id char(9) character set latin1 primary key, v int", "'é', 1", "'?', 2", "'k', 3")
		newer := db.create(t, "b", "id varchar(9) collate utf8mb4_bin primary key, v int", "'é', 1", "'東', 2", "'K', 3")
		expect(t, waysTogether, older, newer, byID, "D? IK Dk I東")
		for _, join := range explain(older, newer, rowdrift.StrategyJoin).SQL[1:] {
			var plan string
			if err := db.QueryRowContext(t.Context(), "EXPLAIN FORMAT=JSON "+join).Scan(&plan); err != nil || !slices.ContainsFunc(
				[]string{`"eq_ref"`, `"index_lookup"`}, func(lookup string) bool { return strings.Contains(plan, lookup) }) {
				t.Errorf("no index serves %s: %s, %v", join, plan, err)
			}
		}
		if got := explain(older, newer, rowdrift.StrategyAuto); got.Strategy != rowdrift.StrategyLocal {
			t.Errorf("got %+v", got)
		}
	})
}
