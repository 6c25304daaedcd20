//go:build unix

package enginetest_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/enginetest"
)

// merges syncs into the table t, and checks the counts, given as in "+1 ~0 -2".
func (db *database) merges(t *testing.T, from string, options syncing, want string) {
	t.Helper()
	result, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), db.url+"#t", keyed(options))
	if got := counts(result.Stats); err != nil || got != want || result.Stats.Strategy != "merge" {
		t.Fatalf("%s: got %s by %s, %v; want %s", from, got, result.Stats.Strategy, err, want)
	}
}

func syncFails(t *testing.T, from, to string, options syncing, want ...string) {
	t.Helper()
	_, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), to, keyed(options))
	if err == nil || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("%.200s: got %v; want %q", from, err, want)
	}
}

func into(options rowdrift.TargetOptions) syncing { return syncing{Target: options} }

func (c *cluster) mirror(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	from := c.memory.newDatabase(t, "")
	// The query finds its table in the source's catalog.
	from.create(t, "a", "id smallint, v char(3)", "1, 'a'", "2, 'b'", "0, 'z'", "NULL, 'n'")
	first := from.url + "#(select * from a)"
	db.merges(t, first, into(rowdrift.TargetOptions{DryRun: true}), "+4 ~0 -0")
	db.holds(t, "SHOW TABLES", "")
	db.merges(t, first, syncing{}, "+4 ~0 -0")
	db.merges(t, from.values("id, v", "1, 'A'", "0, 'z'", "NULL, NULL", "4, 'd'"), syncing{}, "+1 ~2 -1")
	db.holds(t, all, "0,z / 1,A / 4,d / NULL,NULL")

	scoped := syncing{Diff: rowdrift.DiffOptions{Where: "id > 0"}, Target: rowdrift.TargetOptions{
		SCD: 3, Track: []string{"v"}, Deletes: rowdrift.DeletesFlag, AddColumns: true, AsOf: day(2),
	}}
	db.merges(t, from.values("id, v, w", "1, 'B', 5", "-1, 'x', 6"), scoped, "+0 ~1 -1")
	db.holds(t, all, "0,z,NULL,NULL,NULL,NULL / 1,B,5,A,d2,NULL / 4,d,NULL,NULL,NULL,d2 / NULL,NULL,NULL,NULL,NULL,NULL")
	db.merges(t, from.values("id, v", "4, 'd'"), into(rowdrift.TargetOptions{SCD: 3, Deletes: rowdrift.DeletesIgnore}), "+1 ~0 -0")
	db.holds(t, `SELECT COUNT(*), COUNT(deleted_at), (SELECT COUNT(*) FROM "t$snapshots") FROM t`, "4,0,4")
}

func (c *cluster) versions(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	rows := func(rows ...string) string { return db.values("id, v, note", rows...) }
	first := history(1)
	first.Target.Track = []string{"v"}
	db.merges(t, rows("'1', 'a', 'x'", "'2', 'b', 'x'", "NULL, 'n', 'x'"), first, "+3 ~0 -0")
	db.merges(t, rows("'1', 'a', 'y'", "NULL, 'm', 'x'"), history(2), "+0 ~2 -1")
	last := rows("'1', 'c', 'z'", "'2', 'b', 'x'", "NULL, 'm', 'x'", "'', 'e', 'x'")
	db.merges(t, last, history(3), "+2 ~1 -0")
	db.merges(t, last, history(4), "+0 ~0 -0")
	syncFails(t, last, db.url+"#t", history(2), "--as-of", "before its newest version")
	db.holds(t, "SELECT id, row_version, v, note, valid_from, valid_to, is_current FROM t",
		",1,e,x,d3,NULL,1 / 1,1,a,y,d1,d3,0 / 1,2,c,z,d3,NULL,1 / 2,1,b,x,d1,d2,0 / 2,2,b,x,d3,NULL,1 / NULL,1,n,x,d1,d2,0 / NULL,2,m,x,d2,NULL,1")
	expect(t, onlyLocal[:1], last, db.url+"#t", rowdrift.DiffOptions{}, "")
}

// adopted also has the clock behind the last version of a key.
func (c *cluster) adopted(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	soon := "'" + time.Now().AddDate(1, 0, 0).Format(time.DateOnly) + "'"
	db.create(t, "t", "id int, v int, since date, till date, live varchar", "1, 1, "+soon+", '9999-12-31', 'Y'", "2, 2, '2020-01-01', "+soon+", 'N'")
	db.merges(t, db.values("id, v", "1, 5", "2, 2"), into(rowdrift.TargetOptions{
		SCD: 2, HistoryColumns: rowdrift.HistoryColumns{From: "since", To: "till", Current: "live"}, OpenEnd: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
	}), "+1 ~1 -0")
	db.holds(t, "SELECT id, v, since = DATE "+soon+", till = DATE "+soon+", year(till) = 9999, live FROM t", "1,1,1,1,0,N / 1,5,1,0,1,Y / 2,2,0,1,0,N / 2,2,1,0,1,Y")
}

func (c *cluster) refusals(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	db.run(t, "CREATE TABLE t (id integer NOT NULL, v decimal(5,2), seen timestamp(6), v_previous decimal(5,1))", "INSERT INTO t (id, v) VALUES (1, 1), (2, 2)")
	target := db.url + "#t"
	good := db.values("id, v", "1, 5")
	for from, want := range map[string][]string{
		db.values("id, v", "1, 1", "3, 1.005"):                              {"key id=3", `column "v": 1.005`, "decimal(5,2)"},
		db.values("id", "1", "3000000000"):                                  {"key id=3000000000", "too large"},
		db.values("id, seen", "1, TIMESTAMP '2020-01-01 00:00:00.0000001'"): {"key id=1", `column "seen"`, "too precise"},
		db.values("id", "1", "NULL"):                                        {"key id=NULL", "does not allow"},
		db.values("id", "1", "2", "2"):                                      {"(source): key id=2 appears more than once"},
		db.values("id, v", "1, 1e0"):                                        {`column "v" is double`, "cast it"},
		db.url + "#(select 1 as id, 1 as v where false)":                    {"2 of its 2 rows", "is empty"},
		sqlite.newDatabase(t, "").create(t, "a", "id int", "1"):             {"same cluster", "--format sql"},
	} {
		syncFails(t, from, target, syncing{}, want...)
	}
	for want, options := range map[string]syncing{
		"--hash-column":   into(rowdrift.TargetOptions{HashColumn: "h"}),
		"earlier values":  into(rowdrift.TargetOptions{SCD: 3, Track: []string{"v"}, AddColumns: true}),
		"--tolerance":     {Diff: rowdrift.DiffOptions{Tolerance: "1"}},
		"--by diff":       {By: rowdrift.ByColumn("v")},
		"outside --where": {Diff: rowdrift.DiffOptions{Where: "v > 1"}},
	} {
		syncFails(t, good, target, options, want)
	}
	syncFails(t, good, db.url+"#u", into(rowdrift.TargetOptions{SCD: 2, SurrogateKey: "sk"}), "--surrogate-key")
	syncFails(t, db.values("id, v", `1, CAST(ROW(1) AS row("Upper" int))`), db.url+"#u", syncing{}, `column "v"`, "cast it")
	syncFails(t, good, c.URL("memory")+"#default.t", syncing{}, "connector memory", "Iceberg")
	asReader := strings.NewReplacer("admin", enginetest.TrinoReader)
	syncFails(t, asReader.Replace(good), asReader.Replace(target), syncing{}, "Access Denied", "granted")
	if _, err := rowdrift.Apply(t.Context(), lines("_op,id / D,1"), target, rowdrift.ApplyOptions{Diff: byID}); !strings.Contains(fmt.Sprint(err), "same cluster") {
		t.Errorf("apply: got %v", err)
	}
	db.holds(t, all, "1,1.00,NULL,NULL / 2,2.00,NULL,NULL")
	db.holds(t, "SHOW TABLES", "t")
}

// changingSource has sources that change when the state is stored, which is between the survey and the MERGE.
func (c *cluster) changingSource(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	db.create(t, "t", "id int, v int", "1, 1", "2, 2")
	const stored = "exists (select 1 from information_schema.tables where table_schema = current_schema and table_name = 'rowdrift_state')"
	syncFails(t, db.url+"#(select 1 as id, 5 as v where not "+stored+")", db.url+"#t", syncing{}, "changed during the run", "--max-deletes")
	db.run(t, "DROP TABLE rowdrift_state")
	syncFails(t, db.url+"#(select 1 as id, if("+stored+", 5.5, 5) as v)", db.url+"#t", syncing{}, "changed during the run", "does not fit")
	db.holds(t, all, "1,1 / 2,2")
}

// lostNode kills a node while a MERGE runs. Its source is endless only once the state is stored.
func (c *cluster) lostNode(t *testing.T) {
	if c.Borrowed() {
		t.Skip("the cluster is not this test's own")
	}
	db := c.iceberg.newDatabase(t, "")
	db.create(t, "t", "id bigint", "1")
	db.run(t, "CREATE TABLE rowdrift_state (target varchar, version integer, settings varchar, written_at varchar)")
	from := db.url + "#(select 2 as id union all select distinct a + b + c from (select max(version) as stored from rowdrift_state) " +
		"cross join unnest(sequence(1, coalesce(stored * 9999, 1))) xs (a) cross join unnest(sequence(1, coalesce(stored * 9999, 1))) ys (b) " +
		"cross join unnest(sequence(1, coalesce(stored * 9999, 1))) zs (c))"
	go func() {
		awaitRunning(t, db, "MERGE INTO \"iceberg\"%"+db.dbName, true)
		c.LoseWorker()
	}()
	syncFails(t, from, db.url+"#t", syncing{}, "(target)", "a node of the cluster was lost", "run again")
	// Queries fail until the coordinator has given the node up.
	var ids string
	for deadline := time.Now().Add(2 * time.Minute); ids == "" && time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		_ = db.QueryRowContext(t.Context(), "SELECT json_format(CAST(array_agg(id) AS json)) FROM t").Scan(&ids)
	}
	if ids != "[1]" {
		t.Errorf("the target holds %q", ids)
	}
}

// atOnce has two runs on one target, and a third that shares only their state table.
func (c *cluster) atOnce(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	db.create(t, "t", "id int", "1")
	from := db.values("id", "0", "1", "2")
	var failures [3]error
	var runs sync.WaitGroup
	for i, target := range []string{"#t", "#t", "#u"} {
		runs.Go(func() {
			_, failures[i] = rowdrift.Sync(t.Context(), rowdrift.Address(from), db.url+target, keyed(syncing{}))
		})
	}
	runs.Wait()
	if lost := cmp.Or(failures[0], failures[1]); failures[2] != nil || failures[0] != nil && failures[1] != nil || lost != nil && !strings.Contains(lost.Error(), "another program") {
		t.Errorf("got %v", failures)
	}
	db.holds(t, all, "0 / 1 / 2")
	db.holds(t, "SELECT target FROM rowdrift_state", "t / u")
}
