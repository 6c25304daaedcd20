package rebuild

import (
	"bytes"
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// sequencer orders the events of a feed whose keys arrive in order. They are sorted by position
// or, if there are several logs, by commit time. But an event is moved down behind an earlier
// record of its key, unless its stamp shows that it precedes that one. A truncate is of every key.
type sequencer struct {
	store     *store
	spansLogs bool
	// last is the slot that sorts last, and truncate that of the last truncate. Either may be empty.
	last, truncate []byte
	current        slot
	spelled, order []byte
}

// slot is an event's stamp, and the rank that it is sorted by. Events of one rank keep the order of the input.
type slot struct {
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

// decodeSlot reads a stamp that is followed by a rank.
func decodeSlot(data []byte) slot {
	var s slot
	s.IsClock = data[0]&1 != 0
	s.IsSnapshot = data[0]&2 != 0
	s.Log = le.Uint32(data[1:])
	s.Micros = int64(le.Uint64(data[5:]))
	s.Position, s.rank = spill.Field(data[13:])
	return s
}

// place returns what an event is sorted by, which is valid until the next call.
func (q *sequencer) place(e *event, stamp []byte) []byte {
	q.current.Stamp = decodeSlot(stamp).Stamp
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
		q.follow(q.store.read(*state.lastSlot()))
	}

	q.spelled = append(append(q.spelled[:0], stamp...), q.current.rank...)
	for _, key := range keys {
		q.store.load(key, &state)
		if q.sortsAfter(q.store.read(*state.lastSlot())) {
			q.store.write(state.lastSlot(), q.spelled)
			q.store.save(key, &state)
		}
	}
	if q.sortsAfter(q.last) {
		q.last = append(q.last[:0], q.spelled...)
	}
	if e.Op == change.Truncate && q.sortsAfter(q.truncate) {
		q.truncate = append(q.truncate[:0], q.spelled...)
	}
	q.order = append(append(q.order[:0], q.current.rank...), 0)
	q.order = binary.BigEndian.AppendUint64(q.order, uint64(e.number))
	return q.order
}

func (q *sequencer) rankByStamp() {
	own := &q.current
	own.rank = own.rank[:0]
	if q.spansLogs {
		var committed uint64
		if !own.IsClock {
			committed = uint64(max(own.Micros, 0))
		}
		own.rank = binary.BigEndian.AppendUint64(own.rank, committed)
		own.rank = binary.BigEndian.AppendUint32(own.rank, own.Log)
	}
	own.rank = append(own.rank, own.Position...)
}

// follow moves the current event behind one that the input has above it.
func (q *sequencer) follow(spelled []byte) {
	if q.sortsAfter(spelled) {
		return
	}
	above := decodeSlot(spelled)
	if !q.current.Precedes(&above.Stamp) {
		q.current.rank = append(q.current.rank[:0], above.rank...)
	}
}

// wasReadBefore reports whether a snapshot read the current row before a truncate. That has no key, so it may be in another partition.
func (q *sequencer) wasReadBefore(truncate []byte) bool {
	own := &q.current
	if len(truncate) == 0 || !own.IsSnapshot || own.Log != 0 || own.Micros == 0 {
		return false
	}
	above := decodeSlot(truncate)
	return !above.IsClock && own.Micros < above.Micros
}

func (q *sequencer) sortsAfter(spelled []byte) bool {
	return len(spelled) == 0 || bytes.Compare(q.current.rank, decodeSlot(spelled).rank) >= 0
}

// lastSlot is the slot of the key's event that sorts last. No row is displaced before the replay, so it borrows that room.
func (e *entry) lastSlot() *blob { return &e.displaced }
