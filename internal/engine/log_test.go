package engine

import "testing"

func TestStoredPositionsStayValid(t *testing.T) {
	for stored, want := range map[string]Position{
		"0/1A2B3C8 (v1:rowdrift_81eff31ec432d422f8cc:0a1b:2c3d)": {Offset: "0/1A2B3C8", Slot: "rowdrift_81eff31ec432d422f8cc", Lineage: "0a1b", Definition: "2c3d"},
		"binlog.000002:1234 (v1::0a1b:2c3d)":                     {Offset: "binlog.000002:1234", Lineage: "0a1b", Definition: "2c3d"},
	} {
		if got, ok := ParsePosition(stored); !ok || got != want || got.String() != stored {
			t.Errorf("%s: got %#v, %t", stored, got, ok)
		}
	}
	if _, ok := ParsePosition("0/1A2B3C8 (v2::0a1b:2c3d)"); ok {
		t.Error("a position of a later version was taken")
	}
}
