package dedup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
)

// offer takes records such as "7a" or "7a@3": a position, a content and a commit time. It returns those to apply.
func offer(t *testing.T, stored *[]state.Window, window string) string {
	t.Helper()
	d := New(*stored, spill.Divide(16<<20, 1, ""))
	defer d.Close()
	records := strings.Fields(window)
	for _, record := range records {
		content, second, isTimed := strings.Cut(record, "@")
		var at time.Time
		if isTimed {
			at = time.Unix(int64(second[0]), 0)
		}
		position := content[:len(content)-1]
		if err := d.Add(feed.AppendOrder(nil, position), []byte(position), at, hash([]byte(content))); err != nil {
			t.Fatal(err)
		}
	}
	result, err := d.Detect(t.Context(), false, func(string) {})
	if err != nil {
		return "refused"
	}
	*stored = result.Windows(0)
	var fresh []string
	for i, record := range records {
		if !result.IsDuplicate(int64(i + 1)) {
			fresh = append(fresh, record)
		}
	}
	return strings.Join(fresh, " ")
}

func TestOnlyRecordsThatWereAppliedAreSkipped(t *testing.T) {
	for _, c := range []struct{ name, applied, next, want string }{
		{"again", "1a 2b", "2b 1a", ""},
		{"an older window", "1a 2b|9c 10d", "1a 2b", ""},
		{"a window that grew", "1a 2b", "1a 2b 3c", "3c"},
		{"an overlap", "1a 2b 3c", "2b 3c 4d", "4d"},
		{"its start", "1a@1 2b@2 3c@3", "1a@1 2b@2", ""},
		{"cut within a position", "1a 2b", "2c 3d", "2c 3d"},
		{"both sides of that cut", "1a 2b|2c 3d", "1a 2b 2c 3d 3e", "3e"},
		{"row numbers", "1a 2b 3c", "1x 2y", "refused"},
		{"row numbers with the same ends", "1a 2b 3c", "1a 2x 3c", "refused"},
		{"row numbers with the same start", "1a 2b 3c", "1a 2x", "refused"},
		{"another source at the same time", "1a@1 5b@1 9c@1", "4x@1", "refused"},
		{"a window that was missed", "1a@1|9c@3", "5b@2", "refused"},
		{"a log that was reset", "8a@1 9b@1", "1x@2", "1x@2"},
		{"after the reset", "8a@1 9b@1|1x@2", "2y@2", "2y@2"},
		{"no positions", "a b", "a b", ""},
		{"no positions, and back again", "a|b", "a", "a"},
		{"no positions, and there and back again", "a", "b a", "b a"},
		{"no positions, and there and back within a second", "a@1", "b@1 a@1", "b@1 a@1"},
		{"no positions, and an older window", "a@1|b@2", "a@1", ""},
		{"no positions, and a file that grows", "a|a b|a b c", "a b c d", "d"},
		{"no positions, and all but the last", "a|b|c", "a b", "a b"},
		{"no positions, and another order", "a b c d", "a c b d", "a c b d"},
	} {
		var stored []state.Window
		for window := range strings.SplitSeq(c.applied, "|") {
			offer(t, &stored, window)
		}
		if got := offer(t, &stored, c.next); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOldWindowsAreJoined(t *testing.T) {
	var stored []state.Window
	var timed []string
	for i := range 40 {
		timed = append(timed, fmt.Sprintf("%da@1 %db@1 %dc@1", 3*i+1, 3*i+2, 3*i+3))
		offer(t, &stored, timed[i])
	}
	for _, window := range append(timed, strings.Join(timed, " ")) {
		if got := offer(t, &stored, window); got != "" || len(stored) > 16 {
			t.Errorf("%d windows, and of %q there is left %q", len(stored), window, got)
		}
	}
}
