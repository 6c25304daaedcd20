//go:build unix

package enginetest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/enginetest"
	"github.com/rowdrift/rowdrift/table"
)

// trinoTypes has two different values of each type, as in typeCase.
var trinoTypes = [][4]string{
	{"true", "true", "false", "false"},
	{"TINYINT '-128'", "-128", "TINYINT '7'", "7"},
	{"9007199254740993", "9007199254740993", "9007199254740992", "9007199254740992"},
	{"CAST(40 AS decimal(38,2))", "40.00", "-0.5", "-0.50"},
	{"REAL '0.1'", "0.1", "REAL '0.10000001'", "0.10000001"},
	{"0.3e0", "0.3", "0.30000000000000004e0", "0.30000000000000004"},
	{"nan()", "NaN", "-infinity()", "-Infinity"},
	{"1e300", "1e+300", "5e-324", "5e-324"},
	{"''", "", "' '", " "},
	{`'é,"😀'`, `é,"😀`, "'E'", "E"},
	{"CAST('K7' AS char(5))", "K7", "CAST(' K7' AS char(5))", " K7"},
	{"DATE '-0043-03-15'", "-0043-03-15", "DATE '12345-01-01'", "12345-01-01"},
	{"TIMESTAMP '2031-05-06 08:00:10.000'", "2031-05-06T08:00:10", "TIMESTAMP '2031-05-06 08:00:10.000000000001'", "2031-05-06T08:00:10.000000000001"},
	{"TIMESTAMP '2031-01-10 09:00:00.5 +03:00'", "2031-01-10T06:00:00.5Z", "TIMESTAMP '2031-01-10 09:00:00.5 UTC'", "2031-01-10T09:00:00.5Z"},
	{"TIME '08:00:00.50'", "08:00:00.5", "TIME '00:00:00'", "00:00:00"},
	{"TIME '08:00:00.0+02:00'", "08:00:00+02:00", "TIME '09:00:00.0+03:00'", "09:00:00+03:00"},
	{"INTERVAL '-14' MONTH", "P-1Y-2M", "INTERVAL '1' MONTH", "P1M"},
	{"INTERVAL '3 04:05:06.7' DAY TO SECOND", "P3DT4H5M6.7S", "INTERVAL '-1' SECOND", "PT-1S"},
	{"UUID 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "UUID '00000000-0000-0000-0000-000000000000'", "00000000-0000-0000-0000-000000000000"},
	{`JSON '{"a": 1}'`, `{"a":1}`, "JSON 'null'", "null"},
	{"x'00ff'", `\x00ff`, "x''", `\x`},
	{"IPADDRESS '192.0.2.1'", "192.0.2.1", "IPADDRESS '::1'", "::1"},
	{"ARRAY[1, NULL]", "[1,null]", "ARRAY[1]", "[1]"},
	{"CAST(ROW(MAP(ARRAY['k'], ARRAY[1])) AS row(m map(varchar, int)))", `{"m":{"k":1}}`, "CAST(ROW(NULL) AS row(m map(varchar, int)))", `{"m":null}`},
}

var waysInCluster = []way{{strategy: rowdrift.StrategyUnion}, {strategy: rowdrift.StrategyJoin}}

// totals counts without taking any change.
func (w way) totals(t interface{ Context() context.Context }, older, newer string, options rowdrift.DiffOptions) (table.Stats, error) {
	options.Strategy = w.strategy
	changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(older), rowdrift.Address(newer), options)
	if err != nil {
		return table.Stats{}, err
	}
	defer changes.Close()
	return changes.Stats()
}

// types has a row for each type in which only that differs, one in which all do, and two in which none does.
func (c *cluster) types(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	for name, differs := range map[string]string{"a": "false", "b": "id IN (-1, %d)"} {
		list := "id"
		for i, values := range trinoTypes {
			list += fmt.Sprintf(", CASE WHEN id = -3 THEN NULL WHEN %s THEN %s ELSE %s END AS c%d", strings.Replace(differs, "%d", fmt.Sprint(i), 1), values[2], values[0], i)
		}
		db.run(t, fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM UNNEST(sequence(-3, %d)) ids (id)", name, list, len(trinoTypes)-1))
	}
	for _, w := range append(waysInCluster[:2:2], way{rowdrift.StrategyJoin, rowdrift.CompareHash}) {
		changes, stats, err := w.diff(db.url+"#a", db.url+"#b", with(func(o *rowdrift.DiffOptions) { o.Sort = true }))
		if err != nil || len(changes) != len(trinoTypes)+1 || stats.Unchanged != 2 {
			t.Fatalf("%s: got %+v, %v", w, stats, err)
		}
		for i, values := range trinoTypes {
			if name := fmt.Sprint("c", i); changes[0].Before[name] != "'"+values[1]+"'" || changes[0].After[name] != "'"+values[3]+"'" || stats.Columns[name] != 2 {
				t.Errorf("%s: %q: got %s to %s, %d times", w, values, changes[0].Before[name], changes[0].After[name], stats.Columns[name])
			}
		}
	}
}

func (c *cluster) keys(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	// The repeat lies beyond the sample, and its rows are equal on both sides.
	db.run(t, "CREATE TABLE a AS SELECT x * 1000 + y AS id FROM UNNEST(sequence(0, 99)) xs (x), UNNEST(sequence(0, 999)) ys (y)")
	once := db.url + "#a"
	twice := db.url + "#(select * from a union all values 7)"
	expectError(t, waysInCluster[1:], once, twice, byID, "(new): key id=7 appears more than once")
	for _, w := range waysInCluster {
		for _, newer := range []string{twice, db.values("id", "-5", "-5")} {
			if _, err := w.totals(t, once, newer, byID); !strings.Contains(fmt.Sprint(err), "appears more than once") {
				t.Errorf("%s: %s: got %v", w, newer, err)
			}
		}
	}
	// Ten billion pairs would never be joined.
	constant := db.url + "#(select 1 as id from a)"
	expectError(t, waysInCluster[1:], constant, constant, byID, "(old): key id=1 appears more than once")
}

// counts holds the cluster's totals to those of the rules.
func (c *cluster) counts(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	older := db.values("id, v, w", "1e0, 1.5, 'a'", "nan(), 2, 'b'", "0e0, NULL, 'c'", "4e0, 4, ''", "5e0, 5, 'e'", "NULL, 6, 'f'")
	newer := db.values("id, v, w", "1e0, 1, 'a'", "nan(), 2, 'b'", "-0e0, 3, 'C'", "4e0, 4, NULL", "7e0, 5, 'e'", "NULL, 6, 'f'")
	notNull := with(func(o *rowdrift.DiffOptions) { o.Where = "id IS NOT NULL" })
	keyed := table.Stats{Inserted: 1, Updated: 3, Deleted: 1, Unchanged: 2, Columns: map[string]int64{"v": 2, "w": 2}}
	for _, test := range []struct {
		way
		options rowdrift.DiffOptions
		want    table.Stats
	}{
		{waysInCluster[0], byID, keyed},
		{waysInCluster[1], byID, keyed},
		{waysInCluster[1], notNull, table.Stats{Inserted: 1, Updated: 3, Deleted: 1, Unchanged: 1, Columns: keyed.Columns}},
		{way{}, rowdrift.DiffOptions{}, table.Stats{Inserted: 4, Deleted: 4, Unchanged: 2, Columns: map[string]int64{}}},
		{way{}, with(func(o *rowdrift.DiffOptions) { o.Tolerance = "1" }), table.Stats{Inserted: 1, Updated: 2, Deleted: 1, Unchanged: 3, Columns: map[string]int64{"v": 1, "w": 2}}},
	} {
		got, err := test.totals(t, older, newer, test.options)
		strategy := got.Strategy
		got.ColumnsAdded = nil
		got.ColumnsRemoved = nil
		got.Strategy = ""
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" || strategy == "local" {
			t.Errorf("%s, %+v: %v, by %s (-want +got):\n%s", test.way, test.options, err, strategy, diff)
		}
	}
}

func (c *cluster) acrossCatalogs(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	orders := c.URL("tpch") + "#tiny.orders"
	changed := db.url + "#(select orderkey, comment || '" + db.dbName + "' as comment from tpch.tiny.orders)"
	stats, err := way{}.totals(t, orders, changed, rowdrift.DiffOptions{Key: []string{"orderkey"}, Where: "abs(orderkey) > 0"})
	if err != nil || stats.Updated != 15_000 || stats.Strategy != "join" {
		t.Errorf("got %+v, %v", stats, err)
	}
	if most := c.mostRowsReturned(t, db); most != 1 {
		t.Errorf("a query returned %d rows", most)
	}
}

// mostRowsReturned looks at the last stage of each of rowdrift's queries that name the schema.
func (c *cluster) mostRowsReturned(t *testing.T, db *database) (rows int64) {
	err := db.QueryRowContext(t.Context(), "SELECT MAX(output_rows) FROM system.runtime.queries JOIN system.runtime.tasks USING (query_id) "+
		"WHERE source = 'rowdrift' AND stage_id LIKE '%.0' AND query NOT LIKE '%information_schema%' AND query LIKE '%"+db.dbName+"%'").Scan(&rows)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// againstPostgres has so many equal rows that checksum keeps to its strategy only if both engines digest every type alike.
func (c *cluster) againstPostgres(t *testing.T) {
	db := c.iceberg.newDatabase(t, "")
	pg := postgres.newDatabase(t, "")
	const list = `n AS id, 'é' || CAST(n AS varchar) AS name, CAST(n * 0.25 AS decimal(9,3)) AS amount, CAST(n AS double precision) / 7 AS ratio, CAST(n * 0.1 AS real) AS narrow,
		n % 2 = 0 AS even, DATE '2031-05-06' AS day, TIMESTAMP '2031-05-06 08:00:10.120' AS stamp, TIME '08:00:00' AS clock, NULLIF(n, n) AS nothing,
		CAST('2031-05-06 08:00:00 +03:00' AS timestamp(6) with time zone) AS instant, CAST('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' AS uuid) AS tag`
	db.run(t, "CREATE TABLE a AS SELECT "+list+", x'00ff' AS bytes, 0.1e0 AS tenth FROM UNNEST(sequence(1, 5000)) ns (n)")
	pg.run(t, "CREATE TABLE a AS SELECT "+list+`, '\x00ff'::bytea AS bytes, 0.1 AS tenth FROM generate_series(2, 5001) n`, "UPDATE a SET ratio = ratio + 1e-12 WHERE id = 70")
	changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(pg.url+"#a"), rowdrift.Address(db.url+"#a"), byID)
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	// The table was opened before this.
	db.run(t, "DELETE FROM a")
	if stats, err := changes.Stats(); err != nil || counts(stats) != "+1 ~1 -1" || stats.Unchanged != 4998 || stats.Strategy != "checksum" {
		t.Errorf("got %+v, %v", stats, err)
	}
}

func (c *cluster) faults(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	good := db.values("id", "1")
	local := waysApart[1:2]
	db.create(t, "hidden", "id int")
	closed, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	_ = closed.Close()
	for address, want := range map[string][]string{
		"trino://ann:secret@" + closed.Addr().String() + "/c?request_retry_max_attempts=1#s.t": {"cannot connect", "server is running"},
		strings.Replace(db.url, "admin", "ann:secret", 1) + "?ssl=false#t":                     {"only over TLS"},
		strings.Replace(db.url, "admin", enginetest.TrinoReader, 1) + "#hidden":                {"Access Denied", "granted"},
		db.url + "?sslmode=require#t":               {`unknown option "sslmode"`},
		db.url + "?extra_credentials=secret#t":      {"invalid option"},
		c.URL("nope") + "#s.t":                      {"nope", "catalog's name"},
		c.URL("memory") + "#t":                      {"names no schema"},
		db.url + "#hiden":                           {"no such table", `did you mean "hidden"`},
		db.url + "#(select nope)":                   {"nope", "COLUMN_NOT_FOUND"},
		db.values("id, v", "1, empty_approx_set()"): {`column "v" has the type hyperloglog`, "--ignore"},
		db.values("id, v", "1, ARRAY[x'00']"):       {`column "v" has the type array(varbinary)`, "--ignore"},
		db.url + "#(select 1 / (n - n) as id from unnest(sequence(1, 3)) ns (n))": {"Division by zero"},
	} {
		expectError(t, local, address, good, byID, append(want, "(old)")...)
	}
}

// endless is a query that runs on both nodes until it is stopped. It is known by its mark.
func endless(mark string) string {
	return "#(select orderkey as id from tpch.sf10000.orders where comment = '" + mark + "')"
}

func awaitRunning(t *testing.T, db *database, mark string, want bool) {
	query := "SELECT COUNT(*) > 0 FROM system.runtime.queries WHERE state = 'RUNNING' AND source = 'rowdrift' AND query NOT LIKE '%LIMIT 0' AND query LIKE '%" + mark + "%'"
	got := !want
	for deadline := time.Now().Add(time.Minute); got != want && time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		_ = db.QueryRowContext(t.Context(), query).Scan(&got)
	}
	if got != want {
		t.Errorf("the query is running: %t", got)
	}
}

func (c *cluster) cancelling(t *testing.T) {
	db := c.memory.newDatabase(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	changes, err := rowdrift.Diff(ctx, rowdrift.Address(db.url+endless(db.dbName)), rowdrift.Address(db.values("id", "1")), byID)
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	go func() {
		awaitRunning(t, db, db.dbName, true)
		cancel()
	}()
	if _, err := changes.Stats(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	awaitRunning(t, db, db.dbName, false)
}
