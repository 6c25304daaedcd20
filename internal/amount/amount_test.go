package amount_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/amount"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/extent"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

func TestMain(m *testing.M) { difftest.Main(m, 200) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openCSV(content string) source.Table {
	text := must(textfile.Open(context.Background(), textfile.Options{Reader: strings.NewReader(content)}))
	plain := extent.Options{Notify: func(string) {}, Files: address.FileOptions{SkipRows: new(0), SkipFooter: new(0)}}
	opened := must(csv.Read(context.Background(), source.Info{Name: "t.csv"}, text, csv.Options{Options: plain}))
	info := opened.Info()
	for i, mark := range info.MarksIn(info.Sample) {
		info.Columns[i].Mark = mark
	}
	return opened
}

func amountsUnder(options local.Options, older, newer string, rules equality.Options) stream.Amounts {
	tables := [2]source.Table{openCSV(older), openCSV(newer)}
	defer func() { _ = errors.Join(tables[0].Close(), tables[1].Close()) }()
	plan := must(equality.NewPlan(tables[0].Info(), tables[1].Info(), rules))
	tally := amount.New(plan, tables[0], amount.Options{Rules: rules})
	options.Watch = tally.Read
	changes := tally.Watch(local.Diff(tables[0], tables[1], plan, options))
	stats := must(changes.Count(context.Background(), stream.Discard))
	if changes.Amounts == nil {
		return stream.Amounts{}
	}
	return must(changes.Amounts(context.Background(), stats))
}

func amountsOf(t *testing.T, older, newer string, rules equality.Options) stream.Amounts {
	limits := spill.Limits{Memory: 1 << 24, Workers: 2, BlockSize: 1 << 12, TempDir: t.TempDir()}
	return amountsUnder(local.Options{Limits: limits, CacheSize: math.MaxInt64}, older, newer, rules)
}

// summary has a line for each sum, and then the notes.
func summary(amounts stream.Amounts) (lines []string) {
	for _, s := range amounts.Sums {
		lines = append(lines, fmt.Sprintf("%s: %s to %s, %s = I %s U %s D %s H %s", s.Name, s.Old, s.New, s.Net, s.Inserted, s.Updated, s.Deleted, s.Hidden))
	}
	return append(lines, amounts.Notes...)
}

var byID = equality.Options{Key: []string{"id"}}

func TestSums(t *testing.T) {
	var late, many strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&late, "%d,1\n", i)
	}
	for i := range 300 {
		fmt.Fprintf(&many, "%d,1,C%d\n", i, i)
	}
	for _, test := range []struct {
		name, older, newer string
		rules              equality.Options
		want               []string
	}{
		{"equal tables have none", "id,v\n1,2\n", "id,v\n1,2\n", byID, nil},
		{"exact", "id,v\n1,0.10\n2,0.20\n3,5\n", "id,v\n1,0.10\n2,0.25\n4,99999999999999999999999.99\n", byID,
			[]string{"v: 5.30 to 100000000000000000000000.34, 99999999999999999999995.04 = I 99999999999999999999999.99 U 0.05 D -5.00 H 0.00"}},
		{"a tolerance hides all", "id,v\n1,1.00\n2,2.00\n", "id,v\n1,1.01\n2,2.01\n", equality.Options{Key: byID.Key, Tolerance: "0.01"},
			[]string{"v: 3.00 to 3.02, 0.02 = I 0.00 U 0.00 D 0.00 H 0.02"}},
		{"without a key", "day,v\nMon,1\nMon,1\nTue,2\n", "day,v\nMon,1\nTue,5\n", equality.Options{}, []string{"v: 4 to 6, 2 = I 5 U 0 D -3 H 0"}},
		{"decimal comma", "id;v\n1;1.234,50\n2;1.000\n", "id;v\n1;1.234,75\n2;1.000\n", byID, []string{"v: 2234.50 to 2234.75, 0.25 = I 0.00 U 0.25 D 0.00 H 0.00"}},
		{"the mark of another column", "id,v,w\n1,\"1,200\",0.5\n", "id,v,w\n1,\"1,300\",0.5\n", byID,
			[]string{"v: 1200 to 1300, 100 = I 0 U 100 D 0 H 0", "w: 0.5 to 0.5, 0.0 = I 0.0 U 0.0 D 0.0 H 0.0"}},
		{"the same text under two marks", "id;v\n1;1.500\n2;2,25\n", "id;v\n1;1.500\n2;2.35\n", byID,
			[]string{"v: 1502.250 to 3.850, -1498.400 = I 0.000 U 0.100 D 0.000 H -1498.500"}},
		{"no mark", "id,v\n1,\"1,200\"\n", "id,v\n1,\"1,300\"\n", byID,
			[]string{"v is not summed: its decimal mark is unclear; pass --decimal-comma, or --decimal-comma=false for a point."}},
		{"two marks after the sample", "id,v\n" + late.String() + "a,1.234\nb,\"2,5\"\n", "id,v\n1,1\n", byID,
			[]string{"v is not summed: its decimal mark is unclear; pass --decimal-comma, or --decimal-comma=false for a point."}},
		{"cells that are no numbers", "id,v\n1,1\n2,n/a\n3,\n4,4\n5,1e999999\n6,0\n", "id,v\n1,1\n2,2\n3,3\n4,4\n5,1e999999\n6,0\n", byID,
			[]string{"v: 5 to 10, 5 = I 0 U 5 D 0 H 0", "Cells of v that are no numbers count as 0: 2 old and 1 new."}},
		{"currency signs", "id,v\n1,$1.00\n2,€2.00\n3,($4.50)\n", "id,v\n1,€1.00\n2,2.50 EUR\n3,($4.50)\n", byID,
			[]string{"v ($): -3.50 to -4.50, -1.00 = I 0.00 U -1.00 D 0.00 H 0.00", "v (EUR): 2.00 to 3.50, 1.50 = I 0.00 U 1.50 D 0.00 H 0.00"}},
		{"one side names the currency", "id,v\n1,$1.00\n2,$2.00\n", "id,v\n1,1.00\n2,2.50\n", equality.Options{Key: byID.Key, Types: map[string]table.Kind{"v": table.Decimal}},
			[]string{"v ($): 3.00 to 3.50, 0.50 = I 0.00 U 0.50 D 0.00 H 0.00"}},
		{"0 needs no currency", "id,v\n1,$1.00\n2,0\n", "id,v\n1,$2.00\n2,0\n", byID, []string{"v ($): 1.00 to 2.00, 1.00 = I 0.00 U 1.00 D 0.00 H 0.00"}},
		{"a currency column", "id,v,qty,Currency\n1,1,1,USD\n2,2,1,eur\n3,4,1,USD\n", "id,v,qty,Currency\n1,1,1,USD\n2,2,1,eur\n3,4,1,EUR\n", byID,
			[]string{"v (EUR): 2 to 6, 4 = I 0 U 4 D 0 H 0", "v (USD): 5 to 1, -4 = I 0 U -4 D 0 H 0", "qty: 3 to 3, 0 = I 0 U 0 D 0 H 0"}},
		{"one that is not compared", "id,v,ccy\n1,1,USD\n", "id,v,ccy\n1,1,EUR\n", equality.Options{Key: byID.Key, Ignore: []string{"ccy"}},
			[]string{"v (EUR): 0 to 1, 1 = I 0 U 0 D 0 H 1", "v (USD): 1 to 0, -1 = I 0 U 0 D 0 H -1"}},
		{"one for each amount", "id,fee,fee_currency,price,price_currency\n", "id,fee,fee_currency,price,price_currency\n1,1,USD,2,EUR\n", byID,
			[]string{"fee (USD): 0 to 1, 1 = I 1 U 0 D 0 H 0", "price (EUR): 0 to 2, 2 = I 2 U 0 D 0 H 0"}},
		{"too many currencies", "id,v,currency\n" + many.String(), "id,v,currency\n", byID, []string{"v is not summed: it has more than 256 currencies."}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, summary(amountsOf(t, test.older, test.newer, test.rules))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSumsOfAWideTableAreLimited(t *testing.T) {
	header := "id"
	for i := range 600 {
		header += fmt.Sprint(",c", i)
	}
	got := amountsOf(t, header+"\n", header+"\n1"+strings.Repeat(",1.5", 600)+"\n", byID)
	if len(got.Sums) != 500 || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], "--columns") {
		t.Errorf("%d sums, with the notes %q", len(got.Sums), got.Notes)
	}
}

func TestWhichColumnsAreSummed(t *testing.T) {
	whole := []string{"17", "4", "250"}
	isSummed := func(name string, cells []string, rules equality.Options) bool {
		newer := "id," + name + "\n"
		for i, cell := range cells {
			newer += fmt.Sprintf("%d,%s\n", i, cell)
		}
		return len(amountsOf(t, "id,"+name+"\n", newer, rules).Sums) > 0
	}
	for _, name := range []string{"customer_id", "CustomerID", "customerid", "Invoice No.", "Check #", "zip", "account", "o_custkey", "Kundennummer", "year", "is_open", "created_at", "currency"} {
		if isSummed(name, whole, byID) {
			t.Errorf("%s is summed", name)
		}
	}
	for _, name := range []string{"amount", "qty", "paid", "AmountPaid", "cost_per_day", "number_of_items", "Menge", "population", "account_balance"} {
		if !isSummed(name, whole, byID) {
			t.Errorf("%s is not summed", name)
		}
	}
	for _, test := range []struct {
		name  string
		cells []string
		want  bool
	}{
		{"x", []string{"00123", "45678", "99999"}, false},
		{"x", []string{"20260105", "20260106", "20260107"}, false},
		{"x", []string{"+4930123456", "+4930123457"}, false},
		{"x", []string{"1999", "2004", "1987"}, false},
		{"price", []string{"1999", "2004", "1987"}, true},
		{"x", []string{"see", "7", "above"}, false},
		{"x", []string{"", "", ""}, false},
		{"x", []string{"+5", "-3", "1E3"}, true},
		{"x", []string{"000120.50", "000004.00"}, true},
		{"qty", []string{"007", "012"}, true},
		{"tax_number", []string{"007", "012"}, false},
		{"invoice", []string{"17.50", "4"}, true},
		{"customer_id", []string{"17.0", "4.0"}, false},
		{"latitude", []string{"59.91", "6.45"}, false},
	} {
		if got := isSummed(test.name, test.cells, byID); got != test.want {
			t.Errorf("%s %q: summed is %v", test.name, test.cells, got)
		}
	}
	as := func(name string, kind table.Kind) equality.Options {
		return equality.Options{Key: byID.Key, Types: map[string]table.Kind{name: kind}}
	}
	if !isSummed("account", whole, as("account", table.Decimal)) || isSummed("account", whole, as("account", table.Integer)) || isSummed("qty", whole, as("qty", table.Text)) {
		t.Error("--type does not decide as it should")
	}
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

// TestAgreesWithFractions holds every figure to math/big, in every way that the comparison reads its tables.
func TestAgreesWithFractions(t *testing.T) {
	tempDir := t.TempDir()
	numbers := rapid.OneOf(rapid.StringMatching(`-?[0-3]\.[0-9]{2}`), rapid.StringMatching(`-?9[0-9]{15,20}(\.[0-9]{4,40})?`), rapid.StringMatching(`0\.0{0,35}[1-9]{4}`))
	rapid.Check(t, func(t *rapid.T) {
		rules := equality.Options{Key: byID.Key, Tolerances: map[string]string{"v": rapid.SampledFrom([]string{"0", "0.5"}).Draw(t, "tolerance")}}
		distance := rat(rules.Tolerances["v"])
		if distance.Sign() == 0 {
			rules = equality.Options{Key: byID.Key, Types: map[string]table.Kind{"v": table.Decimal}}
		}
		files := [2]string{"id,v\nfirst,0.5\n", "id,v\nfirst,0.5\nlast,0\n"}
		want := map[string]*big.Rat{"old": rat("0.5"), "new": rat("0.5"), "I": {}, "U": {}, "D": {}, "H": {}}
		add := func(figure string, by *big.Rat) { want[figure].Add(want[figure], by) }
		sizes := map[bool][]*big.Rat{}
		for id := range rapid.IntRange(0, 80).Draw(t, "rows") {
			op := rapid.SampledFrom([]string{"I", "U", "U", "D"}).Draw(t, "op")
			by := new(big.Rat)
			if op != "I" {
				older := numbers.Draw(t, "old")
				files[0] += fmt.Sprintf("%d,%s\n", id, older)
				add("old", rat(older))
				by.Sub(by, rat(older))
			}
			if op != "D" {
				newer := numbers.Draw(t, "new")
				files[1] += fmt.Sprintf("%d,%s\n", id, newer)
				add("new", rat(newer))
				by.Add(by, rat(newer))
			}
			size := new(big.Rat).Abs(by)
			if op == "U" && size.Cmp(distance) <= 0 {
				op = "H"
			} else if size.Sign() != 0 {
				sizes[op == "U"] = append(sizes[op == "U"], size)
			}
			add(op, by)
		}
		got := amountsUnder(local.Options{
			Limits:    spill.Limits{Memory: 1 << 20, Workers: rapid.IntRange(1, 3).Draw(t, "workers"), BlockSize: rapid.SampledFrom([]int{7, 300, 1 << 16}).Draw(t, "block"), TempDir: tempDir},
			CacheSize: rapid.SampledFrom([]int64{math.MaxInt64, 200}).Draw(t, "cache"), Early: rapid.Bool().Draw(t, "early"),
		}, files[0], files[1], rules).Sums[0]
		want["net"] = new(big.Rat).Sub(want["new"], want["old"])
		for figure, text := range map[string]string{"old": got.Old, "new": got.New, "net": got.Net, "I": got.Inserted, "U": got.Updated, "D": got.Deleted, "H": got.Hidden} {
			if rat(text).Cmp(want[figure]) != 0 {
				t.Errorf("%s is %s, want %s", figure, text, want[figure].FloatString(40))
			}
		}
		var largest []*big.Rat
		descending := func(a, b *big.Rat) int { return b.Cmp(a) }
		for _, all := range sizes {
			slices.SortFunc(all, descending)
			largest = append(largest, all[:min(len(all), stream.LargestKept)]...)
		}
		slices.SortFunc(largest, descending)
		if !slices.EqualFunc(largest, got.Largest, func(size *big.Rat, d stream.Difference) bool { return size.Cmp(new(big.Rat).Abs(rat(d.By))) == 0 }) {
			t.Errorf("the largest are %v, want %v", got.Largest, largest)
		}
	})
}
