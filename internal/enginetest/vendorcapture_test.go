//go:build unix

package enginetest_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func noted(t *testing.T, notes []string, words string, want bool) {
	t.Helper()
	if slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, words) }) != want {
		t.Errorf("notes with %q: want %t, got %q", words, want, notes)
	}
}

// stamped follows a table of 40 rows. On H2 a plain column stands for ORA_ROWSCN.
func (v *vendor) stamped(t *testing.T, db *database) *following {
	f := follows(db, sqlite.newDatabase(t, ""), byVersion)
	db.create(t, "s", "id int PRIMARY KEY, v varchar(9)", numbered(40, "%d, 'a'")...)
	if !v.isOracle() {
		db.run(t, "ALTER TABLE s ADD rv rowversion"+map[bool]string{true: " DEFAULT 0x0000000000000001"}[v.h2 != nil])
	} else if v.h2 != nil {
		db.run(t, "ALTER TABLE s ADD ORA_ROWSCN BIGINT INVISIBLE DEFAULT 1")
	}
	return f
}

func (v *vendor) rowSCN(t *testing.T) {
	f := v.stamped(t, v.newDatabase(t, ""))
	// committed gives the next SCN to the whole blocks, of ten rows each, that hold some rows.
	committed := func(statement string, ids ...int) []string {
		statements := []string{statement, "UPDATE STANDIN.FACTS SET scn = scn + 10"}
		for _, id := range ids {
			statements = append(statements, fmt.Sprintf("UPDATE s SET ORA_ROWSCN = (SELECT scn FROM STANDIN.FACTS) WHERE FLOOR(id / 10) = %d", id/10))
		}
		return statements[:map[bool]int{true: 1, false: len(statements)}[v.h2 == nil]]
	}
	f.options.Target.SCD = 2
	f.after(t, "+40 ~0 -0 local")
	noted(t, f.notes, "ROWDEPENDENCIES", true)
	f.after(t, "+0 ~1 -0 rowversion", committed("UPDATE s SET v = 'b' WHERE id = 11", 11)...)
	f.after(t, "+1 ~0 -1 rowversion", committed("UPDATE s SET id = 41 WHERE id = 2", 2, 41)...)
	f.after(t, "+0 ~0 -0 rowversion")
	f.to.holds(t, "SELECT COUNT(*) FROM t", "42")
	f.agrees(t)
	if v.h2 == nil {
		return
	}
	// A value far above the present SCN must not become the position.
	f.after(t, "+0 ~0 -0 rowversion", "UPDATE s SET ORA_ROWSCN = 999999 WHERE id = 30")
	f.after(t, "+0 ~1 -0 rowversion", committed("UPDATE s SET v = 'c' WHERE id = 12", 12)...)
	f.after(t, "+0 ~1 -0 rowversion", "UPDATE s SET v = 'd', ORA_ROWSCN = NULL WHERE id = 25")
	// A commit between reading the SCN and beginning the snapshot is read, and one just after it is read next time.
	for _, moment := range []string{"SET TRANSACTION READ ONLY", "SELECT dependencies"} {
		marked := false
		v.h2.Intercept(func(statement string) error {
			marked = marked && !strings.HasPrefix(statement, "UPDATE") || strings.Contains(statement, "DBMS_FLASHBACK")
			if marked && strings.HasPrefix(statement, moment) {
				f.from.run(t, committed("UPDATE s SET v = v || 'x' WHERE id = 5", 5)...)
			}
			return nil
		})
		_, err := f.sync(t)
		v.h2.Intercept(nil)
		if _, againErr := f.sync(t); err != nil || againErr != nil {
			t.Fatal(err, againErr)
		}
		f.agrees(t)
	}
	f.to.holds(t, "SELECT v FROM t WHERE id = 5 AND is_current", "axx")
	// Rows with an old SCN are not read, unless there is doubt.
	f.after(t, "+0 ~0 -0 rowversion", "UPDATE s SET v = 'unseen' WHERE id = 26")
	f.after(t, "+0 ~1 -0 local", "UPDATE STANDIN.FACTS SET scn = 500")
	noted(t, f.notes, "gone back", true)
	f.options.Target.AddColumns = true
	f.after(t, "+0 ~40 -0 local", "ALTER TABLE s ADD w NUMBER(1,0) DEFAULT 1", "COMMENT ON TABLE s IS 'ROWDEPENDENCIES'")
	noted(t, f.notes, "ROWDEPENDENCIES", false)

	defer v.h2.Intercept(nil)
	v.failing("DBMS_FLASHBACK", v.denial())
	f.after(t, "+0 ~0 -0 rowversion")
	// A restore of a pluggable database brings back rows with their old SCN.
	f.after(t, "+0 ~1 -0 local", "UPDATE s SET v = 'restored' WHERE id = 26", "UPDATE STANDIN.FACTS SET pdb_resetlogs = 400")
	v.denying(`DBMS_FLASHBACK|v\$`)
	f.after(t, "+0 ~0 -0 local")
	f.after(t, "+0 ~1 -0 rowversion", committed("UPDATE s SET v = 'e' WHERE id = 12", 12)...)
	v.denying(`DBMS_FLASHBACK|v\$|TIMESTAMP_TO_SCN`)
	f.refused(t, "EXECUTE ON DBMS_FLASHBACK")
	v.denying(`MAX\(ORA_ROWSCN`)
	f.refused(t, "external table")
	v.h2.Intercept(nil)
	f.source = f.from.url + "#(select * from s)"
	f.refused(t, "no row versions")
}

func (v *vendor) rowVersion(t *testing.T) {
	f := v.stamped(t, v.newDatabase(t, ""))
	set := func(id, version int) string {
		return fmt.Sprintf("UPDATE s SET v = 'b'%s WHERE id = %d", map[bool]string{true: fmt.Sprintf(", rv = 0x%016x", version)}[v.h2 != nil], id)
	}
	oldestActive := func(version int) string {
		return map[bool]string{true: fmt.Sprint("UPDATE STANDIN.FACTS SET oldest_active = ", version), false: "SELECT 1"}[v.h2 != nil]
	}
	f.after(t, "+40 ~0 -0 local")
	// The lower version commits later.
	late := f.from.begin(t, set(1, 1000))
	f.after(t, "+0 ~1 -0 rowversion", set(2, 1001), oldestActive(1000))
	commit(t, late)
	f.after(t, "+0 ~1 -1 rowversion", "DELETE FROM s WHERE id = 3", oldestActive(1002))
	f.after(t, "+0 ~0 -0 rowversion")
	f.agrees(t)
	if v.h2 != nil {
		f.after(t, "+0 ~0 -0 rowversion", set(4, 1001))
		f.after(t, "+0 ~1 -0 local", oldestActive(900))
	}
	f.from.run(t, "ALTER TABLE s DROP COLUMN rv")
	f.refused(t, "ADD rv rowversion")
}

func (v *vendor) byColumn(t *testing.T) {
	db := v.newDatabase(t, "")
	f := follows(db, db, syncing{By: rowdrift.ByColumn("seen")})
	db.create(t, "s", "id int PRIMARY KEY, v varchar(9), seen timestamp", "1, 'a', '2020-01-01'", "2, 'a', '2020-01-02 00:00:00.000007'", "3, 'a', '2020-01-01'")
	f.after(t, "+3 ~0 -0 local")
	f.after(t, "+0 ~1 -1 column", "UPDATE s SET v = 'b' WHERE id < 3", "DELETE FROM s WHERE id = 3")
	if runs, err := rowdrift.Status(t.Context(), db.url+"#t"); err != nil || len(runs) != 1 {
		t.Errorf("got %+v, %v", runs, err)
	}
}

// subscriberView makes a subscription SUB, whose view CHANGES has the ways in which a partial update can look.
func subscriberView(t *testing.T, db *database) string {
	db.create(t, "captured", "OPERATION$ =CHAR(2 BYTE), CSCN$ =NUMBER, COMMIT_TIMESTAMP$ date, RSID$ =NUMBER, id int, v varchar(9), w varchar(9)",
		"'I', 990, '2020-01-02', 1, 2, 'a', 'a'", "'UO', 995, '2020-01-03', 2, 1, NULL, NULL", "'UN', 995, '2020-01-03', 2, 1, 'x', NULL",
		"'UO', 1010, '2020-01-04', 3, 2, 'a', NULL", "'UN', 1010, '2020-01-04', 3, 2, NULL, NULL", "'D', 1020, '2020-01-05', 4, 1, NULL, NULL")
	db.run(t, "INSERT INTO STANDIN.WINDOWS VALUES ('SUB', 'CHANGES', 1, 0)",
		"CREATE VIEW changes AS SELECT c.* FROM captured c, STANDIN.WINDOWS w WHERE w.name = 'SUB' AND c.CSCN$ BETWEEN w.low AND w.high")
	return db.url + "#changes"
}

func (v *vendor) subscription(t *testing.T) {
	db := v.onH2(t)
	to := v.newDatabase(t, "")
	view := subscriberView(t, db)
	mustCopy(t, db.create(t, "base", "id int PRIMARY KEY, v varchar(9), w varchar(9)", "1, NULL, 'kept'"), to.url+"#t", history(1), "+1 ~0 -0")
	options := rowdrift.ApplyOptions{OracleSubscription: "sub", Target: rowdrift.TargetOptions{SCD: 2}}
	run := func(want, window string) {
		t.Helper()
		result, err := rowdrift.Apply(t.Context(), rowdrift.Address(view), to.url+"#t", options)
		if err == nil && counts(result.Stats) != want || err != nil && (want[0] == '+' || !says(err, want)) {
			t.Errorf("got %s, %v; want %s", counts(result.Stats), err, want)
		}
		v.h2.Intercept(nil)
		db.holds(t, "SELECT low, high FROM STANDIN.WINDOWS WHERE view_name = 'CHANGES'", window)
	}
	options.Target.DryRun = true
	run("+0 ~0 -0", "1,0")
	options.Target.DryRun = false
	v.failing("SET version", io.ErrUnexpectedEOF)
	run("the connection was lost", "1,1000")
	v.failing("PURGE_WINDOW", io.ErrUnexpectedEOF)
	run("the changes are applied", "1,1000")
	db.run(t, "UPDATE STANDIN.FACTS SET scn = 1010")
	// Another reader extends the window while this run writes.
	v.h2.Intercept(func(statement string) error {
		if strings.Contains(statement, "SET version") {
			db.run(t, "UPDATE STANDIN.WINDOWS SET high = 1020", "UPDATE STANDIN.FACTS SET scn = 1030")
		}
		return nil
	})
	run("+0 ~1 -0", "1,1020")
	run("+0 ~0 -1", "1031,1030")
	run("+0 ~0 -0", "1031,1030")
	to.holds(t, "SELECT id, v, w, valid_from, valid_to FROM t", "1,NULL,kept,d1,d3 / 1,x,kept,d3,d5 / 2,NULL,a,d4,NULL / 2,a,a,d2,d4")

	db.run(t, "UPDATE STANDIN.FACTS SET scn = 2000")
	for other, want := range map[string]string{db.url + "#captured": "#CHANGES", db.url + "#(select * from changes)": "#CHANGES", "changes.csv": "subscriber view"} {
		view = other
		run(want, "1031,1030")
	}
	view = db.url + "#changes"
	options.OracleSubscription = "subb"
	run(`did you mean "SUB"`, "1031,1030")
	db.run(t, "INSERT INTO STANDIN.WINDOWS VALUES ('SUB', 'OTHER', 1031, 1030)")
	options.OracleSubscription = "SUB"
	run("a subscription of its own", "1031,1030")
}

// changeTable has the columns that CDC gives one. A long value is NULL in the old half unless it has changed.
func (v *vendor) changeTable(t *testing.T) {
	db := v.newDatabase(t, "")
	row := func(lsn, operation, mask int, cells string) string {
		return fmt.Sprintf("x'%020x', NULL, x'%020x', %d, x'%02x', %s, 1", lsn, lsn, operation, mask, cells)
	}
	feed := db.create(t, "orders_CT", "[__$start_lsn] =binary(10), [__$end_lsn] =binary(10), [__$seqval] =binary(10), [__$operation] int, [__$update_mask] =varbinary(128),"+
		" id int, v varchar(9), body text, [__$command_id] int",
		row(0x100, 4, 2, "1, 'b', 'long'"), row(0x100, 3, 2, "1, 'a', NULL"), row(0xff, 2, 7, "1, 'a', 'long'"), row(0x101, 2, 7, "2, '', NULL"), row(0x102, 1, 7, "2, '', NULL"))
	for _, want := range []string{"+2 ~1 -1", "+0 ~0 -0"} {
		result, err := rowdrift.Apply(t.Context(), rowdrift.Address(feed), db.url+"#t", rowdrift.ApplyOptions{Diff: byID, Target: rowdrift.TargetOptions{SCD: 2}})
		if err != nil || counts(result.Stats) != want {
			t.Fatalf("got %s, %v; want %s", counts(result.Stats), err, want)
		}
	}
	db.holds(t, "SELECT id, row_version, v, body, is_current FROM t", "1,1,a,long,0 / 1,2,b,long,1 / 2,1,,NULL,0")
}
