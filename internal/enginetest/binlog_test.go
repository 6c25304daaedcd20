//go:build unix

package enginetest_test

import (
	"strings"
	"testing"
	"time"
)

var binlogServers = []*testEngine{mariaDB, mySQL}

func TestBinlogFillsInDefaults(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		f := db.logged(t, `id INTEGER PRIMARY KEY AUTO_INCREMENT, n INTEGER NOT NULL DEFAULT -5, word VARCHAR(9) DEFAULT 'é(,''', blank VARCHAR(9) DEFAULT '', none TEXT,
			said CHAR(4) DEFAULT 'NULL', e ENUM('a', 'b') NOT NULL, e2 ENUM('a', 'b') DEFAULT 'b', bits BIT(3) DEFAULT b'101', f FLOAT DEFAULT 0.1, raw BINARY(3) DEFAULT x'ff',
			d DECIMAL(5, 2) DEFAULT 1.5, fixed DATETIME(3) DEFAULT '2020-01-02 03:04:05.6', at TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
			sum INTEGER DEFAULT (n + 1), twice INTEGER AS (n * 2) STORED`)
		f.after(t, "+2 ~1 -0 log", "SET binlog_row_image = MINIMAL", "INSERT INTO s () VALUES ()", "INSERT INTO s (word) VALUES (NULL)", "UPDATE s SET n = 1 WHERE id = 1")
		f.agrees(t)
	})
}

func TestBinlogOfVirtualColumns(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		f := db.logged(t, "id INTEGER PRIMARY KEY, n INTEGER, twice INTEGER AS (n * 2) VIRTUAL, hidden INTEGER INVISIBLE DEFAULT 3")
		index := "CREATE INDEX i ON s ((n + 1))"
		minimal := "log"
		if db.testEngine == mariaDB {
			index = "CREATE UNIQUE INDEX i ON s (n) USING HASH"
			minimal = "local"
		}
		f.after(t, "+1 ~1 -0 log", index, "INSERT INTO s (id, n) VALUES (1, 1)", "UPDATE s SET n = 2")
		f.agrees(t)
		f.after(t, "+1 ~1 -0 "+minimal, "SET binlog_row_image = MINIMAL", "UPDATE s SET n = 3", "INSERT INTO s (id, n) VALUES (2, 4)")
		f.agrees(t)
	})
}

// Each gap follows an update of its own, whose version must be kept.
func TestBinlogGapsAreBridged(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER, doc JSON", `1, 0, '{"a": 1, "long": "`+strings.Repeat("x", 99)+`"}'`)
		const update = "UPDATE s SET v = v + 1"
		db.run(t, "CREATE VIEW alias AS SELECT * FROM s", "CREATE TABLE other (id INTEGER PRIMARY KEY)")
		gaps := map[string][]string{
			"logged a statement": {"SET binlog_format = STATEMENT", "UPDATE alias SET v = v + 1", "SET binlog_format = ROW"},
			"XA transaction":     {"XA START 'x'", update, "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'"},
			"may have been":      {"CREATE TABLE swap LIKE s", "INSERT INTO swap SELECT id, v + 1, doc FROM s", "RENAME TABLE s TO old, swap TO s"},
		}
		if db.testEngine == mySQL {
			gaps["part of a document"] = []string{"SET binlog_row_value_options = PARTIAL_JSON", "UPDATE s SET doc = JSON_SET(doc, '$.a', 2)", "SET binlog_row_value_options = ''"}
			gaps["XA transaction changed"] = []string{"XA START 'x'", update, "XA END 'x'", "XA COMMIT 'x' ONE PHASE"}
		}
		for note, statements := range gaps {
			db.run(t, update)
			f.after(t, "+0 ~2 -0 local", statements...)
			f.noted(t, note)
		}
		f.after(t, "+0 ~0 -0 log", "XA START 'y'", update, "XA END 'y'", "XA PREPARE 'y'", "XA ROLLBACK 'y'",
			"XA START 'z'", "INSERT INTO other VALUES (1)", "XA END 'z'", "XA PREPARE 'z'", "XA COMMIT 'z'")
		// A transaction that is prepared during one pass commits before the next.
		f.after(t, "+0 ~0 -0 log", "XA START 'w'", update, "XA END 'w'", "XA PREPARE 'w'")
		f.after(t, "+0 ~1 -0 local", "XA COMMIT 'w'")

		f.after(t, "+0 ~1 -0 log", "SET binlog_row_image = MINIMAL", update)
		f.to.run(t, "DELETE FROM t WHERE valid_to IS NULL")
		f.after(t, "+1 ~0 -0 local", update)
		f.noted(t, "part of a row that the target lacks")
	})
}

func TestBinlogThatIsGone(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		reset := "RESET BINARY LOGS AND GTIDS"
		status := "SHOW BINARY LOG STATUS"
		if db.testEngine == mariaDB || strings.HasPrefix(db.rows(t, "SELECT VERSION()"), "8.0") {
			reset = "RESET MASTER"
			status = "SHOW MASTER STATUS"
		}
		const update = "UPDATE s SET v = v + 1"
		f := db.logged(t, "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
		f.after(t, "+0 ~2 -0 log", update, "FLUSH BINARY LOGS", update, "FLUSH BINARY LOGS")
		db.run(t, update, "FLUSH BINARY LOGS")
		newest, _, _ := strings.Cut(db.rows(t, status), ",")
		// MariaDB keeps a file until InnoDB has all of it on disk.
		for try := 0; try < 100 && strings.Contains(db.rows(t, "SHOW BINARY LOGS"), "/"); try++ {
			db.run(t, "FLUSH ENGINE LOGS", "PURGE BINARY LOGS TO '"+newest+"'")
			time.Sleep(50 * time.Millisecond)
		}
		f.after(t, "+0 ~1 -0 local")
		f.noted(t, "no longer has the binlog")

		// The stored file and offset exist again, but mean something else.
		f.after(t, "+0 ~1 -0 local", update, reset)
		time.Sleep(time.Second)
		f.after(t, "+0 ~1 -0 local", update, reset)
		f.noted(t, "reset or replaced")
	})
}

func TestBinlogOfCascades(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		db.create(t, "top", "id INTEGER PRIMARY KEY", "1", "2")
		db.create(t, `"mid dle"`, "note TEXT, id INTEGER PRIMARY KEY, up INTEGER, FOREIGN KEY (up) REFERENCES top (id) ON DELETE CASCADE", "'', 1, 1", "'', 2, 2")
		f := db.logged(t, `id INTEGER PRIMARY KEY, up INTEGER, FOREIGN KEY (up) REFERENCES "mid dle" (id) ON DELETE CASCADE ON UPDATE CASCADE`, "1, 1", "2, 2")
		by := "local"
		if db.rows(t, "SHOW VARIABLES LIKE 'innodb_native_foreign_keys'") == "innodb_native_foreign_keys,OFF" {
			by = "log"
		}
		f.after(t, "+0 ~0 -0 log", "INSERT INTO top VALUES (3)", `UPDATE "mid dle" SET note = 'x'`)
		f.after(t, "+0 ~1 -0 "+by, `UPDATE "mid dle" SET id = 5 WHERE id = 2`)
		f.after(t, "+0 ~0 -1 "+by, "DELETE FROM top WHERE id = 1")
		f.agrees(t)
	})
}

func TestBinlogThatIsCompressed(t *testing.T) {
	db := mariaDB.newDatabase(t, "")
	f := db.logged(t, "id INTEGER PRIMARY KEY, v TEXT", "1, ''")
	defer db.run(t, "SET GLOBAL log_bin_compress = OFF, GLOBAL log_bin_compress_min_len = DEFAULT, GLOBAL binlog_checksum = CRC32")
	f.after(t, "+1 ~2 -2 log", "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10", "INSERT INTO s VALUES (2, REPEAT('a', 999))",
		"SET GLOBAL binlog_checksum = NONE", "UPDATE s SET v = REPEAT('b', 999)", "DELETE FROM s WHERE id = 2", "/* all of it */ TRUNCATE `"+db.dbName+"`.s")
}

func TestBinlogNamesWhatItNeeds(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		db.create(t, "s", "id INTEGER PRIMARY KEY", "1")
		user := "follower_" + db.dbName
		db.run(t, "CREATE USER "+user+"@'127.0.0.1' IDENTIFIED BY 'secret'", "GRANT SELECT ON s TO "+user+"@'127.0.0.1'")
		f := follows(db, sqlite.newDatabase(t, ""), byLog)
		f.source = strings.Replace(f.source, "root@", user+":secret@", 1)
		for _, right := range []string{"REPLICATION CLIENT ON *.*", "LOCK TABLES ON " + db.dbName + ".*", "REPLICATION SLAVE ON *.*"} {
			if name, _, _ := strings.Cut(right, " ON"); name != "LOCK TABLES" || db.testEngine == mySQL {
				f.refused(t, name)
				db.run(t, "GRANT "+right+" TO "+user+"@'127.0.0.1'")
			}
		}
		f.after(t, "+1 ~0 -0 local")
		f.after(t, "+1 ~0 -0 log", "INSERT INTO s VALUES (2)")
		db.run(t, "ALTER TABLE s ENGINE = MyISAM")
		f.refused(t, "ENGINE = InnoDB")
		defer db.run(t, "SET GLOBAL binlog_format = ROW")
		db.run(t, "SET GLOBAL binlog_format = MIXED")
		f.refused(t, "binlog_format is MIXED")
	})
}

func TestBinlogOfTextTooLongToConvert(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		defer db.run(t, "SET GLOBAL max_allowed_packet = "+db.rows(t, "SELECT @@global.max_allowed_packet"))
		f := db.logged(t, "id INTEGER PRIMARY KEY, v LONGTEXT CHARACTER SET utf16")
		f.after(t, "+1 ~0 -0 log", "SET GLOBAL max_allowed_packet = 1048576", "INSERT INTO s VALUES (1, REPEAT('a', 200000))")
		f.after(t, "+1 ~0 -0 local", "INSERT INTO s VALUES (2, REPEAT('a', 300000))")
		f.noted(t, `does not spell out column "v"`)
	})
}

// The binlog has such a key as its first column, where the catalog would have another.
func TestBinlogOfAHiddenPrimaryKey(t *testing.T) {
	db := mySQL.newDatabase(t, "")
	db.SetMaxOpenConns(1)
	const shown = "SET GLOBAL show_gipk_in_create_table_and_information_schema = "
	defer db.run(t, shown+"ON")
	db.run(t, shown+"OFF", "SET sql_generate_invisible_primary_key = ON")
	db.create(t, "s", "id BIGINT NOT NULL UNIQUE, v BIGINT", "10, 20")
	f := follows(db, sqlite.newDatabase(t, ""), byLog)
	f.options.Diff.Key = []string{"id"}
	f.refused(t, shown+"ON")
	f.after(t, "+1 ~0 -0 local", shown+"ON")
	f.after(t, "+1 ~0 -0 log", "INSERT INTO s VALUES (30, 40)")
	f.to.holds(t, "SELECT id, v FROM t", "10,20 / 30,40")
}
