//go:build unix

package enginetest_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/table"
)

// portableType is a type that every engine has, with values that all spell alike.
type portableType struct {
	postgres, mysql, sqlite string
	// values is nil for text, which takes the generated ones.
	values []string
}

var portableTypes = []portableType{
	{"text", "varchar(200)", "text", nil},
	{"varchar(200)", "text", "text collate nocase", nil},
	{"bigint", "bigint", "integer", []string{"0", "1", "-1", "10", "251", "252", "9007199254740993", "9007199254740992", "-9223372036854775808"}},
	{"numeric(9,2)", "decimal(12,2)", "numeric", []string{"0.25", "0.26", "-0.25", "10.01", "100.01"}},
	{"double precision", "double", "real", []string{"0.3", "0.30000000000000004", "0.00390625", "1e+300", "-2.5"}},
	{"date", "date", "date", []string{"2031-05-06", "2031-06-05", "1999-12-31"}},
	{"timestamp", "datetime(6)", "timestamp", []string{"2031-05-06T08:00:00", "2031-05-06T08:00:00.12", "2031-05-06T08:00:00.1204", "2031-05-06T08:00:10"}},
	{"boolean", "bit(1)", "boolean", []string{"true", "false"}},
	{"bytea", "varbinary(9)", "blob", []string{`\x`, `\x00`, `\x0000`, `\xff`, `\x20`}},
}

func (p portableType) on(e *testEngine) string {
	if e.makeTable != nil {
		return p.postgres
	}
	return map[*testEngine]string{postgres: p.postgres, mySQL: p.mysql, mariaDB: p.mysql, sqlite: p.sqlite}[e]
}

func (p portableType) literal(e *testEngine, value table.Value) string {
	text := value.Text()
	switch {
	case value.IsNull():
		return "NULL"
	case p.sqlite == "boolean":
		return text
	case p.sqlite == "blob" && e != postgres:
		return "x'" + text[2:] + "'"
	case e.isMySQL():
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// retype puts a value of its type in the place of each generated text.
func retype(t difftest.Table, types map[string]portableType) difftest.Table {
	typed := difftest.Table{Columns: t.Columns}
	for _, row := range t.Rows {
		row = slices.Clone(row)
		for i, value := range row {
			if values := types[t.Columns[i]].values; values != nil && !value.IsNull() {
				row[i] = table.NewValue(table.Text, values[crc32.ChecksumIEEE([]byte(value.Text()))%uint32(len(values))])
			}
		}
		typed.Rows = append(typed.Rows, row)
	}
	return typed
}

func (db *database) load(t failer, name string, from difftest.Table, types map[string]portableType) string {
	var columns, rows []string
	for _, column := range from.Columns {
		columns = append(columns, column+" "+types[column].on(db.testEngine))
	}
	for _, row := range from.Rows {
		var cells []string
		for i, value := range row {
			cells = append(cells, types[from.Columns[i]].literal(db.testEngine, value))
		}
		rows = append(rows, strings.Join(cells, ", "))
	}
	return db.create(t, name, strings.Join(columns, ", "), rows...)
}

func TestEveryStrategyAgreesWithReference(t *testing.T) {
	for _, oldEngine := range engines {
		for _, newEngine := range engines {
			t.Run(oldEngine.name+" to "+newEngine.name, func(t *testing.T) {
				older := oldEngine.newDatabase(t, "")
				newer := older
				if newEngine != oldEngine {
					newer = newEngine.newDatabase(t, "")
				}
				rapid.Check(t, func(t *rapid.T) {
					// One engine has more strategies to cover.
					for range map[bool]int{true: 3, false: 1}[older == newer] {
						checkStrategies(t, older, newer)
					}
				})
			})
		}
	}
}

func drawTypedCase(t *rapid.T) (difftest.Case, map[string]portableType) {
	c := difftest.Cases().Draw(t, "case")
	types := map[string]portableType{}
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		types[name] = rapid.SampledFrom(portableTypes).Draw(t, "type")
	}
	c.Older = retype(c.Older, types)
	c.Newer = retype(c.Newer, types)
	if rapid.IntRange(0, 5).Draw(t, "keeps repeats") < 5 {
		c.Older = difftest.WithoutDuplicates(c.Rules, c.Older)
		c.Newer = difftest.WithoutDuplicates(c.Rules, c.Newer)
	}
	if len(c.Rules.Key) == 0 {
		// Which of several rows that pass for equal is the deleted one depends on the order of reading.
		c.Rules = difftest.Rules{}
	}
	return c, types
}

func sameColumns(c difftest.Case) bool {
	return slices.Equal(slices.Sorted(slices.Values(c.Older.Columns)), slices.Sorted(slices.Values(c.Newer.Columns)))
}

func checkStrategies(t *rapid.T, oldDB, newDB *database) {
	c, types := drawTypedCase(t)
	checkCase(t, c, types, oldDB, newDB)
}

func checkCase(t *rapid.T, c difftest.Case, types map[string]portableType, oldDB, newDB *database) {
	keyed := len(c.Rules.Key) > 0
	sameColumns := sameColumns(c)
	older := oldDB.load(t, "a", c.Older, types)
	newer := newDB.load(t, "b", c.Newer, types)
	options := rowdrift.DiffOptions{
		Key: c.Rules.Key, Ignore: c.Rules.Ignore, Trim: c.Rules.Trim, IgnoreCase: c.Rules.IgnoreCase,
		Unchanged: keyed && rapid.IntRange(0, 5).Draw(t, "unchanged") == 5,
	}
	ways := waysApart
	if oldDB == newDB && keyed {
		ways = waysTogether
	} else if oldDB == newDB && sameColumns {
		ways = waysKeyless
	}
	repeats := len(c.Rules.Duplicates("old", c.Older))+len(c.Rules.Duplicates("new", c.Newer)) > 0
	for _, w := range ways {
		got, stats, err := w.diff(older, newer, options)
		if _, refused := errors.AsType[*table.DuplicateKeyError](err); repeats != refused || !repeats && err != nil {
			t.Fatalf("%s: got %v; keys repeat: %t", w, err, repeats)
		}
		if repeats {
			continue
		}
		want := c.Rules.Diff(c.Older, c.Newer)
		changed := slices.DeleteFunc(slices.Clone(want), func(c difftest.Change) bool { return c.Op == "S" })
		if stats.Unchanged != int64(len(want)-len(changed)) {
			t.Fatalf("%s: counted %d unchanged rows, want %d", w, stats.Unchanged, len(want)-len(changed))
		}
		if !options.Unchanged {
			want = changed
		}
		if diff := cmp.Diff(inOrder(want, keyed || sameColumns), inOrder(got, keyed || sameColumns)); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", w, diff)
		}
	}
}

// inOrder spells and sorts changes: whole, or only their operations.
func inOrder(changes []difftest.Change, whole bool) (spelled []string) {
	for _, change := range changes {
		if !whole {
			change = difftest.Change{Op: change.Op}
		}
		spelled = append(spelled, fmt.Sprintf("%q", change))
	}
	slices.Sort(spelled)
	return spelled
}
