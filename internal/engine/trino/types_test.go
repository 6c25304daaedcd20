package trino

import (
	"testing"
)

func TestOutputIsFormattedByKind(t *testing.T) {
	for _, c := range []struct{ typeName, output, want string }{
		{"double", "1.5E3", "1500"},
		{"real", "0.10000000149011612", "0.1"},
		{typeInstant, "2026-01-05 10:00:00.500", "2026-01-05T10:00:00.5Z"},
		{typeZonedTime, "10:00:00.000+02:00", "10:00:00+02:00"},
		{"interval year to month", "1-2", "P1Y2M"},
		{"interval day to second", "3 04:05:06.700", "P3DT4H5M6.7S"},
	} {
		column := describeColumn("c", c.typeName, 3, 0)
		if got := string(appendFormatted(nil, &column, []byte(c.output))); got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.output, c.typeName, got, c.want)
		}
	}
}
