package output_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// sqlite runs each script in a session of its own on one new database, and returns what they print.
func sqlite(t *testing.T, scripts ...string) string {
	t.Helper()
	database := filepath.Join(t.TempDir(), "test.db")
	var printed strings.Builder
	for _, script := range scripts {
		cmd := exec.CommandContext(t.Context(), need(t, "sqlite3"), "-bail", "-batch", database)
		cmd.Stdin = strings.NewReader(script)
		out, _ := cmd.CombinedOutput() // an error's message is among what is printed
		printed.Write(out)
	}
	return printed.String()
}

func (f *fixture) script(t *testing.T, dialect string) string {
	t.Helper()
	return string(f.write(t, output.Options{Format: "sql", Dialect: dialect, Dialects: open.Dialects()}))
}

func TestSQLTurnsOldIntoNew(t *testing.T) {
	const (
		create = "create table t (id integer unique, v text unique); insert into t values (null, 'a'), (2, 'b'), (3, 'c');"
		show   = "select quote(id), quote(v) from t order by id;"
	)
	// In the order of the stream, each change would take a value that is still in use.
	f := textFixture().add(table.Insert, "4", "a").update([]string{null, "a"}, []string{null, "b"}).add(table.Delete, "2", "b")
	script := f.add(table.Unchanged, "3", "c").add(table.Insert, "5", "").add(table.Insert, "6", null).script(t, "sqlite")
	expect(t, "table", sqlite(t, create, script, show), "NULL|'b'\n3|'c'\n4|'a'\n5|''\n6|NULL\n")
	for _, end := range []int{strings.Index(script, " WHERE"), strings.Index(script, "COMMIT")} {
		expect(t, "after a script that was cut off", sqlite(t, create, script[:end], show), "NULL|'a'\n2|'b'\n3|'c'\n")
	}
}

func TestSQLWithoutKeyDeletesOneRow(t *testing.T) {
	f := newFixture(column("rowid", table.Integer), column("v", table.Text)).add(table.Delete, null, "x")
	f.shape.Schema.Key = nil
	got := sqlite(t, "create table t (rowid, v collate nocase); insert into t (v) values ('X'), ('x'), ('x');", f.script(t, "sqlite"), "select v from t;")
	expect(t, "table", got, "X\nx\n")
}

func TestSQLKeepsValuesInSQLite(t *testing.T) {
	f := newFixture(column("id", table.Integer), source.Column{Name: "v", Mixed: true})
	lines := strings.Repeat("é\r\n\x00", 1500)
	f.add(table.Insert, "1", mixed(table.Float, "2")).add(table.Insert, "2", mixed(table.Binary, `\x00ff`)).add(table.Insert, "3", mixed(table.Text, "7"))
	f.add(table.Insert, "4", mixed(table.Integer, "9007199254740993")).add(table.Insert, "5", mixed(table.Text, lines))
	got := sqlite(t, "create table t (id, v);", f.script(t, "sqlite"), "select iif(id < 5, quote(v), hex(v)) from t;")
	expect(t, "table", got, fmt.Sprintf("2.0\nX'00FF'\n'7'\n9007199254740993\n%X\n", lines))
}

func TestSQLDeletesOneRowInEachDialect(t *testing.T) {
	f := textFixture().add(table.Delete, "1", null)
	f.shape.Schema.Key = nil
	for dialect, want := range map[string]string{
		"postgres":  `BEGIN;|DELETE FROM "t" WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM "t" WHERE "id" = 1 AND "v" IS NULL LIMIT 1);|COMMIT;|`,
		"mysql":     "START TRANSACTION;|DELETE FROM `t` WHERE `id` = 1 AND `v` IS NULL LIMIT 1;|COMMIT;|",
		"sqlserver": "BEGIN TRANSACTION;|DELETE TOP (1) FROM [t] WHERE [id] = 1 AND [v] IS NULL;|COMMIT TRANSACTION;|",
		"oracle":    `SET EXITCOMMIT OFF|SET DEFINE OFF|DELETE FROM "t" WHERE "id" = 1 AND|  "v" IS NULL AND ROWNUM = 1;|COMMIT;|`,
	} {
		if got := strings.ReplaceAll(f.script(t, dialect), "\n", "|"); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %s", dialect, got)
		}
	}
}

func TestSQLFollowsTheOldTable(t *testing.T) {
	f := newFixture(column("id", table.Integer), column("on", table.Integer), column("zip", table.Integer))
	f.shape.Before.Dialect, _ = open.Dialects().Named("trino")
	f.shape.Before.Table = []string{"shop", "orders"}
	f.shape.Before.Columns[1] = column("Active", table.Boolean)
	f.shape.Before.Columns[2] = column("zip", table.Text)
	f.update([]string{"1", "false", "x"}, []string{"1", "1", "90210"})
	expect(t, "script", f.script(t, ""), `UPDATE "shop"."orders" SET "Active" = TRUE, "zip" = '90210' WHERE "id" = 1;`+"\n")
}

func TestSQLConvertsToTheOldColumnsType(t *testing.T) {
	for _, c := range []struct {
		from     table.Kind
		text     string
		to       table.Kind
		contains string
	}{
		{table.Text, "1.234,50", table.Decimal, "(1, 1234.50)"},
		{table.Text, "03/04/2026", table.Date, "(1, DATE '2026-04-03')"},
		{table.Text, "yes", table.Boolean, "(1, TRUE)"},
		{table.Text, "", table.Integer, "(1, NULL)"},
		{table.Boolean, "true", table.Integer, "(1, 1)"},
		{table.Text, "2026-01-05 08:00", table.Instant, "TIMESTAMPTZ '2026-01-05 06:00:00 +00:00'"},
		{table.Instant, "2026-01-05T08:00:00Z", table.Timestamp, "TIMESTAMP '2026-01-05 10:00:00'"},
		{table.Decimal, "1.5", table.Integer, "column is integer, which 1.5 is not"},
		{table.Timestamp, "2026-01-05T08:00:00", table.Date, "column is date, which 2026-01-05T08:00:00 is not"},
	} {
		f := newFixture(column("id", table.Integer), column("v", c.to)).add(table.Insert, "1", c.text)
		f.shape.After.Columns[1].Kind = c.from
		f.shape.Zone = time.FixedZone("", 2*60*60)
		f.shape.After.Style = func(int) value.Style { return value.Style{Dates: value.DayFirst, Decimal: value.DecimalComma} }
		out, err := f.try(t, output.Options{Format: "sql", Dialect: "postgres", Dialects: open.Dialects()})
		if got := fmt.Sprint(string(out), err); !strings.Contains(got, c.contains) {
			t.Errorf("%s as %s: got %s", c.text, c.to, got)
		}
	}
}

func TestSQLRefusesWhatTheEngineCannotHold(t *testing.T) {
	f := newFixture(column("id", table.Integer), column("v", table.Float)).add(table.Insert, "1", "1").add(table.Insert, "2", "NaN")
	out, err := f.try(t, output.Options{Format: "sql", Dialect: "mysql", Dialects: open.Dialects()})
	if len(out) > 0 || err == nil || !strings.Contains(err.Error(), `row id=2, column "v", as SQL: mysql has no float such as NaN`) {
		t.Errorf("got %q, %v", out, err)
	}
}
