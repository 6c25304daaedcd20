package history

import (
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

func TestInclusiveEndsLeaveNeitherGapNorOverlap(t *testing.T) {
	const header = "id,v,valid_from,valid_to / "
	for _, test := range []struct{ name, lines, at, want string }{
		{"day", "1,a,2020-01-01,2020-01-04 / 1,b,2020-01-05,", "2020-01-04 23:59:59", "a"},
		{"day, after a start with a time", "1,a,2020-01-01 08:30:00,2020-01-04 / 1,b,2020-01-05,", "2020-01-04 12:00:00", "a"},
		{"minute", "1,a,2020-01-01 08:00,2020-01-01 10:59 / 1,b,2020-01-01 11:00,", "2020-01-01 10:59:30", "a"},
		{"second, at midnight", "1,a,2020-01-01,2020-01-05 / 1,b,2020-01-05 00:00:01,", "2020-01-05 10:00:00", "b"},
		{"second, with fractions", "1,a,2020-01-01,2020-01-05 09:59:59.4 / 1,b,2020-01-05 10:00:00.4,", "2020-01-05 10:00:00", "a"},
		{"datetime", "1,a,2020-01-01,2020-01-04 23:59:59.997 / 1,b,2020-01-05,", "2020-01-04 23:59:59.999", "a"},
		{"deleted after a day", "1,a,2020-01-01,2020-01-04 / 1,b,2020-01-05, / 2,c,2020-01-01,2020-01-06", "2020-01-06 12:00:00", "b c"},
		{"deleted after a second", "1,a,2020-01-01,2020-01-05 / 1,b,2020-01-05 00:00:01, / 2,c,2020-01-01,2020-01-06", "2020-01-06 12:00:00", "b"},
		{"back on the same day", "1,a,2020-01-01,2020-01-02 / 1,b,2020-01-03,2020-01-04 / 1,c,2020-01-04 09:00:00,", "2020-01-04 12:00:00", "c"},
	} {
		at, err := time.Parse(time.DateTime, test.at)
		if err != nil {
			t.Fatal(err)
		}
		for _, stated := range []*bool{nil, new(true)} {
			h := openLines(t, header+test.lines, Options{InclusiveEnds: stated})
			past, err := OpenPast(t.Context(), h.table, nil, at, h.options)
			if err != nil {
				t.Fatal(err)
			}
			var values []string
			err = source.EachRow(t.Context(), past, 1, 64, func(row *record.Record, _ int64) error {
				text, _ := row.Cell(1)
				values = append(values, string(text))
				return nil
			})
			past.Stop()
			if got := strings.Join(values, " "); err != nil || got != test.want {
				t.Errorf("%s, stated %t: got %q, %v; want %q", test.name, stated != nil, got, err, test.want)
			}
		}
	}
}
