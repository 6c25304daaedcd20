//go:build unix

package enginetest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift"
)

// chance is what differs from run to run in a statement, and what a golden file has for it.
var chance = [][2]string{
	{`'[A-Z2-7]{13}'`, "'SALT'"}, {`, \d{18,19}\)`, ", 999999999999999999)"}, {`rowdrift_key_\w+`, "rowdrift_key_0"}, {`, 0\) IN \(\d+\)`, ", 0) IN (0)"}, {`'\{"scd".*\}'`, "'{…}'"},
	{`CONTEXT_INFO 0x\w+`, "CONTEXT_INFO 0x00"}, {`'20\d\d-\d\d-\d\dT[\d:]+Z'`, "'2020-01-01T00:00:00Z'"},
}

// transcript collects each statement the first time that a driver gets it.
type transcript struct {
	*vendor
	seen map[string]bool
	text strings.Builder
}

// of sorts the statements of a step in which two sessions work at once.
func (s *transcript) of(title string, sorted bool, step func()) {
	var mutex sync.Mutex
	var statements []string
	s.h2.Intercept(func(statement string) error {
		for _, varying := range chance {
			statement = regexp.MustCompile(varying[0]).ReplaceAllString(statement, varying[1])
		}
		mutex.Lock()
		defer mutex.Unlock()
		if !s.seen[statement] {
			s.seen[statement] = true
			statements = append(statements, strings.TrimSuffix(statement, ";")+";\n")
		}
		return nil
	})
	step()
	s.h2.Intercept(nil)
	if sorted {
		slices.Sort(statements)
	}
	fmt.Fprintf(&s.text, "-- %s\n\n%s\n", title, strings.Join(statements, "\n"))
}

// statements holds what is sent to a server to a golden file, which is there to be read against the vendor's manuals.
func (v *vendor) statements(t *testing.T) {
	db := v.onH2(t)
	s := &transcript{vendor: v, seen: map[string]bool{}}
	const columns = "id varchar(9), v int"
	older := db.create(t, "a", columns, "'1', 1", "'2', 2")
	newer := db.create(t, "b", columns, "'1', 1", "'2', 3")
	typed, _ := v.typed(t, db, "typed")
	for _, w := range waysTogether[1:] {
		s.of("diff by "+w.String(), true, func() { expect(t, []way{w}, older, newer, byID, "U2") })
	}
	s.of("diff of each type", true, func() { expect(t, waysTogether[1:4], typed, typed, byID, "") })
	s.of("diff with a query", true, func() { expect(t, onlyLocal[1:], older, db.url+"#(select * from a)", byID, "") })
	db.run(t, "UPDATE STANDIN.FACTS SET "+v.pick("characters = 'WE8MSWIN1252'", "code_page = NULL"))
	s.of("diff without UTF-8", true, func() { expect(t, waysTogether[2:3], older, newer, byID, "U2") })
	db.run(t, "UPDATE STANDIN.FACTS SET "+v.pick("characters = 'AL32UTF8'", "code_page = 65001"))

	s.of("a new history", false, func() { db.sync(t, "id,v / 1,a / 2,b", history(1), "+2 ~0 -0") })
	s.of("versions", false, func() { db.sync(t, "id,v / 1,x / ,c", history(2), "+1 ~1 -1") })
	db.run(t, "DROP TABLE t")
	db.create(t, "t", "id int "+v.pick("", "IDENTITY ")+"PRIMARY KEY, v ="+v.pick("CLOB", "varchar(max)")+", n int NOT NULL UNIQUE", "1, 'a', 1", "2, 'b', 2", "3, 'c', 3")
	s.of("a mirror that gains a column, and whose unique values swap", false, func() {
		options := syncing{Target: rowdrift.TargetOptions{AddColumns: true, Reset: true}}
		db.sync(t, "id,v,n,w / 1,a,2,x / 2,b,1,x / 4,"+strings.Repeat("long", 600)+",4,", options, "+1 ~2 -1")
	})
	s.of("a change file", false, func() { db.apply(t, "_op,id,v,n,w / D,1,a,2,x / I,5,e,4,x", rowdrift.ApplyOptions{}, "key id=5") })
	s.of("a table of each type", true, func() { mustCopy(t, typed, db.url+"#copy", syncing{}, "+2 ~0 -0") })
	f := v.stamped(t, db)
	s.of("row versions", true, func() {
		f.after(t, "+40 ~0 -0 local")
		f.after(t, "+0 ~0 -0 rowversion")
	})
	if v.isOracle() {
		view := subscriberView(t, db)
		to := sqlite.newDatabase(t, "").create(t, "t", "id int primary key, v text, w text", "1, NULL, NULL")
		s.of("a subscription", false, func() {
			if _, err := rowdrift.Apply(t.Context(), rowdrift.Address(view), to, rowdrift.ApplyOptions{OracleSubscription: "sub"}); err != nil {
				t.Error(err)
			}
		})
	}
	from, to := v.tiedTables(t)
	s.of("a whole schema", true, func() { syncSchema(t, from, to) })

	path := filepath.Join("testdata", v.name+".sql")
	if os.Getenv("UPDATE_SCRIPTS") != "" {
		if err := os.WriteFile(path, []byte(s.text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(s.text.String(), "\n")); diff != "" {
		t.Errorf("check the new statements against the manuals, then run with UPDATE_SCRIPTS=1 (-want +got):\n%s", diff)
	}
}
