package equality_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// planOf compares two columns of the same type, by the key id.
func planOf(t *testing.T, kind string, options equality.Options) *equality.Plan {
	t.Helper()
	var infos [2]*openFake
	for side, name := range []string{"old", "new"} {
		f := column(kind)
		f.style = value.Style{Decimal: value.DecimalPoint, Dates: value.DayFirst}
		infos[side] = f.open(name)
		defer infos[side].Stop()
	}
	plan, err := equality.NewPlan(infos[0].Info(), infos[1].Info(), options)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestUnsplitRowsCompareLikeSplitOnes(t *testing.T) {
	spellings := []string{"", "1", "1.0", "01", "1.004", "2", " 1", "x", "X"}
	byID := []string{"id"}
	asDecimal := map[string]table.Kind{"v": table.Decimal}
	following := strings.Repeat("\n9,9", 20)
	for _, options := range []equality.Options{
		{Key: byID}, {Key: byID, Trim: true, IgnoreCase: true}, {Key: byID, Tolerance: "0.01"}, {Key: byID, Types: asDecimal}, {Key: byID, Ignore: []string{"v"}},
	} {
		plan := planOf(t, "untyped", options)
		matcher := plan.NewMatcher()
		rows := [2]*record.Record{plan.NewRecord(equality.Old), plan.NewRecord(equality.New)}
		for _, older := range spellings {
			for _, newer := range spellings {
				oldData := []byte("7," + older + following)
				newData := []byte("7," + newer + following)
				rows[equality.Old].Load(oldData)
				rows[equality.New].Load(newData)
				want, fault := matcher.Changed(rows[equality.Old], rows[equality.New])
				want = slices.Clone(want)
				var got equality.Unsplit
				isDone := matcher.CompareUnsplit(oldData, newData, &got)
				if isDone != (fault == nil) || isDone && (!slices.Equal(got.Changed, want) || got.IsIdentical != (older == newer)) {
					t.Errorf("%q and %q under %+v: got %t and %+v, want %v and %v", older, newer, options, isDone, got, want, fault)
				}
				newData[0] = '8'
				if matcher.CompareUnsplit(oldData, newData, &got) {
					t.Errorf("%q passed for the row of another key", newData)
				}
			}
		}
	}
}

func ranksOf(plan *equality.Plan, seed *equality.Seed, keys []string) (batched, single []uint64) {
	matcher := plan.NewMatcher()
	row := plan.NewRecord(equality.Old)
	batch := record.NewBatch(&plan.Tables[equality.Old].Layout, len(keys))
	var rows record.Scanner
	rows.Reset([]byte("1000," + strings.Join(keys, "\n1000,") + "\n"))
	rows.NextBatch(batch)
	batched = make([]uint64, len(keys))
	matcher.RankKeys(seed, equality.Old, batch, row, batched)
	for i := range keys {
		batch.Load(i, row)
		single = append(single, matcher.RankKey(seed, equality.Old, row))
	}
	return batched, single
}

func TestEqualKeysHaveOneRank(t *testing.T) {
	plan := planOf(t, "untyped", equality.Options{Key: []string{"v"}, Types: map[string]table.Kind{"v": table.Integer}})
	seed := equality.NewSeed()
	for digits := range 70 {
		number := "1" + strings.Repeat("0", digits)
		batched, single := ranksOf(plan, seed, []string{number, "0" + number, "+" + number, number + ".0", `"` + number + `"`})
		if all := slices.Compact(slices.Concat(batched, single)); len(all) != 1 {
			t.Errorf("%s has the ranks %x", number, all)
		}
	}
}

func TestRanksRiseWithNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var keys []string
	for digits := range 15 {
		some := []string{"1" + strings.Repeat("0", digits), strings.Repeat("9", digits+1)}
		for range 20 {
			key := []byte(some[1])
			key[random.IntN(len(key))] -= byte(1 + random.IntN(8))
			some = append(some, string(key))
		}
		slices.Sort(some)
		keys = append(keys, slices.Compact(some)...)
	}
	ranks, _ := ranksOf(planOf(t, "untyped", equality.Options{Key: []string{"v"}}), equality.NewSeed(), keys)
	for i := 1; i < len(keys); i++ {
		if ranks[i] <= ranks[i-1] {
			t.Errorf("%s has the rank %x, and %s has %x", keys[i-1], ranks[i-1], keys[i], ranks[i])
		}
	}
}
