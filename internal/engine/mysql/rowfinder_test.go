package mysql

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
)

func TestListOfKeysIsUsedOnlyIfItIsWhole(t *testing.T) {
	id := engine.Operand{Column: new(describeColumn("id", "int", false, 0, 0)), SQL: "id"}
	for noted, want := range map[string]string{
		"1024:7;12;": "id IN (7, 12)",
		"1024:":      "1 = 0",
		// The server may have truncated these.
		"8:7;12;345": "",
		"8:7;12;34;": "",
		"":           "",
	} {
		if got := (dialect{}).NotedRows(id, noted); got != want {
			t.Errorf("%q: got %q, want %q", noted, got, want)
		}
	}
}
