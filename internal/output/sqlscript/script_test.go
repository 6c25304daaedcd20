package sqlscript_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/output/outputtest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

func scriptOf(t *testing.T, f *outputtest.Fixture, dialect string) string {
	t.Helper()
	return string(f.Write(t, output.Options{Format: "sql", Dialect: dialect, Dialects: open.Dialects()}))
}

func TestSQLTurnsOldIntoNew(t *testing.T) {
	const (
		create = "create table t (id integer unique, v text unique); insert into t values (null, 'a'), (2, 'b'), (3, 'c');"
		show   = "select quote(id), quote(v) from t order by id;"
	)
	// In the order of the stream, each change would take a value that is still in use.
	f := outputtest.NewText().Add(table.Insert, "4", "a").Update([]string{outputtest.Null, "a"}, []string{outputtest.Null, "b"}).Add(table.Delete, "2", "b")
	f.Add(table.Unchanged, "3", "c").Add(table.Insert, "5", "").Add(table.Insert, "6", outputtest.Null)
	script := scriptOf(t, f, "sqlite")
	outputtest.Expect(t, "table", outputtest.SQLite(t, create, script, show), "NULL|'b'\n3|'c'\n4|'a'\n5|''\n6|NULL\n")
	for _, end := range []int{strings.Index(script, " WHERE"), strings.Index(script, "COMMIT")} {
		outputtest.Expect(t, "after a script that was cut off", outputtest.SQLite(t, create, script[:end], show), "NULL|'a'\n2|'b'\n3|'c'\n")
	}
}

func TestSQLWithoutKeyDeletesOneRow(t *testing.T) {
	f := outputtest.New(outputtest.Column("rowid", table.Integer), outputtest.Column("v", table.Text)).Add(table.Delete, outputtest.Null, "x")
	f.Shape.Schema.Key = nil
	got := outputtest.SQLite(t, "create table t (rowid, v collate nocase); insert into t (v) values ('X'), ('x'), ('x');", scriptOf(t, f, "sqlite"), "select v from t;")
	outputtest.Expect(t, "table", got, "X\nx\n")
}

func TestSQLKeepsValuesInSQLite(t *testing.T) {
	f := outputtest.New(outputtest.Column("id", table.Integer), source.Column{Name: "v", Mixed: true})
	lines := strings.Repeat("é\r\n\x00", 1500)
	f.Add(table.Insert, "1", outputtest.Mixed(table.Float, "2")).Add(table.Insert, "2", outputtest.Mixed(table.Binary, `\x00ff`)).Add(table.Insert, "3", outputtest.Mixed(table.Text, "7"))
	f.Add(table.Insert, "4", outputtest.Mixed(table.Integer, "9007199254740993")).Add(table.Insert, "5", outputtest.Mixed(table.Text, lines))
	got := outputtest.SQLite(t, "create table t (id, v);", scriptOf(t, f, "sqlite"), "select iif(id < 5, quote(v), hex(v)) from t;")
	outputtest.Expect(t, "table", got, fmt.Sprintf("2.0\nX'00FF'\n'7'\n9007199254740993\n%X\n", lines))
}

func TestSQLDeletesOneRowInEachDialect(t *testing.T) {
	f := outputtest.NewText().Add(table.Delete, "1", outputtest.Null)
	f.Shape.Schema.Key = nil
	for dialect, want := range map[string]string{
		"postgres":  `BEGIN;|DELETE FROM "t" WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM "t" WHERE "id" = 1 AND "v" IS NULL LIMIT 1);|COMMIT;|`,
		"mysql":     "START TRANSACTION;|DELETE FROM `t` WHERE `id` = 1 AND `v` IS NULL LIMIT 1;|COMMIT;|",
		"sqlserver": "BEGIN TRANSACTION;|DELETE TOP (1) FROM [t] WHERE [id] = 1 AND [v] IS NULL;|COMMIT TRANSACTION;|",
		"oracle":    `SET EXITCOMMIT OFF|SET DEFINE OFF|DELETE FROM "t" WHERE "id" = 1 AND|  "v" IS NULL AND ROWNUM = 1;|COMMIT;|`,
	} {
		if got := strings.ReplaceAll(scriptOf(t, f, dialect), "\n", "|"); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %s", dialect, got)
		}
	}
}

func TestSQLFollowsTheOldTable(t *testing.T) {
	f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("on", table.Integer), outputtest.Column("zip", table.Integer))
	f.Shape.Before.Dialect, _ = open.Dialects().Named("trino")
	f.Shape.Before.Table = []string{"shop", "orders"}
	f.Shape.Before.Columns[1] = outputtest.Column("Active", table.Boolean)
	f.Shape.Before.Columns[2] = outputtest.Column("zip", table.Text)
	f.Update([]string{"1", "false", "x"}, []string{"1", "1", "90210"})
	outputtest.Expect(t, "script", scriptOf(t, f, ""), `UPDATE "shop"."orders" SET "Active" = TRUE, "zip" = '90210' WHERE "id" = 1;`+"\n")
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
		f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("v", c.to)).Add(table.Insert, "1", c.text)
		f.Shape.After.Columns[1].Kind = c.from
		f.Shape.Zone = time.FixedZone("", 2*60*60)
		f.Shape.After.Style = func(int) value.Style { return value.Style{Dates: value.DayFirst, Decimal: value.DecimalComma} }
		out, err := f.Try(t, output.Options{Format: "sql", Dialect: "postgres", Dialects: open.Dialects()})
		if got := fmt.Sprint(string(out), err); !strings.Contains(got, c.contains) {
			t.Errorf("%s as %s: got %s", c.text, c.to, got)
		}
	}
}

func TestSQLRefusesWhatTheEngineCannotHold(t *testing.T) {
	f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("v", table.Float)).Add(table.Insert, "1", "1").Add(table.Insert, "2", "NaN")
	out, err := f.Try(t, output.Options{Format: "sql", Dialect: "mysql", Dialects: open.Dialects()})
	if len(out) > 0 || err == nil || !strings.Contains(err.Error(), `row id=2, column "v", as SQL: mysql has no float such as NaN`) {
		t.Errorf("got %q, %v", out, err)
	}
}
