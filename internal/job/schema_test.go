package job

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/table"
)

// schemaOf takes names separated by spaces. One that starts with "view" is a view.
func schemaOf(names string) *open.Schema {
	schema := &open.Schema{IsBase: map[address.TableName]bool{}}
	for name := range strings.FieldsSeq(names) {
		one := address.TableName{Name: name}
		schema.Tables = append(schema.Tables, one)
		schema.IsBase[one] = !strings.HasPrefix(name, "view")
	}
	return schema
}

func TestTablesPairByName(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"b a", "c B", "a: b:B :c"},
		{"Orders orders", "orders", "Orders:? orders:orders"},
		{"orders", "ORDERS Orders", ":ORDERS? :Orders? orders:?"},
		{"view1 view2 view3", "VIEW1 view2", "view1:VIEW1"},
	} {
		var got []string
		for _, p := range pairTables(schemaOf(c.from), schemaOf(c.to)) {
			text := p.from.Name + ":" + p.to.Name
			if p.ambiguous {
				text += "?"
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s and %s: got %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestForeignKeysGroupTables(t *testing.T) {
	// f is only in the target, so the keys to it connect nothing.
	pairs := pairTables(schemaOf("a b c d e"), schemaOf("a b c d e f"))
	var keys []engine.ForeignKey
	for key := range strings.FieldsSeq("b>e c>c d>b e>d a>f c>f") {
		child, parent, _ := strings.Cut(key, ">")
		keys = append(keys, engine.ForeignKey{Child: address.TableName{Name: child}, Parent: address.TableName{Name: parent}})
	}
	var got []string
	for _, g := range groupByForeignKeys(pairs, keys) {
		got = append(got, fmt.Sprintf("%v with %d", g.indexes, len(g.keys)))
	}
	if want := []string{"[1 3 4] with 3", "[0] with 0", "[2] with 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachTableGetsTheOptionsForItsColumns(t *testing.T) {
	shared := func() Rules {
		return Rules{
			Ignore:     []string{"other", "Loaded"},
			Types:      map[string]table.Kind{"other": table.Text, "amount": table.Text},
			Tolerances: map[string]string{"other": "1"},
			Trim:       true,
		}
	}
	var notes []string
	r := schemaRun{spec: Spec{AllTables: true, Rules: shared(), Notify: func(note string) { notes = append(notes, note) }}}
	spec := r.tableSpec(pair{from: address.TableName{Name: "orders"}, columns: columnSet{"loaded": true, "amount": true}})
	spec.Notify("a hint")

	want := Rules{Ignore: []string{"Loaded"}, Types: map[string]table.Kind{"amount": table.Text}, Tolerances: map[string]string{}, Trim: true}
	if spec.AllTables || !reflect.DeepEqual(spec.Rules, want) {
		t.Errorf("got %+v", spec)
	}
	if !reflect.DeepEqual(r.spec.Rules, shared()) {
		t.Errorf("the run's own options became %+v", r.spec.Rules)
	}
	if !slices.Equal(notes, []string{"orders: a hint"}) {
		t.Errorf("got the notes %q", notes)
	}
}

func TestParallelTablesShareTheMemory(t *testing.T) {
	const megabyte = 1 << 20
	for _, c := range []struct {
		tables, limit int
		memory, share int64
	}{
		{tables: 5, limit: 5, memory: 128 * megabyte, share: 64 * megabyte},
		{tables: 5, limit: 1, memory: 128 * megabyte, share: 128 * megabyte},
		{tables: 1, limit: 5, memory: 128 * megabyte, share: 128 * megabyte},
		{tables: 5, limit: 5, memory: 32 * megabyte, share: 32 * megabyte},
	} {
		r := schemaRun{spec: Spec{Resources: Resources{Memory: c.memory, Workers: 4}}}
		var total atomic.Int64
		r.runParallel(c.tables, c.limit, func(int) { total.Add(r.tableSpec(pair{}).Resources.Memory) })
		if got := total.Load(); got != int64(c.tables)*c.share {
			t.Errorf("%+v: the tables got %d bytes in all", c, got)
		}
	}
}
