package oracle

import (
	"slices"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
)

func TestFetchesFitTheMemory(t *testing.T) {
	for _, c := range []struct {
		declared     string
		memory, want int64
	}{
		{"NUMBER(9,0)", 1 << 30, 5000},
		{"VARCHAR2(4000 BYTE)", 1 << 30, 1651},
		{"VARCHAR2(4000 BYTE)", 64 << 20, 103},
		{"CLOB", 1 << 30, 24},
		{"CLOB", 32 << 20, 1},
	} {
		column := dialect{}.describe("c", c.declared)
		got := rowsPerFetch(c.memory, widthOf(slices.Repeat([]engine.Column{column}, 10)))
		if got != c.want {
			t.Errorf("ten of %s in %d bytes: got %d rows; want %d", c.declared, c.memory, got, c.want)
		}
	}
}
