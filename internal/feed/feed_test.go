package feed_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/feed"
)

func TestPositionsSortAsNumbers(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"9", "10", -1},
		{"0/FF", "1/0", -1},
		{"0/FF", "0/100", -1},
		{"7", "7:1", -1},
		{"", "0", -1},
		{"binlog.000009:900", "binlog.000010:4", -1},
		{"00a:1", "A-1", 0},
	} {
		if got := bytes.Compare(feed.AppendOrder(nil, c.a), feed.AppendOrder(nil, c.b)); got != c.want {
			t.Errorf("%q against %q: got %d, want %d", c.a, c.b, got, c.want)
		}
	}
}

func TestStampPrecedes(t *testing.T) {
	stamp := func(log uint32, position string, hour int64) feed.Stamp {
		return feed.Stamp{Log: log, Position: feed.AppendOrder(nil, position), Micros: hour * time.Hour.Microseconds()}
	}
	commit := stamp(1, "20", 10)
	clock := commit
	clock.IsClock = true
	snapshot := clock
	snapshot.IsSnapshot = true
	for _, c := range []struct {
		name          string
		record, above feed.Stamp
		want          bool
	}{
		{"lower and earlier", stamp(1, "10", 9), commit, true},
		{"lower at the same time", stamp(1, "10", 10), commit, true},
		{"lower without a time", stamp(1, "10", 0), commit, true},
		{"a log that was reset", stamp(1, "10", 11), commit, false},
		{"a time that steps back", stamp(1, "30", 9), commit, false},
		{"the same position", stamp(1, "20", 9), commit, false},
		{"open during a snapshot", stamp(1, "10", 0), snapshot, false},
		{"before a snapshot", stamp(1, "10", 9), snapshot, true},
		{"earlier in another log", stamp(2, "30", 9), commit, true},
		{"later in another log", stamp(2, "10", 11), commit, false},
		{"another log against a clock", stamp(2, "10", 9), clock, false},
		{"no logs and no times", stamp(0, "10", 0), stamp(0, "20", 0), false},
	} {
		if got := c.record.Precedes(&c.above); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestNamesTable(t *testing.T) {
	for name, want := range map[string]bool{"orders": true, "PUBLIC.orders": true, "shop.public.orders": true, "ders": false, "shop.orders": false} {
		if got := feed.NamesTable(name, "shop.public.orders"); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAsFloat32(t *testing.T) {
	for number, want := range map[string]string{"3.140000104904175": "3.14", "0.5": "0.5", "3.14": "", "0.50000000000000000001": "", "x": ""} {
		if got, ok := feed.AsFloat32([]byte(number)); string(got) != want || ok != (want != "") {
			t.Errorf("%s: got %q and %t, want %q", number, got, ok, want)
		}
	}
}

func TestTimeParser(t *testing.T) {
	parser := feed.TimeParser{Zone: time.FixedZone("", 3600)}
	five := time.Date(2026, 1, 31, 17, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		text  string
		want  time.Time
		fails bool
	}{
		{text: "2026-01-31 18:00:00", want: five},
		{text: "2026-01-31 18:00:00", want: five},
		{text: "soon", fails: true},
		{text: "soon", fails: true},
		{text: ""},
		{text: "2026-01-31T17:00:00Z", want: five},
	} {
		if got, err := parser.Parse([]byte(c.text)); !got.Equal(c.want) || (err != nil) != c.fails {
			t.Errorf("%q: got %v, %v", c.text, got, err)
		}
	}
}

func TestOptionsAreValidated(t *testing.T) {
	for want, options := range map[string]feed.Options{
		"--unavailable-value": {Placeholder: "hex:f"},
		"--feed-encoding":     {Encodings: map[string]string{"at": "millis"}},
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
	options := feed.Options{Placeholder: "hex:ff", Encodings: map[string]string{"AT": "us"}}
	if err := options.Validate(); err != nil || options.EncodingOf("at") != feed.Microseconds {
		t.Errorf("got %v and %v", err, options.EncodingOf("at").Names())
	}
}
