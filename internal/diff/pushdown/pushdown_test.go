package pushdown

import (
	"math/big"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // for a machine without zones

	"github.com/rowdrift/rowdrift/internal/engine"
)

// The strategies run on SQLite in the tests of package diff, and on every engine in package enginetest.

func TestBucketDiffersByItsCountOrItsSumOrByBeingOnOneSide(t *testing.T) {
	found := levelOf([2]map[int64]bucketSum{
		{1: {5, 50}, 2: {5, 50}, 3: {5, 50}, 4: {2, 0}},
		{1: {5, 50}, 2: {5, 51}, 3: {6, 50}, 5: {3, 0}},
	})
	if !slices.Equal(found.differing, []int64{2, 3, 4, 5}) || found.buckets != 5 {
		t.Errorf("%v of %d buckets differ", found.differing, found.buckets)
	}
	if found.oldRows != 17 || found.newRows != 19 || found.suspectRows != 5+6+2+3 {
		t.Errorf("got %+v", found)
	}
}

// Some engines reduce a sum themselves, and others return it with all its digits.
func TestSumsAgreeModuloTheModulus(t *testing.T) {
	for _, multiple := range []int64{0, -1, 1 << 62} {
		sum := new(big.Int).Mul(big.NewInt(multiple), sumModulus)
		sum.Add(sum, big.NewInt(7))
		if got, err := parseSum("3", sum.String()); err != nil || got != (bucketSum{3, 7}) {
			t.Errorf("%s: got %v, %v", sum, got, err)
		}
	}
	if got := (bucketSum{3, 7}).plus(bucketSum{1, -8}); got != (bucketSum{4, engine.SumModulus - 1}) {
		t.Errorf("got %v after subtracting", got)
	}
}

func TestRoundedOrMissingSumIsRefused(t *testing.T) {
	for _, digits := range []string{"1.2e+19", "7.0", ""} {
		if got, err := parseSum("3", digits); err == nil {
			t.Errorf("%q is read as %v", digits, got)
		}
	}
}

func TestConditionThatDependsOnItsDatabase(t *testing.T) {
	for condition, want := range map[string]bool{
		"":                            false,
		"id > 5 AND (a = 1 OR b = 2)": false,
		"id NOT IN (1, 2)":            false,
		"id IN (SELECT id FROM kept)": true,
		"id IN (TABLE kept)":          true,
		"is_recent(at)":               true,
		"margin (price) > 0":          true,
	} {
		if got := mayNameObjects(condition); got != want {
			t.Errorf("%q: got %t", condition, got)
		}
	}
}

func TestOnlyAZoneThatWasAlwaysUTCIsLeftToSQL(t *testing.T) {
	// Its offset has been 0 since before 1970, but not always.
	abidjan, err := time.LoadLocation("Africa/Abidjan")
	if err != nil {
		t.Fatal(err)
	}
	for zone, want := range map[*time.Location]bool{nil: false, time.UTC: true, time.FixedZone("+00", 0): true, time.FixedZone("+01", 3600): false, abidjan: false} {
		if got := isUTC(zone); got != want {
			t.Errorf("%s: got %t", zone, got)
		}
	}
}
