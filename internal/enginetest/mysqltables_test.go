//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// setGlobal changes a setting for the sessions that start before the test ends.
func (db *database) setGlobal(t *testing.T, name, setting string) {
	t.Helper()
	before := db.rows(t, "SELECT @@global."+name)
	db.run(t, "SET GLOBAL "+name+" = "+setting)
	t.Cleanup(func() { db.run(t, "SET GLOBAL "+name+" = "+before) })
}

// copies checks the counts of a sync, and that it leaves the tables equal.
func copies(t *testing.T, from, to, want string) {
	t.Helper()
	mustCopy(t, from, to, keyed(syncing{}), want)
	expect(t, onlyLocal, from, to, byID, "")
}

func TestServerThatWantsPrimaryKeys(t *testing.T) {
	for setting, e := range map[string]*testEngine{"innodb_force_primary_key": mariaDB, "sql_require_primary_key": mySQL, "sql_generate_invisible_primary_key": mySQL} {
		t.Run(setting, func(t *testing.T) {
			db := e.newDatabase(t, "")
			db.setGlobal(t, setting, "1")
			db.sync(t, "id,v / 1,a / 2,b / ,c", syncing{}, "+3 ~0 -0")
			db.sync(t, "id,v / 1,z / 3,b / ,y", syncing{}, "+1 ~2 -1")
			db.holds(t, all, "1,z / 3,b / NULL,y")

			next := follows(db, sqlite.newDatabase(t, ""), byLog)
			next.source = db.url + "#t"
			next.after(t, "+3 ~0 -0 local")
			next.after(t, "+0 ~1 -0 log", "UPDATE t SET v = 'x' WHERE id = '1'")
			next.to.holds(t, "SELECT id, v FROM t", "1,x / 3,b / NULL,y")
			db.sync(t, "id,v,w / 1,x,new / 3,b, / ,y,", into(rowdrift.TargetOptions{AddColumns: true}), "+0 ~1 -0")
			next.options.Target.AddColumns = true
			next.refused(t, "AFTER `w`")
			next.after(t, "+0 ~1 -0 local", "ALTER TABLE t MODIFY rowdrift_row BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE AFTER w")

			db.run(t, "DROP TABLE t")
			db.sync(t, "id,v / 1,a / 2,b", history(1), "+2 ~0 -0")
			db.sync(t, "id,v / 1,z", history(2), "+0 ~1 -1")
			db.sync(t, "id,v / 1,z / 2,b", history(3), "+1 ~0 -0")
			db.holds(t, "SELECT id, row_version FROM t", "1,1 / 1,2 / 2,1 / 2,2")
		})
	}
}

func TestWideRowsFitInnoDB(t *testing.T) {
	from := postgres.newDatabase(t, "")
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		for _, shape := range []struct{ columns, size, length int }{{41, 50, 50}, {150, 63, 63}, {40, 700, 700}, {450, 1000, 2}} {
			table := func(character string) string {
				columns := "id INTEGER PRIMARY KEY"
				row := "1"
				for i := range shape.columns {
					columns += fmt.Sprintf(", c%d VARCHAR(%d)", i, shape.size)
					row += fmt.Sprintf(", REPEAT('%s', %d)", character, shape.length)
				}
				return from.create(t, "s", columns, row)
			}
			target := fmt.Sprint(db.url, "#t", shape.columns)
			copies(t, table("😀"), target, "+1 ~0 -0")
			copies(t, table("😎"), target, "+0 ~1 -0")
		}
		// This target has no room for the columns that a stage adds.
		db.create(t, "t", "id INTEGER PRIMARY KEY, v VARCHAR(16382) NOT NULL", "1, 'a'")
		db.sync(t, "id,v / 1,b", syncing{}, "+0 ~1 -0")
	})
}

func TestWideTableNamesTheRightThatItNeeds(t *testing.T) {
	db := mySQL.newDatabase(t, "")
	user := "wide_" + db.dbName
	db.run(t, "CREATE USER "+user+"@'127.0.0.1'", "GRANT ALL ON "+db.dbName+".* TO "+user+"@'127.0.0.1'")
	source := sqlite.newDatabase(t, "").create(t, "s", "id INTEGER PRIMARY KEY, "+strings.Join(numbered(300, "c%d TEXT"), ", "), "1"+strings.Repeat(", 'a'", 300))
	target := strings.Replace(db.url, "root@", user+"@", 1) + "#t"
	syncFails(t, source, target, syncing{}, "SESSION_VARIABLES_ADMIN")
	db.run(t, "GRANT SESSION_VARIABLES_ADMIN ON *.* TO "+user+"@'127.0.0.1'")
	copies(t, source, target, "+1 ~0 -0")
}

func TestValuesUpToThePacketLimit(t *testing.T) {
	from := postgres.newDatabase(t, "")
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		db.setGlobal(t, "max_allowed_packet", "1048576")
		const columns = "id INTEGER PRIMARY KEY, raw BYTEA, words TEXT, doc JSONB"
		row := func(id int, letter string) string {
			return fmt.Sprintf(`%d, REPEAT('%s', 1048576)::bytea, REPEAT('é''%[2]s', 250000), TO_JSONB(REPEAT('%[2]s', 900000))`, id, letter)
		}
		quotes := numbered(20, "%d + 10, NULL, REPEAT('''', 100000), NULL")
		target := db.url + "#t"
		copies(t, from.create(t, "s", columns, append(quotes, row(1, "a"), row(2, "b"))...), target, "+22 ~0 -0")
		copies(t, from.create(t, "s", columns, row(1, "c")), target, "+0 ~1 -21")
		tooLong := from.create(t, "s", columns, "1, REPEAT('a', 1048577)::bytea, NULL, NULL")
		syncFails(t, tooLong, target, syncing{}, "id=1", `"raw"`, "max_allowed_packet")
	})
}

func TestErrorValueOfAnEnum(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		const columns = "id INTEGER PRIMARY KEY, e ENUM('a', 'it''s'), blank ENUM('a', ''), v TEXT"
		source := db.create(t, "s", columns, "1, 'wrong', '', 'x'", "2, 'a', 'a', 'x'", "3, 'wrong', 'a', 'x'")
		copies(t, source, db.url+"#t", "+3 ~0 -0")
		db.run(t, "UPDATE s SET e = IF(id = 2, 'wrong', 'a')")
		copies(t, source, db.url+"#t", "+0 ~3 -0")
		db.holds(t, "SELECT id, e + 0, blank + 0 FROM t", "1,1,2 / 2,0,1 / 3,1,1")

		// The rest of such a row is checked as strictly as any.
		strict := db.create(t, "strict", strings.Replace(columns, "TEXT", "TEXT CHARACTER SET ascii", 1))
		db.run(t, "UPDATE s SET v = 'é' WHERE id = 2")
		syncFails(t, source, strict, syncing{}, "id=2", "Incorrect string value")
		db.holds(t, "SELECT id FROM strict", "")
	})
}

func TestFloatWithMoreDigitsThanItNeeds(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		declared := "FLOAT(12, 6)"
		if !db.isMySQL() {
			declared = "REAL"
		}
		db.create(t, "t", "id INTEGER PRIMARY KEY, v "+declared)
		db.sync(t, "id,v / 1,345.678894 / 2,0.100000", syncing{}, "+2 ~0 -0")
		db.sync(t, "id,v / 1,345.678894 / 2,0.100000", syncing{}, "+0 ~0 -0")
		db.refuses(t, "id,v / 1,345.678891", syncing{}, "too precise")
	})
}

func TestBinlogPassesOverAHostsHousekeeping(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		db.run(t, "CREATE TABLE mysql.rds_heartbeat2 (id INTEGER PRIMARY KEY, value BIGINT)",
			"CREATE FUNCTION bump() RETURNS INTEGER DETERMINISTIC BEGIN UPDATE s SET v = v + 1; RETURN 1; END")
		defer db.run(t, "DROP TABLE mysql.rds_heartbeat2")
		f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
		const update = "UPDATE s SET v = v + 1"
		prefix := ""
		if db.testEngine == mariaDB {
			prefix = "SET STATEMENT max_statement_time=60 FOR "
		}
		f.after(t, "+0 ~2 -0 log", "SET binlog_format = STATEMENT",
			prefix+"INSERT INTO mysql.rds_heartbeat2(id, value) values (1,1700000000000) ON DUPLICATE KEY UPDATE value = 1700000000000",
			prefix+"DELETE FROM mysql.rds_heartbeat2 where id = 1", "SET binlog_format = ROW", update, update)
		f.after(t, "+0 ~1 -0 local", "SET binlog_format = STATEMENT", "INSERT INTO mysql.rds_heartbeat2(id, value) values (2, bump())", "SET binlog_format = ROW")
		f.agrees(t)
	})
}

// The server stores these values as 1.1400000000000001 and -0.09999999999999998.
func TestDoubleWithFixedDecimals(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		fixed := db.create(t, "t", "id INTEGER PRIMARY KEY, v DOUBLE(10, 2)")
		db.sync(t, "id,v / 1,1.14 / 2,-0.1", syncing{}, "+2 ~0 -0")
		db.sync(t, "id,v / 1,1.14 / 2,-0.1", syncing{}, "+0 ~0 -0")
		plain := db.create(t, "plain", "id INTEGER PRIMARY KEY, v DOUBLE", "1, 1.14", "2, -0.09999999999999998")
		expect(t, waysTogether, fixed, plain, byID, "U2")
		expect(t, waysTogether, fixed, db.url+"#(select * from t)", byID, "")
		expect(t, waysTogether, fixed, db.url+"#(select id, v * 1001 / 1000 as v from t)", byID, "U1 U2")

		f := db.logged(t, "id INTEGER PRIMARY KEY, v DOUBLE(10, 2)", "1, 1.14")
		f.after(t, "+1 ~0 -0 log", "INSERT INTO s VALUES (2, -0.1)")
		f.agrees(t)
	})
}
