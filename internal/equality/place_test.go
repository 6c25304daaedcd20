package equality_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Cells that are equal must be placed together, or --duplicates pair would never compare them.
func TestEqualCellsArePlacedTogether(t *testing.T) {
	texts := strings.Split(`NULL||1|1.0|1,0|1.004| 1 |01|true|Yes|$1|€1|100%|-|0|1.500|1500|0.1|0.10000000000000001|NaN|a|A |é|20260403|03/04/2026|`+
		`4/3/26|26/04/03|3 Apr 2026|2026-04-03 00:00:00.4|2026-04-02T22:00Z|2026-03-29 01:50|2026-03-29T03:10+02|0000-00-00|8:00|08:00:00.2|`+
		`{"b": 1.0, "a": "X"}|{"a":"x","b":1}|0xAB`, "|")
	typed := strings.Split(`NULL|text:|integer:1|integer:0|integer:1500|decimal:1.50|float:0.1|float:NaN|boolean:true|integer:20260403|date:2026-04-03|`+
		`date:2026-03-04|date:0000-00-00|timestamp:2026-03-29T01:50:00|instant:2026-04-02T22:00:00Z|time:08:00:00|json:{"a":"X","b":1}|binary:\xab`, "|")
	for _, text := range texts[2:] {
		typed = append(typed, "text:"+text)
	}
	tables := []fake{
		column("untyped", texts...), column("text", texts...), column("mixed text", typed...), column("mixed integer", typed...),
		column("decimal", "NULL", "1.00", "0", "1500"), column("real", "0.1", "1", "NaN"), column("boolean", "true", "false"),
		column("date", "2026-04-03", "0000-00-00", "NULL"), column("instant", "2026-04-02T22:00:00Z", "2026-03-29T01:10:00Z"),
	}
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	equalPairs := 0
	for _, rules := range []equality.Options{
		{},
		{Trim: true, IgnoreCase: true, Normalize: true, TimePrecision: time.Second, ZeroDatesAreNull: true, Timezone: paris},
		{Tolerance: "0.01"},
		{Tolerances: map[string]string{"v": "1%"}},
		{Tolerances: map[string]string{"v": "20m"}, Timezone: paris},
	} {
		rules.Key = []string{"id"}
		for _, older := range tables {
			for _, newer := range tables {
				newer.style = value.Style{Dates: value.DayFirst}
				equalPairs += checkPlaces(t, [2]fake{older, newer}, rules)
			}
		}
	}
	if equalPairs < 1000 {
		t.Errorf("only %d pairs were equal", equalPairs)
	}
}

// checkPlaces returns how many pairs of rows are equal, which is none if the rules do not suit the tables.
func checkPlaces(t *testing.T, tables [2]fake, rules equality.Options) (equalPairs int) {
	older := tables[equality.Old].open("old")
	newer := tables[equality.New].open("new")
	defer older.Stop()
	defer newer.Stop()
	plan, err := equality.NewPlan(older.Info(), newer.Info(), rules)
	if err != nil {
		return 0
	}
	tolerances, currencies := plan.Dimensions()
	a := make([]float64, 2*(tolerances+currencies))
	b := make([]float64, len(a))
	oldRow := plan.NewRecord(equality.Old)
	newRow := plan.NewRecord(equality.New)
	seed := equality.NewSeed()
	for _, matcher := range []*equality.Matcher{plan.NewMatcher(), plan.NewExactMatcher()} {
		for _, before := range tables[equality.Old].rows {
			oldRow.Load(tables[equality.Old].record(before))
			oldHash := matcher.Place(seed, equality.Old, oldRow, a[:2*tolerances], a[2*tolerances:])
			for _, after := range tables[equality.New].rows {
				newRow.Load(tables[equality.New].record(after))
				if changed, fault := matcher.Changed(oldRow, newRow); len(changed) > 0 || fault != nil {
					continue
				}
				equalPairs++
				together := matcher.Place(seed, equality.New, newRow, b[:2*tolerances], b[2*tolerances:]) == oldHash
				for at := 0; at < len(a); at += 2 {
					together = together && a[at] <= b[at+1] && b[at] <= a[at+1]
				}
				// Such text can be placed as a number or as a date, but not as both.
				isBoth := rules.Tolerance != "" && (before[1].Text() == "20260403" || after[1].Text() == "20260403")
				if !together && !isBoth {
					t.Errorf("%s %q and %s %q under %+v", before[1].Kind(), before[1], after[1].Kind(), after[1], rules)
				}
			}
		}
	}
	return equalPairs
}
