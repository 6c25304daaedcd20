package rebuild

import (
	"bytes"
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// sequencer orders the events of a feed that has KeysArriveInOrder.
//
// Events are sorted by position or, if there are several logs, by commit time. But a broker's
// order for one key is better evidence than either. So an event that would sort before an earlier
// record of its key takes that record's rank instead, unless feed.Stamp.Precedes shows that it
// really came first. A truncate counts as a record of every key.
type sequencer struct {
	store     *store
	spansLogs bool
	// last is the event that sorts last and truncate the last truncate, each an encoded ranked, or empty.
	last, truncate []byte
	current        ranked
	encoded, order []byte
}

// ranked is an event's stamp, and the rank that it is sorted by. Events of one rank keep the order of the input.
type ranked struct {
	feed.Stamp
	rank []byte
}

func appendStamp(dst []byte, stamp *feed.Stamp) []byte {
	var flags byte
	if stamp.IsClock {
		flags |= 1
	}
	if stamp.IsSnapshot {
		flags |= 2
	}
	dst = append(dst, flags)
	dst = le.AppendUint32(dst, stamp.Log)
	dst = le.AppendUint64(dst, uint64(stamp.Micros))
	return spill.AppendField(dst, stamp.Position)
}

// decodeRanked reads a stamp that is followed by a rank.
func decodeRanked(data []byte) ranked {
	var s ranked
	s.IsClock = data[0]&1 != 0
	s.IsSnapshot = data[0]&2 != 0
	s.Log = le.Uint32(data[1:])
	s.Micros = int64(le.Uint64(data[5:]))
	s.Position, s.rank = spill.Field(data[13:])
	return s
}

// sortKey takes an event's encoded stamp. The result is valid until the next call.
func (q *sequencer) sortKey(e *event, stamp []byte) []byte {
	q.current.Stamp = decodeRanked(stamp).Stamp
	q.rankByStamp()
	keys := []Key{e.from, e.to}
	if e.to == e.from {
		keys = keys[:1]
	}
	if e.from == 0 {
		keys = nil
	}
	if !q.wasReadBefore(q.truncate) {
		q.follow(q.truncate)
	}
	if e.Op == change.Truncate {
		q.follow(q.last)
	}
	var state entry
	for _, key := range keys {
		q.store.load(key, &state)
		q.follow(q.store.read(*state.lastRanked()))
	}

	q.encoded = append(append(q.encoded[:0], stamp...), q.current.rank...)
	for _, key := range keys {
		q.store.load(key, &state)
		if q.sortsAfter(q.store.read(*state.lastRanked())) {
			q.store.write(state.lastRanked(), q.encoded)
			q.store.save(key, &state)
		}
	}
	if q.sortsAfter(q.last) {
		q.last = append(q.last[:0], q.encoded...)
	}
	if e.Op == change.Truncate && q.sortsAfter(q.truncate) {
		q.truncate = append(q.truncate[:0], q.encoded...)
	}
	q.order = append(append(q.order[:0], q.current.rank...), 0)
	q.order = binary.BigEndian.AppendUint64(q.order, uint64(e.number))
	return q.order
}

func (q *sequencer) rankByStamp() {
	current := &q.current
	current.rank = current.rank[:0]
	if q.spansLogs {
		var committed uint64
		if !current.IsClock {
			committed = uint64(max(current.Micros, 0))
		}
		current.rank = binary.BigEndian.AppendUint64(current.rank, committed)
		current.rank = binary.BigEndian.AppendUint32(current.rank, current.Log)
	}
	current.rank = append(current.rank, current.Position...)
}

// follow moves the current event behind an earlier record of the input, unless it surely precedes that record.
func (q *sequencer) follow(encoded []byte) {
	if q.sortsAfter(encoded) {
		return
	}
	earlier := decodeRanked(encoded)
	if !q.current.Precedes(&earlier.Stamp) {
		q.current.rank = append(q.current.rank[:0], earlier.rank...)
	}
}

// wasReadBefore reports whether a snapshot read the current row before a truncate. A truncate has no
// key, so it may be in another partition, and its place in the input proves nothing.
func (q *sequencer) wasReadBefore(truncate []byte) bool {
	current := &q.current
	if len(truncate) == 0 || !current.IsSnapshot || current.Log != 0 || current.Micros == 0 {
		return false
	}
	earlier := decodeRanked(truncate)
	return !earlier.IsClock && current.Micros < earlier.Micros
}

func (q *sequencer) sortsAfter(encoded []byte) bool {
	return len(encoded) == 0 || bytes.Compare(q.current.rank, decodeRanked(encoded).rank) >= 0
}

// lastRanked holds the key's event that sorts last. It borrows the field for a displaced row, which only the replay uses.
func (e *entry) lastRanked() *blob { return &e.displaced }
