package delta

import (
	"strings"
	"testing"
)

func TestBoundsOfANewFile(t *testing.T) {
	nines := strings.Repeat("9", 20)
	for _, test := range []struct{ typeName, least, greatest, want string }{
		{"boolean", "false", "true", "false true"},
		{"long", "-9223372036854775808", "9007199254740993", "-9223372036854775808 9007199254740993"},
		{"double", "1", "Infinity", " "},
		{"decimal(38,18)", "-0.100000000000000000", "2.500000000000000000", "-0.1 2.5"},
		{"decimal(38,18)", "1.000000000000000001", "1.000000000000000001", "1 1.00000000000001"},
		{"decimal(20,0)", "-9007199254740993", "-9007199254740993", "-9007199254741000 -9007199254740990"},
		{"decimal(20,0)", "-" + nines, nines, "-" + nines + " " + nines},
		{"timestamp", "1969-12-31T23:59:59.999999Z", "1969-12-31T23:59:59.999001Z", `"1969-12-31T23:59:59.999Z" "1970-01-01T00:00:00.000Z"`},
		{"timestamp_ntz", "0001-01-01T00:00:00", "9999-12-31T23:59:59.999999", `"0001-01-01T00:00:00.000" "9999-12-31T23:59:59.999999"`},
		{"string", "", "a" + strings.Repeat("\U0010ffff", 40), `"" "b"`},
		{"string", strings.Repeat("é", 40), strings.Repeat("é", 40), `"` + strings.Repeat("é", 32) + `" "` + strings.Repeat("é", 31) + `ê"`},
		{"string", "a", "\xff", " "},
	} {
		column, _ := NewColumn("c", test.typeName)
		short := Shorten(column.Column, Bounds{Least: test.least, Greatest: test.greatest, AreKnown: true})
		if got := string(short.least) + " " + string(short.greatest); got != test.want {
			t.Errorf("%s from %q to %q: got %s, want %s", test.typeName, test.least, test.greatest, got, test.want)
		}
	}
}

// FuzzTextBounds looks for text that lies outside its file's statistics, as they are read back.
func FuzzTextBounds(f *testing.F) {
	f.Add(strings.Repeat("\ud7ff", 40))
	f.Add("<" + strings.Repeat("\ufffc", 40))
	column, _ := NewColumn("c", "string")
	f.Fuzz(func(t *testing.T, text string) {
		stored := formatStatistics(1, []ColumnBounds{Shorten(column.Column, Bounds{Least: text, Greatest: text, AreKnown: true})})
		file := File{fileAction: &fileAction{Stats: statistics{text: stored}}}
		if bounds := file.BoundsOf("c"); bounds.Nulls != 0 || bounds.AreKnown && (text < bounds.Least || text > bounds.Greatest) {
			t.Errorf("%q has the statistics %s", text, stored)
		}
	})
}
