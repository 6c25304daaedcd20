//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// withoutSnapshots has a row that is away while the table is scanned, and back when its key is looked for.
func (v *vendor) withoutSnapshots(t *testing.T) {
	db := v.onH2(t)
	const options = "CREATE OR REPLACE VIEW sys.databases AS SELECT CURRENT_CATALOG name, 0 snapshot_isolation_state, %d is_read_committed_snapshot_on"
	db.run(t, fmt.Sprintf(options, 0))
	for _, way := range []syncing{{}, byVersion, {Target: rowdrift.TargetOptions{SCD: 2, HashColumn: "h"}}} {
		f := v.stamped(t, db)
		f.options = keyed(way)
		f.gives(t, "+40 ~0 -0")
		f.gives(t, "+0 ~0 -1", "DELETE FROM s WHERE id = 1")
		db.run(t, "DELETE FROM s WHERE id = 2")
		v.h2.Intercept(func(statement string) error {
			if strings.HasSuffix(statement, "ORDER BY [id]") {
				db.run(t, "INSERT INTO s (id, v) VALUES (2, 'a')")
			}
			return nil
		})
		f.refused(t, "1 row that it has would have been deleted")
		v.h2.Intercept(nil)
		f.gives(t, "+0 ~0 -0")
	}

	db.run(t, fmt.Sprintf(options, 1))
	f := v.stamped(t, db)
	f.gives(t, "+40 ~0 -0")
	var readAgain atomic.Bool
	v.h2.Intercept(func(statement string) error {
		readAgain.CompareAndSwap(false, strings.HasSuffix(statement, "ORDER BY [id]"))
		return nil
	})
	f.gives(t, "+0 ~0 -1", "DELETE FROM s WHERE id = 1")
	if readAgain.Load() {
		t.Error("the keys were read again although each statement has a snapshot")
	}
}

func (v *vendor) changeTableCleanup(t *testing.T) {
	db := v.onH2(t)
	db.run(t, "CREATE SCHEMA cdc")
	db.create(t, "cdc.dbo_orders_CT", "[__$start_lsn] =binary(10), [__$seqval] =binary(10), [__$operation] int, id int")
	insert := func(lsn int) string {
		return fmt.Sprintf("INSERT INTO cdc.dbo_orders_CT VALUES (0x%020x, 0x%020[1]x, 2, %[1]d)", lsn)
	}
	keeps := func(from, to int) string {
		return fmt.Sprintf("UPDATE STANDIN.FACTS SET min_lsn = 0x%020x, max_lsn = 0x%020x", from, to)
	}
	const cleanUp = "DELETE FROM cdc.dbo_orders_CT"
	for _, source := range []string{"#cdc.dbo_orders_CT", "#(select * from cdc.dbo_orders_CT)"} {
		to := sqlite.newDatabase(t, "")
		var notes []string
		options := rowdrift.ApplyOptions{Diff: byID}
		options.Diff.Notify = func(note string) { notes = append(notes, note) }
		run := func(want string, statements ...string) {
			t.Helper()
			db.run(t, statements...)
			result, err := rowdrift.Apply(t.Context(), rowdrift.Address(db.url+source), to.url+"#t", options)
			if err == nil && counts(result.Stats) != want || err != nil && (want[0] == '+' || !says(err, want)) {
				t.Fatalf("%s after %q: got %s, %v; want %s", source, statements, counts(result.Stats), err, want)
			}
		}
		run("+1 ~0 -0", cleanUp, insert(10), keeps(5, 20))
		// A table that is only quiet is read up to the server's newest position each time.
		run("+0 ~0 -0", cleanUp, keeps(21, 30))
		run("+0 ~0 -0", keeps(31, 40))
		run("--force", insert(50), keeps(42, 50))
		to.holds(t, all, "10")
		options.Force = true
		run("+1 ~0 -0")
		options.Force = false
		// A state without that position has only its last change to go by.
		to.run(t, "UPDATE rowdrift_state SET settings = json_remove(settings, '$.read_through')")
		run("--force", cleanUp, keeps(52, 60))
		noted(t, notes, "cleanup", false)
		run("+0 ~0 -0", keeps(0, 60))
		noted(t, notes, "cleanup", true)
	}
}

func (v *vendor) masks(t *testing.T) {
	db := v.onH2(t)
	const columns = "id int primary key, email varchar(9)"
	older := db.create(t, "a", columns, "1, 'a'")
	newer := db.create(t, "t", columns, "1, 'b'")
	db.run(t, "INSERT INTO sys.masked_columns VALUES ('[dbo].[t]', 'email', 1)")
	expectError(t, waysTogether, older, newer, byID, `column "email" is masked`, "UNMASK")
	db.refuses(t, "id,email / 1,c", syncing{}, "is masked")
	expect(t, onlyLocal, older, db.url+"#(select id from t)", byID, "")
	db.run(t, "UPDATE STANDIN.FACTS SET may_unmask = 1")
	expect(t, onlyLocal, older, newer, byID, "U1")
}

// securityPolicies has H2 delete the rows that a policy would hide.
func (v *vendor) securityPolicies(t *testing.T) {
	db := v.onH2(t)
	f := v.stamped(t, db)
	db.create(t, "other", "id int")
	f.gives(t, "+40 ~0 -0", "INSERT INTO sys.security_policies VALUES (1, 0), (2, 1)", "INSERT INTO sys.sql_modules VALUES ('[dbo].[own]', 'first')")
	f.gives(t, "+0 ~0 -0", "INSERT INTO sys.security_predicates VALUES (1, '[dbo].[s]', 0, '([dbo].[own]([id]))'),"+
		" (2, '[dbo].[s]', 1, '([dbo].[own]([id]))'), (2, '[dbo].[other]', 0, '([dbo].[own]([id]))')")
	f.stopsUntilForced(t, "+0 ~0 -1", "UPDATE sys.security_policies SET is_enabled = 1", "DELETE FROM s WHERE id = 1")
	f.stopsUntilForced(t, "+0 ~0 -1", "UPDATE sys.sql_modules SET definition = 'second'", "DELETE FROM s WHERE id = 2")
}

func (v *vendor) loneSurrogates(t *testing.T) {
	db := v.newDatabase(t, "")
	const columns = "id int primary key, v varchar(9)"
	replaced := db.create(t, "a", columns, "1, NCHAR(65533)")
	expect(t, onlyLocal, replaced, postgres.newDatabase(t, "").create(t, "a", columns, "1, '\ufffd'"), byID, "")
	expectError(t, onlyLocal[1:], replaced, db.create(t, "b", columns, "1, NCHAR(55357)"), byID, `column "v"`, "not valid")
}

func (v *vendor) ansiPadding(t *testing.T) {
	db := v.onH2(t)
	db.create(t, "t", "id int PRIMARY KEY, v =varchar(9), b =varbinary(9), kept =varchar(max)")
	for _, name := range []string{"v", "b", "kept"} {
		db.run(t, "COMMENT ON COLUMN t."+name+" IS 'ANSI_PADDING OFF'")
	}
	db.refuses(t, `id,v,b,kept / 1,a ,\x01,a`, syncing{}, "key id=1", "ends in a space")
	db.refuses(t, `id,v,b,kept / 1,a,\x0100,a`, syncing{}, "key id=1", "ends in a zero byte")
	db.sync(t, `id,v,b,kept / 1, a,\x0010,a `, syncing{}, "+1 ~0 -0")
}

// stampedColumns has a rowversion and the start of a temporal table's period, which no run can write.
func (v *vendor) stampedColumns(t *testing.T) {
	db := v.onH2(t)
	const columns = "id int PRIMARY KEY, v int, rv =rowversion, since timestamp"
	older := db.create(t, "t", columns, "1, 1, x'0000000000000001', '2020-01-01'")
	newer := db.create(t, "s", columns, "1, 1, x'0000000000000002', '2020-01-02'")
	db.run(t, "COMMENT ON COLUMN t.since IS 'ROW START'", "COMMENT ON COLUMN s.since IS 'ROW START'")
	expect(t, waysTogether, older, newer, byID, "")
	expect(t, onlyLocal, older, newer, with(func(o *rowdrift.DiffOptions) { o.Columns = []string{"rv"} }), "U1")
	db.run(t, "UPDATE s SET v = 2")
	mustCopy(t, newer, older, syncing{}, "+0 ~1 -0")
	db.holds(t, "SELECT v, since FROM t", "2,d1")
}
