package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// chosenRun is a sync after its choice. The names and the patterns are separated by spaces.
func chosenRun(from, to, include, exclude string) (*schemaRun, error) {
	r := &schemaRun{from: schemaOf(from), to: schemaOf(to)}
	r.spec = Spec{Command: CommandSync, Choice: Choice{Include: strings.Fields(include), Exclude: strings.Fields(exclude)}}
	r.pairs = pairTables(r.from, r.to)
	return r, r.choose(false)
}

func TestPatternsChooseTables(t *testing.T) {
	const tables = "a1 A2 a[1] /bic/b Twin twin view1"
	for _, c := range []struct{ include, exclude, want string }{
		{"a?", "", "a1 A2"},
		{"A[!1]", "", "A2"},
		{PatternOf("a[1]"), "", "a[1]"},
		{"*b", "", "/bic/b"},
		{"tw*", "", "twin"},
		{"", "Twin a* view1 old tmp_*", "/bic/b twin"},
		{"a1 twinn", "", `--tables: "twinn" matches no table; did you mean "Twin"?`},
		{"TWIN", "", `--tables: "TWIN" matches no table`},
		{"old", "", `--tables: "old" matches no table of the source`},
		{"view1", "", `--tables: "view1" matches only a view`},
		{"a[1]", "", `--tables: as a pattern, "a[1]" does not match the table of that name; write it as a\[1]`},
		{"", "a[1]", `--exclude-tables: as a pattern, "a[1]" does not match`},
		{"", "main.a*", `--exclude-tables: "main.a*" matches no table; give names without their schema`},
		{"", "a*;twin", `--exclude-tables: "a*;twin" matches no table`},
		{"", "[twin]", `--exclude-tables: "[twin]" matches no table`},
		{"", "a3", `--exclude-tables: no table is named "a3"`},
		{"a1", "a*", "the choice (only tables that match a1; no tables that match a*) leaves no table"},
	} {
		r, err := chosenRun(tables, "old", c.include, c.exclude)
		var names []string
		for _, p := range r.pairs {
			names = append(names, p.name())
		}
		if got := strings.Join(names, " "); err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestCascadesAreFollowedThroughTablesThatAreLeftOut(t *testing.T) {
	// b>a deletes from b with a, b~a sets NULL, and b-a does nothing. x and y are left out, and z is only in the target.
	for keys, want := range map[string]string{
		"x>a b>x":         "x b",
		"x>a y>x b~y":     "x b",
		"x>a a~x":         "x a",
		"z>a x>a z>x b>z": "x b",
		"x>a y>x x>y":     " ",
		"x~a b>x":         " ",
		"x>a b-x":         " ",
		"b>a x>b":         " ",
	} {
		r, err := chosenRun("a b x y", "a b x y z", "", "x y")
		if err != nil {
			t.Fatal(err)
		}
		for key := range strings.FieldsSeq(keys) {
			r.to.Keys = append(r.to.Keys, engine.ForeignKey{
				Child: address.TableName{Name: key[:1]}, Parent: address.TableName{Name: key[2:]}, Cascades: key[1] != '-', Deletes: key[1] == '>',
			})
		}
		if through, reached := r.cascadeThroughLeftOut(address.TableName{Name: "a"}); through+" "+reached != want {
			t.Errorf("%s: got %q and %q", keys, through, reached)
		}
	}
}

func TestEntryCannotChangeTheRun(t *testing.T) {
	shared := Spec{Command: CommandSync, AllTables: true, Notify: func(string) {}}
	for name, change := range map[string]func(*Spec){
		"DryRun": func(own *Spec) { own.DryRun = true },
		"Reset":  func(own *Spec) { own.Target.Reset = true },
		"Memory": func(own *Spec) { own.Resources.Memory = 1 << 30 },
	} {
		own := shared
		change(&own)
		spec := shared
		spec.Entries = []Entry{NewEntry("t", shared, own)}
		if err := spec.Check(); err == nil || !strings.Contains(err.Error(), `table "t": it changes an option of the whole run`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestChosenTablesMayComeAndGoBetweenPasses(t *testing.T) {
	dir := t.TempDir()
	create := func(database string, names ...string) {
		for _, name := range names {
			rows := Records(name, [][]string{{"id"}, {"1"}})
			to := Table{Address: filepath.Join(dir, database) + "#" + name}
			if _, err := Sync(t.Context(), Spec{Command: CommandSync, From: rows, To: to, Rules: Rules{Key: []string{"id"}}}); err != nil {
				t.Fatal(err)
			}
		}
	}
	create("shop.db", "a1", "b", "c")
	create("later.db", "a1", "a2", "c")

	var hints, got []string
	spec := Spec{Command: CommandSync, Every: time.Millisecond, Choice: Choice{Include: []string{"a*", "b"}}}
	spec.Notify = func(hint string) { hints = append(hints, hint) }
	spec.SetTables(filepath.Join(dir, "shop.db#*"), filepath.Join(dir, "dw.db#*"))
	for results, err := range FollowTables(t.Context(), spec) {
		if err != nil {
			t.Fatal(err)
		}
		var pass []string
		for _, result := range results {
			pass = append(pass, fmt.Sprint(result.Name, " ", result.Status))
		}
		got = append(got, strings.Join(pass, ", "))
		if len(got) == 3 {
			break
		}
		if len(got) == 1 {
			if err := os.Rename(filepath.Join(dir, "later.db"), filepath.Join(dir, "shop.db")); err != nil {
				t.Fatal(err)
			}
		}
	}
	want := []string{"a1 created, b created", "a1 equal, a2 created, b only_target", "a1 equal, a2 equal, b only_target"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if len(hints) != 1 || !strings.Contains(hints[0], `"b" matches no table of the source`) {
		t.Errorf("got the hints %q", hints)
	}
}
