//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

var byStamp = syncing{By: rowdrift.ByColumn("at")}

// stamps are values of a column to follow, in their order.
type stamps struct{ declared, early, old, late, position, ahead string }

var (
	timeStamps   = stamps{"TIMESTAMP NULL", "2020-01-01 08:00:00", "2020-01-01 09:00:00", "2020-01-01 09:55:00", "2020-01-01 10:00:00", "2020-01-01 13:00:00"}
	numberStamps = stamps{"BIGINT", "-1", "10", "11", "20", "9000000000"}
)

// lateRows makes a source of 300 rows, of which only the last is recent.
func lateRows(t *testing.T, db *database, key string, at stamps) {
	t.Helper()
	rows := append(numbered(299, "'%d', 'a', 0, '"+at.old+"'"), "'300', 'a', 0, '"+at.position+"'")
	db.create(t, "s", "id "+key+" PRIMARY KEY, v varchar(9), w int, at "+at.declared, rows...)
}

func stamp(id int, v, at string) string {
	return fmt.Sprintf("UPDATE s SET v = '%s', at = '%s' WHERE id = '%d'", v, at, id)
}

func (f *following) findsLateWrites(t *testing.T, at stamps) {
	t.Helper()
	deleted := "-1"
	if f.options.Target.Deletes == rowdrift.DeletesIgnore {
		deleted = "-0"
	}
	f.after(t, "+300 ~0 -0 local")
	f.after(t, "+0 ~1 -0 column", stamp(1, "late", at.late))
	// Two rows swap their values.
	f.after(t, "+0 ~2 -0 column", stamp(1, "b", at.old), stamp(2, "b", at.late))
	f.after(t, "+0 ~2 -0 column", stamp(3, "ahead", at.ahead), "UPDATE s SET v = 'null', at = NULL WHERE id = '4'")
	result := f.after(t, "+1 ~3 "+deleted+" column", stamp(4, "set", at.early), stamp(5, "now", at.position), stamp(6, "recent", at.ahead),
		"DELETE FROM s WHERE id = '7'", "INSERT INTO s VALUES ('301', 'new', 0, '"+at.early+"')")
	if result.Stats.Unchanged != 296 {
		t.Errorf("got %+v", result.Stats)
	}
	f.after(t, "+0 ~0 -0 column")
	f.options.Reconcile = true
	f.after(t, "+0 ~0 -0 local")
}

func TestColumnFindsLateWritesBetweenAllEngines(t *testing.T) {
	onEach(t, engines, func(t *testing.T, from *database) {
		onEach(t, engines, func(t *testing.T, to *database) {
			for key, at := range map[string]stamps{"varchar(9)": timeStamps, "int": numberStamps} {
				to.run(t, "DROP TABLE IF EXISTS t")
				lateRows(t, from, key, at)
				f := follows(from, to, byStamp)
				f.options.Diff.Timezone = time.UTC
				f.findsLateWrites(t, at)
			}
		})
	})
}

func TestColumnFindsLateWritesUnderAnyOptions(t *testing.T) {
	type target = rowdrift.TargetOptions
	type rules = rowdrift.DiffOptions
	cases := map[string]syncing{
		"history":        {Target: target{SCD: 2, HashColumn: "h"}, Diff: rules{Ignore: []string{"at"}}},
		"tracked":        {Target: target{SCD: 2, Track: []string{"v"}, Deletes: rowdrift.DeletesFlag}},
		"previous":       {Target: target{SCD: 3, Track: []string{"v"}}, Diff: rules{Columns: []string{"v"}}},
		"kept":           {Target: target{Deletes: rowdrift.DeletesIgnore}},
		"renamed":        {Diff: rules{Rename: map[string]string{"at": "seen"}, Ignore: []string{"at"}, Where: "w = 0"}},
		"lenient key":    {Diff: rules{IgnoreCase: true, Trim: true}},
		"time precision": {Diff: rules{TimePrecision: time.Second}},
	}
	onEach(t, engines[:2], func(t *testing.T, to *database) {
		from := postgres.newDatabase(t, "")
		for name, options := range cases {
			t.Run(name, func(t *testing.T) {
				to.run(t, "DROP TABLE IF EXISTS t")
				lateRows(t, from, "varchar(9)", timeStamps)
				options.By = byStamp.By
				follows(from, to, options).findsLateWrites(t, timeStamps)
			})
		}
	})
}

func TestColumnIsKeptCurrentWithoutAVersion(t *testing.T) {
	for name, rules := range map[string]rowdrift.DiffOptions{
		"ignore":        {Ignore: []string{"at"}},
		"columns":       {Columns: []string{"v"}},
		"tolerance":     {Tolerance: "5"},
		"own tolerance": {Tolerances: map[string]string{"at": "5"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, engines[:3], func(t *testing.T, to *database) {
				f := follows(postgres.newDatabase(t, ""), to, syncing{By: byStamp.By, Diff: rules, Target: rowdrift.TargetOptions{SCD: 2, HashColumn: "h"}})
				lateRows(t, f.from, "int", numberStamps)
				f.after(t, "+300 ~0 -0 local")
				f.after(t, "+0 ~0 -0 column", stamp(1, "a", "11"), stamp(300, "a", "21"))
				to.holds(t, "SELECT id, at FROM t WHERE at <> 10", "1,11 / 300,21")
				// A write that puts the earlier value back shows only against a current one.
				f.after(t, "+0 ~1 -0 column", stamp(1, "b", "10"))
				f.after(t, "+0 ~0 -0 local", "UPDATE s SET at = 9 WHERE id = 2", "ALTER TABLE s ALTER v TYPE varchar(8)")
				to.holds(t, "SELECT at FROM t WHERE id = 2", "9")
				to.holds(t, "SELECT COUNT(*) FROM t", "301")
			})
		})
	}
}

func TestColumnMendsATargetThatNeglectedIt(t *testing.T) {
	onEach(t, engines[:3], func(t *testing.T, to *database) {
		f := follows(postgres.newDatabase(t, ""), to, syncing{By: byStamp.By, Target: rowdrift.TargetOptions{SCD: 2, HashColumn: "h"}})
		f.options.Diff.Ignore = []string{"at"}
		lateRows(t, f.from, "int", numberStamps)
		f.after(t, "+300 ~0 -0 local")
		for by, neglect := range map[string]string{"column": "UPDATE t SET at = 1", "local": "ALTER TABLE t DROP COLUMN at"} {
			to.run(t, neglect)
			f.after(t, "+0 ~1 -0 "+by, stamp(1, by, "10"))
			to.holds(t, "SELECT COUNT(*) FROM t WHERE is_current AND at >= 10", "300")
		}
		to.holds(t, "SELECT COUNT(*) FROM t", "302")
	})
}

func TestColumnThatTheTargetGeneratesHasAllCompared(t *testing.T) {
	db := postgres.newDatabase(t, "")
	f := follows(db, db, byStamp)
	lateRows(t, db, "int", numberStamps)
	db.create(t, "t", "id int PRIMARY KEY, v varchar(9), w int, at bigint GENERATED ALWAYS AS (w) STORED")
	f.after(t, "+300 ~0 -0 local")
	f.after(t, "+0 ~1 -0 local", stamp(1, "late", "11"))
	noted(t, f.notes, "cannot be compared", true)
}

// The source's sums must equal those of a target that is like it, or each pass would fetch its keys.
func TestIdleColumnPassReadsNoKeysOfTheSource(t *testing.T) {
	const rows = 3000
	const mysqlTime = "TIMESTAMP '2020-01-01 00:00:00' + INTERVAL g * 60250000 MICROSECOND"
	for _, c := range []struct {
		engine            *testEngine
		declared, key, at string
	}{
		{postgres, "id varchar(30), at timestamptz", "'é' || g", "timestamptz '2020-01-01' + g * interval '60.25 s'"},
		{postgres, "id uuid, at date", "md5(g::text)::uuid", "date '2010-01-01' + g"},
		{postgres, "id bigint, at numeric(9, 2)", "-g * 5000000000", "g / 4.0"},
		{mariaDB, "id varchar(30) CHARACTER SET latin1, at datetime(3)", "CONCAT('é€', g)", mysqlTime},
		{mySQL, "id varchar(30) CHARACTER SET utf16, at datetime(6)", "CONCAT('é', g)", mysqlTime},
		{mySQL, "id binary(16), at date", "UNHEX(LEFT(SHA2(g, 256), 32))", "DATE '2010-01-01' + INTERVAL g DAY"},
		{mariaDB, "id int ZEROFILL, at decimal(9, 2)", "g", "g / 4"},
		{mariaDB, "id char(30), at timestamp NULL", "CONCAT('😀', g)", mysqlTime},
	} {
		t.Run(c.engine.name+" "+c.declared, func(t *testing.T) {
			from := c.engine.newDatabase(t, "")
			from.create(t, "s", c.declared+", g int, PRIMARY KEY (id)")
			from.create(t, "numbers", "g int", numbered(rows, "%d")...)
			from.run(t, "INSERT INTO s SELECT "+c.key+", "+c.at+", g FROM numbers")
			proxy, err := c.engine.server.Proxy()
			if err != nil {
				t.Fatal(err)
			}
			defer proxy.Close()
			onEach(t, engines[:3], func(t *testing.T, to *database) {
				f := follows(from, to, byStamp)
				f.source = proxy.Server.URL(from.dbName) + "#s"
				f.options.Diff.Timezone = time.UTC
				f.after(t, fmt.Sprintf("+%d ~0 -0 local", rows))
				before := proxy.Bytes.Load()
				// This write leaves the column as it was, so only the overlap shows it.
				f.after(t, "+0 ~1 -0 column", fmt.Sprintf("UPDATE s SET g = g + 1, at = at WHERE g >= %d", rows))
				if moved := proxy.Bytes.Load() - before; moved > rows*10 {
					t.Errorf("%d bytes were moved", moved)
				}
			})
		})
	}
}

func TestColumnSumsKeysOfSeveralColumns(t *testing.T) {
	onEach(t, servers, func(t *testing.T, from *database) {
		collations := map[bool][2]string{true: {"COLLATE utf8mb4_bin", "CHARACTER SET latin1"}}[from.isMySQL()]
		onEach(t, []*testEngine{sqlite, from.testEngine}, func(t *testing.T, to *database) {
			f := follows(from, to, byStamp)
			f.options.Diff.Key = []string{"a", "b", "n"}
			from.create(t, "s", "a varchar(9) "+collations[0]+", b varchar(9) "+collations[1]+", n int, at int",
				"'x|', 'é', 1, 1", "NULL, '', NULL, 1", "'z', 'z', 3, 9")
			f.after(t, "+3 ~0 -0 local")
			f.after(t, "+1 ~0 -1 column", "UPDATE s SET a = 'x', b = '|é' WHERE n = 1")
			f.after(t, "+1 ~0 -1 column", "UPDATE s SET a = '', b = NULL WHERE n IS NULL")
			f.after(t, "+0 ~2 -0 column", "UPDATE s SET at = 2 WHERE at = 1")
			f.agrees(t)
		})
	})
}

func TestColumnReadsMoreRecentRowsThanAServerLists(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		f := follows(db, sqlite.newDatabase(t, ""), byStamp)
		db.create(t, "s", "id varchar(600) PRIMARY KEY, v int, at int", numbered(1100, "'%d"+strings.Repeat("x", 500)+"', 0, 1")...)
		f.after(t, "+1100 ~0 -0 local")
		f.after(t, "+0 ~1100 -0 column", "UPDATE s SET v = 1")
	})
}

func TestColumnNoticesAnotherViewBeneath(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		f := follows(db, sqlite.newDatabase(t, ""), byCounter)
		db.create(t, "base", "id INTEGER PRIMARY KEY, a INTEGER, b INTEGER", "1, 0, 5", "2, 0, 0")
		f.after(t, "+2 ~0 -0 local", "CREATE VIEW lowest AS SELECT id, a AS v, id AS n FROM base",
			"CREATE VIEW middle AS SELECT * FROM lowest", "CREATE VIEW s AS SELECT * FROM middle")
		f.after(t, "+0 ~0 -0 column", "CREATE VIEW unrelated AS SELECT * FROM base")
		f.after(t, "+0 ~1 -0 local", "CREATE OR REPLACE VIEW lowest AS SELECT id, b AS v, id AS n FROM base")
	})
}
