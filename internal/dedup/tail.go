package dedup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/state"
)

// An overlap is recognised by one end of the window alone. Where partitions lag, it may also hold
// records that the window never had, which must not be skipped. So the newest window keeps a tail:
// the digest of each of its last records.

// maxTail is what a connector sends in one batch, by default.
const maxTail = 2048

// tailWriter keeps the last of the records that it is given.
type tailWriter struct {
	digests   [maxTail]uint32
	positions [maxTail][]byte
	count     int
	// dropped is the position of the last record that is no longer among them.
	dropped []byte
}

func (t *tailWriter) add(e *entry) {
	at := t.count % maxTail
	t.dropped = append(t.dropped[:0], t.positions[at]...)
	t.digests[at] = uint32(e.digest)
	t.positions[at] = append(t.positions[at][:0], e.position...)
	t.count++
}

func (t *tailWriter) tail() state.Tail {
	tail := state.Tail{After: string(t.dropped)}
	for _, digest := range t.digests[:min(t.count, maxTail)] {
		tail.Digests = binary.LittleEndian.AppendUint32(tail.Digests, digest)
	}
	return tail
}

// tailReader is a stored tail.
type tailReader struct {
	// digests are sorted.
	digests []uint32
	after   []byte
	isWhole bool
}

func readTail(w *state.Window) tailReader {
	t := tailReader{after: feed.AppendOrder(nil, w.Tail.After)}
	for data := w.Tail.Digests; len(data) >= 4; data = data[4:] {
		t.digests = append(t.digests, binary.LittleEndian.Uint32(data))
	}
	slices.Sort(t.digests)
	t.isWhole = int64(len(t.digests)) == w.Count
	return t
}

// reaches reports whether the tail has all the window's records at a record's position.
func (t *tailReader) reaches(e *entry) bool {
	return len(t.digests) > 0 && (t.isWhole || bytes.Compare(e.rank, t.after) > 0)
}

func (t *tailReader) has(e *entry) bool {
	_, found := slices.BinarySearch(t.digests, uint32(e.digest))
	return found
}

var errOverlap = errors.New("it overlaps a window that was applied further than the target can check, and is out of order, so it may have new records of a partition that lagged; " +
	"start it where that window started or ended, or pass --force to apply the overlap again")
