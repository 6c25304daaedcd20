package postgres

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// The modifiers of numeric(5,2) and varchar(3), as the server encodes them.
const (
	numeric5x2 = 5<<16 + 2 + 4
	varchar3   = 3 + 4
)

func TestCopyOutputIsFormattedByKind(t *testing.T) {
	var columns []*engine.Column
	for _, typeName := range []string{"text", "timestamptz", "text", "date", "float8", "timetz"} {
		columns = append(columns, new(describeColumn("c", typeName, -1)))
	}
	for line, want := range map[string]string{
		`"a,b",2026-01-05 10:00:00.5+00,"",2026-01-05,1.5,10:00:00+02`: `"a,b",2026-01-05T10:00:00.5Z,"",2026-01-05,1.5,10:00:00+02:00`,
		`,-infinity,x,0044-03-15 BC,NaN,10:00:00+05:30`:                `,-infinity,x,-0043-03-15,NaN,10:00:00+05:30`,
		`,,,,,`: `,,,,,`,
	} {
		var got string
		_, err := newRowWriter(columns, func(record []byte) error {
			got = string(record)
			return nil
		}).Write([]byte(line + "\n"))
		if err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestFitConvertsAValueOrSaysWhyNot(t *testing.T) {
	for _, c := range []struct {
		typeName            string
		modifier            int
		text, want, refusal string
	}{
		{typeName: "numeric", modifier: numeric5x2, text: "999.99", want: "999.99"},
		{typeName: "numeric", modifier: numeric5x2, text: "1.005", refusal: "too precise"},
		{typeName: "numeric", modifier: numeric5x2, text: "1000", refusal: "out of range"},
		{typeName: "varchar", modifier: varchar3, text: "ééé", want: "ééé"},
		{typeName: "varchar", modifier: varchar3, text: "abc ", refusal: "too long"},
		{typeName: "bpchar", modifier: varchar3, text: "a ", refusal: "padding"},
		{typeName: "text", modifier: -1, text: "a\x00", refusal: "NUL"},
		{typeName: "timestamp", modifier: 3, text: "2026-01-05T10:00:00.0001", refusal: "too precise"},
		{typeName: "date", modifier: -1, text: "0000-12-31", want: "0001-12-31 BC"},
		{typeName: "date", modifier: -1, text: "-0043-03-15", want: "0044-03-15 BC"},
		{typeName: "bit", modifier: 1, text: "true", want: "1"},
		{typeName: "bit", modifier: 1, text: "false", want: "0"},
	} {
		column := describeColumn("c", c.typeName, c.modifier)
		got, err := writer{}.Fit(nil, &column, []byte(c.text))
		switch {
		case c.refusal == "" && (err != nil || string(got) != c.want):
			t.Errorf("%q as %s: got %q, %v; want %q", c.text, c.typeName, got, err, c.want)
		case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)):
			t.Errorf("%q as %s: got %v; want %s", c.text, c.typeName, err, c.refusal)
		}
	}
}
