package private_test

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/state"
)

func TestPartitionsOfAPrivateColumnAreHidden(t *testing.T) {
	rules := resolve(t, hashing("born"), state.Private{})
	for path, want := range map[string]string{
		"t/data/custom=1980/00000-0-a.parquet": "t/data/custom=…/00000-0-a.parquet",
		"t/born=1980-05-17/a":                  "t/born=…/a",
		"t/born_day=1980-05-17/a":              "t/born_day=…/a",
		"t/born_trunc_4=1980/city=Rome/a":      "t/born_trunc_4=…/city=Rome/a",
		"t/born_in=Rome/sold_year=2026/a":      "t/born_in=Rome/sold_year=2026/a",
	} {
		if got := rules.HideInPaths(path); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
