//go:build unix

package enginetest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func fileOf(t *testing.T, name string, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// mirrors syncs twice: the first run must have the counts, and leave nothing for the second or for a diff.
func mirrors(t *testing.T, from, to, want string) {
	t.Helper()
	for _, want := range []string{want, "+0 ~0 -0"} {
		result, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), to, keyed(syncing{}))
		if got := counts(result.Stats); err != nil || got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}
	expect(t, onlyLocal, from, to, byID, "")
	expect(t, onlyLocal, to, from, byID, "")
}

func TestJSONGoesIntoArrays(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.prepareTypes(t)
	var names, arrays, documents, fields, cells, literals, checks []string
	for i, c := range [][3]string{
		{"text[]", `["a","b c","","NULL",null,"{\"\\,"]`, `{a,"b c","","NULL",NULL,"{\"\\,"}`},
		{"text[]", `[]`, `{}`},
		{"int[]", `[[1,2],[3.0,null]]`, `{{1,2},{3,NULL}}`},
		{"positive[]", `[1]`, `{1}`},
		{"mood[]", `["ok"]`, `{ok}`},
		{"numeric[]", `[1.50,"2","NaN"]`, `{1.50,2,NaN}`},
		{"real[]", `[0.1,1e30]`, `{0.1,1e+30}`},
		{"boolean[]", `[true,false]`, `{t,f}`},
		{"uuid[]", `["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"]`, `{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}`},
		{"timestamptz[]", `["2031-01-10T09:00:00+03:00"]`, `{"2031-01-10 06:00:00+00"}`},
		{"date[]", `["2031-01-10"]`, `{2031-01-10}`},
		{"bytea[]", `["\\x00ff"]`, `{"\\x00ff"}`},
		{"jsonb[]", `[{"b":1,"a":[2]},"x",[1]]`, `{"{\"a\": [2], \"b\": 1}","\"x\"",[1]}`},
	} {
		name := fmt.Sprint("c", i)
		names = append(names, name)
		arrays = append(arrays, name+" "+c[0])
		documents = append(documents, name+" jsonb")
		fields = append(fields, `"`+name+`":`+c[1])
		cells = append(cells, `"`+strings.ReplaceAll(c[1], `"`, `""`)+`"`)
		literals = append(literals, "'"+c[1]+"'")
		checks = append(checks, name+" = '"+c[2]+"'")
	}
	list := func(first string, rest []string) string { return first + "," + strings.Join(rest, ",") }
	nulls := strings.Repeat(", NULL", len(names))
	served := db.create(t, "documents", list("id int PRIMARY KEY", documents), list("1", literals), "2"+nulls)
	for _, from := range []string{
		fileOf(t, "in.jsonl", list(`{"id":1`, fields)+"}", `{"id":2}`),
		fileOf(t, "in.csv", list("id", names), list("1", cells), "2"+strings.Repeat(",", len(names))),
		served,
	} {
		mirrors(t, from, db.create(t, "t", list("id int PRIMARY KEY", arrays), "1"+nulls), "+1 ~1 -0")
		for _, check := range checks {
			db.holds(t, "SELECT id FROM t WHERE "+check, "1")
		}
	}
	expect(t, waysTogether, served, db.url+"#t", byID, "")
}

func TestArraysGoIntoJSON(t *testing.T) {
	againstPostgres(t, engines, func(t *testing.T, db, pg *database) {
		from := pg.create(t, "a", "id int PRIMARY KEY, tags text[], n int[], at timestamptz[]",
			`1, '{a,"b c",NULL,1}', '{{1},{2}}', '{2031-01-10 06:00Z}'`, "2, '{}', '[0:0]={1}', NULL")
		document := map[bool]string{true: "json text", false: "json"}[db.testEngine == sqlite]
		to := db.create(t, "t", strings.ReplaceAll("id int PRIMARY KEY, tags ?, n ?, at ?", "?", document), "2, '{}', NULL, NULL")
		mirrors(t, from, to, "+1 ~1 -0")
		want := fileOf(t, "want.jsonl", `{"id":1,"tags":["a","b c",null,"1"],"n":[[1],[2]],"at":["2031-01-10T06:00:00Z"]}`)
		expect(t, onlyLocal, want, to, byID, "I2")
		db.holds(t, "SELECT tags FROM t WHERE id = 2", "[]")
	})
}

func TestArraysDifferFromOtherJSON(t *testing.T) {
	db := postgres.newDatabase(t, "")
	arrays := db.create(t, "t", "id int PRIMARY KEY, v text[]", "1, '{}'", "2, '{1}'", "3, '{NULL}'", "4, '{a,b}'", "5, NULL")
	documents := db.create(t, "a", "id int PRIMARY KEY, v jsonb", "1, '{}'", "2, '[1]'", `3, '["NULL"]'`, `4, '["b","a"]'`, "5, '[]'")
	expect(t, waysTogether, arrays, documents, byID, "U1 U2 U3 U4 U5")
	expect(t, onlyLocal, arrays, fileOf(t, "in.jsonl", `{"id":1,"v":{}}`, `{"id":2,"v":[1]}`, `{"id":4,"v":"{a,b}"}`), byID, "U1 U2 D3 D5")
	if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(documents), arrays, syncing{}); err == nil || !says(err, "is no array of the column's type, text[]") {
		t.Errorf("got %v", err)
	}
	for _, c := range [][2]string{
		{"int[]", "[1.5]"}, {"int[]", "[[]]"}, {"int[]", "[[1],[2,3]]"}, {"text[]", `[{}]`}, {"text[]", `[""\ud800""]`},
		{"numeric(5,2)[]", "[1.005]"}, {"real[]", "[0.123456789]"}, {"varchar(1)[]", `[""a ""]`}, {"timestamp[]", `[""2031-01-10T09:00:00+03:00""]`},
	} {
		db.create(t, "t", "id int PRIMARY KEY, v "+c[0])
		db.refuses(t, `id,v / 1,"`+c[1]+`"`, syncing{}, "key id=1", `"v"`)
	}
}

func TestFeedsFillArrays(t *testing.T) {
	db := postgres.newDatabase(t, "")
	to := db.create(t, "t", "id int PRIMARY KEY, v text[]", "1, '{a}'")
	feed := fileOf(t, "feed.jsonl",
		`{"op":"u","before":{"id":1,"v":["a"]},"after":{"id":1,"v":["a","b c"]},"source":{"connector":"postgresql","lsn":1,"ts_ms":1}}`,
		`{"op":"c","before":null,"after":{"id":2,"v":[]},"source":{"connector":"postgresql","lsn":2,"ts_ms":2}}`)
	if _, err := rowdrift.Apply(t.Context(), rowdrift.Address(feed), to, rowdrift.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	db.holds(t, all, `1,{a,"b c"} / 2,{}`)
}

func TestLogGivesArraysAsJSON(t *testing.T) {
	db := postgres.newDatabase(t, "")
	from := db.create(t, "a", "id int PRIMARY KEY, v text[]", "1, '{a}'")
	mirror := postgres.newDatabase(t, "")
	to := mirror.create(t, "t", "id int PRIMARY KEY, v jsonb")
	for _, change := range []string{"SELECT 1", `UPDATE a SET v = '{"b c"}'`} {
		db.run(t, change)
		if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), to, syncing{By: rowdrift.ByLog}); err != nil {
			t.Fatal(err)
		}
	}
	mirror.holds(t, all, `1,["b c"]`)
}
