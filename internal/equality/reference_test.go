package equality_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// meaning is what a row stands for, apart from any spelling. Nil is NULL.
type meaning struct {
	id     int
	amount *big.Rat
	at     *time.Time
}

// writer is one side's way to store meanings.
type writer struct {
	*rand.Rand
	// storage is "typed", "untyped" or "mixed".
	storage                string
	comma, dayFirst, zoned bool
	zone                   *time.Location
}

var thousands = regexp.MustCompile(`(\d)(\d{3})\b`)

func (w writer) isText() bool {
	return w.storage == "untyped" || w.storage == "mixed" && w.IntN(2) == 0
}

func (w writer) number(n *big.Rat, kind table.Kind) table.Value {
	if n == nil {
		return table.Null()
	}
	places, _ := n.FloatPrec()
	if !w.isText() {
		return table.NewValue(kind, n.FloatString(places+w.IntN(2)*int(kind-table.Integer)))
	}
	whole, fraction, found := strings.Cut(n.FloatString(places+w.IntN(2)), ".")
	mark := "."
	separator := ","
	if w.comma {
		mark = ","
		separator = "."
	}
	for grouped := w.IntN(2) == 0 && kind != table.Integer; grouped && thousands.MatchString(whole); {
		whole = thousands.ReplaceAllString(whole, "${1}"+separator+"${2}")
	}
	if found {
		whole += mark + fraction
	}
	return table.NewValue(table.Text, whole)
}

func (w writer) time(at *time.Time) table.Value {
	if at == nil {
		return table.Null()
	}
	const iso = "2006-01-02T15:04:05.999999999"
	text := w.isText()
	switch {
	case !text && w.zoned:
		return table.NewValue(table.Instant, at.UTC().Format(iso+"Z"))
	case !text:
		return table.NewValue(table.Timestamp, at.In(w.zone).Format(iso))
	}
	day := "01/02/2006 "
	if w.dayFirst {
		day = "02/01/2006 "
	}
	layout := []string{day, day, "2006-01-02 ", "2 Jan 2006 "}[w.IntN(4)] + []string{"15:04:05.000000000", "3:04:05.999999999 PM"}[w.IntN(2)]
	if w.zoned {
		return table.NewValue(table.Text, at.In(time.FixedZone("", 1800*(w.IntN(40)-20))).Format(layout+" Z07:00"))
	}
	return table.NewValue(table.Text, at.In(w.zone).Format(layout))
}

// write either states the style, or hides among the rows one that settles it.
func (w writer) write(rows []meaning, stated bool) fake {
	f := fake{sampled: w.IntN(2) * w.IntN(10)}
	kinds := []table.Kind{table.Integer, table.Decimal, table.Timestamp}
	if w.zoned {
		kinds[2] = table.Instant
	}
	for i, name := range []string{"id", "amount", "at"} {
		if w.storage == "untyped" {
			kinds[i] = table.Text
		}
		f.columns = append(f.columns, source.Column{Name: name, Kind: kinds[i], Untyped: w.storage == "untyped", Mixed: w.storage == "mixed"})
	}
	for _, row := range rows {
		f.rows = append(f.rows, table.Row{w.number(big.NewRat(int64(row.id), 1), table.Integer), w.number(row.amount, table.Decimal), w.time(row.at)})
	}
	style := value.Style{Dates: value.MonthFirst, Decimal: value.DecimalPoint}
	witness := []string{"0.5", "01/13/2026"}
	if w.comma {
		style.Decimal = value.DecimalComma
		witness[0] = "0,5"
	}
	if w.dayFirst {
		style.Dates = value.DayFirst
		witness[1] = "13/01/2026"
	}
	if stated || w.storage == "typed" {
		f.style = style
		return f
	}
	row := table.Row{table.NewValue(table.Text, strconv.Itoa(-1-w.IntN(1e9))), table.NewValue(table.Text, witness[0]), table.NewValue(table.Text, witness[1])}
	f.rows = slices.Insert(f.rows, w.IntN(len(f.rows)+1), row)
	return f
}

func drawMeanings(random *rand.Rand) (rows []meaning) {
	for _, id := range random.Perm(12)[:random.IntN(13)] {
		row := meaning{id: id}
		if random.IntN(8) > 0 {
			row.amount, _ = new(big.Rat).SetString([]string{"0", "1.234", "1234", "1.244", "-1.234", "9007199254740993", "9007199254740992", "1234.001"}[random.IntN(8)])
		}
		if random.IntN(8) > 0 {
			days := [][2]int{{3, 4}, {4, 3}, {7, 1}}[random.IntN(3)]
			row.at = new(time.Date(2026, time.Month(days[0]), days[1], 12*random.IntN(2), 0, 0, []int{0, 999_999, 1_000_000}[random.IntN(3)], time.UTC))
		}
		rows = append(rows, row)
	}
	return rows
}

// naiveDiff lists the changes by the order of their keys.
func naiveDiff(older, newer []meaning, options equality.Options) (changes []string) {
	tolerance, _ := new(big.Rat).SetString("0" + options.Tolerance)
	for id := range 12 {
		has := func(row meaning) bool { return row.id == id }
		i := slices.IndexFunc(older, has)
		j := slices.IndexFunc(newer, has)
		switch {
		case i < 0 && j >= 0:
			changes = append(changes, fmt.Sprint("I", id, []int{}))
		case j < 0 && i >= 0:
			changes = append(changes, fmt.Sprint("D", id, []int{}))
		case i >= 0:
			a := older[i]
			b := newer[j]
			changed := []int{}
			if (a.amount == nil) != (b.amount == nil) || a.amount != nil && new(big.Rat).Abs(new(big.Rat).Sub(a.amount, b.amount)).Cmp(tolerance) > 0 {
				changed = append(changed, 1)
			}
			if (a.at == nil) != (b.at == nil) || a.at != nil && !a.at.Truncate(options.TimePrecision).Equal(b.at.Truncate(options.TimePrecision)) {
				changed = append(changed, 2)
			}
			if len(changed) > 0 {
				changes = append(changes, fmt.Sprint("U", id, changed))
			}
		}
	}
	return changes
}

func TestAgreesWithArithmetic(t *testing.T) {
	zone, err := time.LoadLocation("America/St_Johns")
	if err != nil {
		t.Fatal(err)
	}
	tempDir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		options := equality.Options{
			Key: []string{"id"}, Timezone: zone, Tolerance: rapid.SampledFrom([]string{"", "0.01", "0.001", "1"}).Draw(t, "tolerance"),
			TimePrecision: rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second}).Draw(t, "precision"),
		}
		var meanings [2][]meaning
		var tables [2]fake
		typed := false
		for side := range tables {
			w := writer{
				Rand: random, zone: zone, storage: rapid.SampledFrom([]string{"untyped", "typed", "mixed"}).Draw(t, "storage"),
				comma: rapid.Bool().Draw(t, "comma"), dayFirst: rapid.Bool().Draw(t, "day first"), zoned: rapid.Bool().Draw(t, "zoned"),
			}
			meanings[side] = drawMeanings(random)
			typed = typed || w.storage == "typed"
			tables[side] = w.write(meanings[side], rapid.Bool().Draw(t, "stated"))
		}
		if !typed || rapid.Bool().Draw(t, "declared") {
			options.Types = map[string]table.Kind{"id": table.Integer, "amount": table.Decimal, "at": table.Timestamp}
		}
		r, err := compare(tables[0], tables[1], options, rapid.SampledFrom(tunings(tempDir)).Draw(t, "tuning"), true)
		var got []string
		for _, change := range r.changes {
			// The rows that settle a style have negative keys.
			if id := change.Row()[0].Text(); id[0] != '-' {
				whole, _ := strconv.Atoi(regexp.MustCompile(`^\d+`).FindString(id))
				got = append(got, fmt.Sprint(change.Op.String(), whole, append([]int{}, change.Changed...)))
			}
		}
		if want := naiveDiff(meanings[0], meanings[1], options); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v\nwant %v\nold %v\nnew %v", got, err, want, tables[0].rows, tables[1].rows)
		}
	})
}
