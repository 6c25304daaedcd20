package difftest

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/table"
)

// Main runs a package's tests with a fixed seed and the given number of cases for each property, or a quarter
// of them under -short. The flags -rapid.seed and -rapid.checks override both.
func Main(m *testing.M, checks int) {
	Seed(checks)
	os.Exit(m.Run())
}

// Seed sets the flags as Main does, for a TestMain that has other work to do.
func Seed(checks int) {
	flag.Parse()
	if testing.Short() {
		checks = (checks + 3) / 4
	}
	_ = flag.Set("rapid.seed", "20260101") // rapid defines these flags
	_ = flag.Set("rapid.checks", strconv.Itoa(checks))
	_ = flag.Set("rapid.nofailfile", "true")
	flag.Parse() // again, so that the command line wins
}

// awkward are the texts that readers and comparisons tend to get wrong.
var awkward = []string{
	"", "a", "A", " a", "a ", "b", "ab", "7", "007", "-3", "NULL", `\N`, "é", "É", "K", "K", "東",
	",", "a,b", ";", "|", "\t", `"`, `""`, `a"b`, `a"`, `"a`, `",`, `,"`, "\n", "a\nb", "\r\n", "a\rb", "\"\n\"", "\n7,a\n",
	strings.Repeat("x", 31), strings.Repeat("x", 32), strings.Repeat("x", 32) + "y", strings.Repeat("x", 32) + "z", strings.Repeat("long, ", 30),
}

// Case is two tables and the rules to compare them by.
type Case struct {
	Older, Newer Table
	Rules        Rules
}

// Cases generates a table and a changed copy. Most have unique keys.
func Cases() *rapid.Generator[Case] {
	return rapid.Custom(func(t *rapid.T) Case {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		columns := []string{"a", "b", "c", "d", "e", "f"}[:rapid.IntRange(1, 6).Draw(t, "columns")]
		keyed := rapid.IntRange(0, min(2, len(columns))).Draw(t, "key columns")
		g := generator{random, columns, keyed, []int{2, 8, len(awkward), len(awkward)}[random.IntN(4)]}
		c := Case{Rules: Rules{Key: columns[:keyed], Trim: g.chance(5), IgnoreCase: g.chance(5)}}
		if len(columns) > 2 && g.chance(4) {
			c.Rules.Ignore = columns[2:3]
		}
		c.Older.Columns = columns
		for range rapid.SampledFrom([]int{0, 1, 3, 10, 40, 150}).Draw(t, "rows") {
			c.Older.Rows = append(c.Older.Rows, g.row())
		}
		c.Newer = g.change(c.Older)
		if !g.chance(6) {
			strict := c.Rules
			strict.NullIsEmpty = true
			c.Older = WithoutDuplicates(strict, c.Older)
			c.Newer = WithoutDuplicates(strict, c.Newer)
		}
		if g.chance(3) {
			c.Older = g.rearrange(c.Older)
			c.Newer = g.rearrange(c.Newer)
		}
		return c
	})
}

// CasesInStep generates a longer table and a copy with a few edits, so that the
// two have long runs of rows in common.
func CasesInStep() *rapid.Generator[Case] {
	return rapid.Custom(func(t *rapid.T) Case {
		columns := []string{"a", "b", "c"}[:rapid.IntRange(1, 3).Draw(t, "columns")]
		g := generator{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), columns, 1, 20}
		c := Case{Older: Table{Columns: columns}}
		if !g.chance(5) {
			c.Rules.Key = columns[:1]
		}
		for id := range 120 {
			row := g.row()
			row[0] = table.NewValue(table.Text, strconv.Itoa(id))
			c.Older.Rows = append(c.Older.Rows, row)
		}
		g.variety = len(awkward)
		if g.chance(3) {
			c.Older.Rows = g.edit(c.Older.Rows)
		}
		c.Newer = Table{Columns: columns, Rows: c.Older.Rows}
		for range g.IntN(6) {
			c.Newer.Rows = g.edit(c.Newer.Rows)
		}
		return c
	})
}

// edit returns a copy with a row changed, or a run of rows dropped, moved or repeated.
func (g generator) edit(rows []table.Row) []table.Row {
	rows = slices.Clone(rows)
	from := g.IntN(len(rows))
	to := min(from+1+g.IntN(6), len(rows))
	run := slices.Clone(rows[from:to])
	switch g.IntN(8) {
	case 0:
		return slices.Insert(rows, g.IntN(len(rows)), run...)
	case 1, 2:
		return slices.Delete(rows, from, to)
	case 3:
		rows = slices.Delete(rows, from, to)
		return slices.Insert(rows, g.IntN(len(rows)), run...)
	}
	rows[from] = slices.Clone(rows[from])
	rows[from][g.IntN(len(g.columns))] = g.value()
	return rows
}

type generator struct {
	*rand.Rand
	columns []string
	keyed   int
	// variety is how many of the awkward texts are in use.
	variety int
}

func (g generator) chance(oneIn int) bool { return g.IntN(oneIn) == 0 }

func (g generator) value() table.Value {
	if g.chance(8) {
		return table.Null()
	}
	return table.NewValue(table.Text, awkward[g.IntN(g.variety)])
}

func (g generator) row() table.Row {
	row := make(table.Row, len(g.columns))
	for i := range row {
		row[i] = g.value()
	}
	if g.keyed > 0 && !g.chance(5) {
		row[0] = table.NewValue(table.Text, strconv.Itoa(g.IntN(2000)))
	}
	return row
}

func (g generator) change(older Table) Table {
	newer := Table{Columns: older.Columns}
	rarity := []int{2, 10, 100}[g.IntN(3)]
	for _, row := range older.Rows {
		row = slices.Clone(row)
		for g.chance(rarity) {
			row[g.IntN(len(row))] = g.value()
		}
		if !g.chance(2 * rarity) {
			newer.Rows = append(newer.Rows, row)
		}
		if g.chance(2 * rarity) {
			newer.Rows = append(newer.Rows, g.row())
		}
		if g.chance(20 * rarity) {
			newer.Rows = append(newer.Rows, row)
		}
	}
	if g.chance(3) {
		g.Shuffle(len(newer.Rows), func(i, j int) { newer.Rows[i], newer.Rows[j] = newer.Rows[j], newer.Rows[i] })
	}
	return newer
}

// WithoutDuplicates drops each row whose key an earlier one has.
func WithoutDuplicates(rules Rules, t Table) Table {
	for _, duplicate := range slices.Backward(rules.Duplicates("", t)) {
		t.Rows = slices.Delete(t.Rows, duplicate.Rows[1], duplicate.Rows[1]+1)
	}
	return t
}

// rearrange reorders the columns, and may drop some that no rule names.
func (g generator) rearrange(t Table) Table {
	order := slices.DeleteFunc(g.Perm(len(t.Columns)), func(i int) bool { return i > 2 && g.chance(4) })
	var arranged Table
	for _, i := range order {
		arranged.Columns = append(arranged.Columns, t.Columns[i])
	}
	for _, row := range t.Rows {
		var cells table.Row
		for _, i := range order {
			cells = append(cells, row[i])
		}
		arranged.Rows = append(arranged.Rows, cells)
	}
	return arranged
}

// PlainCases generates tables as most exports are: rising numbers for keys, and cells that seldom need quotes. The copy has
// few changes or many, and may end in another order.
func PlainCases() *rapid.Generator[Case] {
	return rapid.Custom(func(t *rapid.T) Case {
		columns := []string{"a", "b", "c", "d", "e"}[:rapid.IntRange(2, 5).Draw(t, "columns")]
		g := generator{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), columns, 0, len(awkward)}
		key := g.IntN(2)
		c := Case{Older: Table{Columns: columns}, Newer: Table{Columns: columns}, Rules: Rules{Key: columns[key : key+1], Trim: g.chance(5), IgnoreCase: g.chance(5)}}
		if len(columns) > 2 && g.chance(4) {
			c.Rules.Ignore = columns[2:3]
		}
		// The keys grow by a digit on the way.
		id := rapid.SampledFrom([]int{0, 9_900, 9_999_900, 99_999_900, 999_999_999_999_900}).Draw(t, "first key")
		rarity := rapid.SampledFrom([]int{2, 5, 40}).Draw(t, "rarity")
		for range rapid.SampledFrom([]int{40, 200}).Draw(t, "rows") {
			id += 1 + g.IntN(3)
			row := make(table.Row, len(columns))
			for i := range row {
				row[i] = g.plainValue()
			}
			row[key] = table.NewValue(table.Text, strconv.Itoa(id))
			if !g.chance(2 * rarity) {
				c.Older.Rows = append(c.Older.Rows, row)
			}
			row = slices.Clone(row)
			for g.chance(rarity) {
				row[(key+1+g.IntN(len(row)-1))%len(row)] = g.plainValue()
			}
			if !g.chance(2 * rarity) {
				c.Newer.Rows = append(c.Newer.Rows, row)
			}
		}
		if g.chance(4) {
			c.Older.Rows = g.edit(c.Older.Rows)
		}
		if g.chance(2) {
			c.Newer.Rows = g.edit(c.Newer.Rows)
		}
		if g.chance(3) {
			tail := c.Newer.Rows[g.IntN(len(c.Newer.Rows)):]
			g.Shuffle(len(tail), func(i, j int) { tail[i], tail[j] = tail[j], tail[i] })
		}
		return c
	})
}

func (g generator) plainValue() table.Value {
	if g.chance(12) {
		return g.value()
	}
	words := []string{"Oslo", "oslo", " Oslo", "Oslo fjord", "Bergen", "Tromsø", strings.Repeat("far ", 12)}
	return table.NewValue(table.Text, words[g.IntN(len(words))])
}
