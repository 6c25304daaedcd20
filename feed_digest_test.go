package rowdrift_test

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/dedup"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Targets have stored such digests. With another, they would refuse a window that is sent again.
func TestDigestOfAFeedIsStable(t *testing.T) {
	const stored = 16695393491148319957
	const window = `__$start_lsn,__$seqval,__$operation,__$update_mask,id,name,n,city,day,amount
0x0A,0x01,3,0x04,7,,0,,,
0x0A,0x01,4,0x04,7,,1,,,
0x0B,0x01,2,0x3f,-1,x,1,,,
0x0C,0x01,1,0x3f,8,,,,,
`
	limits := spill.Divide(16<<20, 1, t.TempDir())
	quiet := func(string) {}
	request := open.Request{Address: "feed.csv", Reader: strings.NewReader(window), Limits: limits, Notify: quiet}
	events, err := open.Feed(t.Context(), request, feed.Options{Limits: limits, Notify: quiet})
	if err != nil {
		t.Fatal(err)
	}
	defer events.Close() //nolint:errcheck // it was only read
	detector := dedup.NewForFeed(nil, events, limits)
	defer detector.Close()
	if err := events.Read(t.Context(), detector.AddEvent); err != nil {
		t.Fatal(err)
	}
	result, err := detector.Detect(t.Context(), false, quiet)
	if err != nil {
		t.Fatal(err)
	}
	if got := result.Windows(0)[0].Digest; got != stored {
		t.Errorf("got %d, want %d", got, uint64(stored))
	}
}
