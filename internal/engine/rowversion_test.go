package engine_test

import (
	"fmt"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
)

func TestCounterWindowReadsEverythingUnlessItsCheckpointIsUsable(t *testing.T) {
	from := func(version uint64) string { return fmt.Sprint("v >= ", version) }
	for _, c := range []struct {
		previous, condition string
		hasReason           bool
	}{
		{"", "", false},
		{"40", "v >= 40", false},
		{"50", "v >= 50", false},
		{"51", "", true},
		{"0/1A2B", "", true},
	} {
		got := engine.CounterWindow(c.previous, 50, from)
		if got.Condition != c.condition || (got.Reason != "") != c.hasReason || got.Next != "50" {
			t.Errorf("from %q: got %+v", c.previous, got)
		}
	}
}
