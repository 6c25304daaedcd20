package local

import (
	"bytes"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// keyTable holds each key of a pair of partitions once, with its first old row.
type keyTable struct {
	// slots hold a key's hash in their upper half and its index in states plus one, or are 0.
	slots  []uint64
	states []keyState
	bytes  []byte
	// unmatched counts the old rows that no new row has matched.
	unmatched int64
}

type keyState struct {
	// offset is where the key and the record stand in bytes.
	offset int
	// line is that of the key's first old row and, once seen is set, of its new row.
	line          int64
	rows, matched int64
	seen          bool
}

// keyTableCost is the memory of a key beyond its bytes.
const keyTableCost = 64

func (t *keyTable) reset() {
	clear(t.slots)
	*t = keyTable{slots: t.slots, states: t.states[:0], bytes: t.bytes[:0]}
}

// find returns the state of an entry's key, valid until the next call. An
// unknown key is added if add is set, and gives nil otherwise.
func (t *keyTable) find(hash uint32, e *entry, add bool) *keyState {
	if 2*len(t.states) >= len(t.slots) {
		t.grow()
	}
	mask := uint32(len(t.slots) - 1)
	slot := hash & mask
	for ; t.slots[slot] != 0; slot = (slot + 1) & mask {
		if uint32(t.slots[slot]>>32) == hash {
			state := &t.states[uint32(t.slots[slot])-1]
			if key, _ := spill.Field(t.bytes[state.offset:]); bytes.Equal(key, e.key) {
				return state
			}
		}
	}
	if !add {
		return nil
	}
	t.states = append(t.states, keyState{offset: len(t.bytes), line: e.line})
	t.bytes = spill.AppendField(spill.AppendField(t.bytes, e.key), e.record)
	t.slots[slot] = uint64(hash)<<32 | uint64(len(t.states))
	return &t.states[len(t.states)-1]
}

func (t *keyTable) record(state *keyState) []byte {
	_, rest := spill.Field(t.bytes[state.offset:])
	record, _ := spill.Field(rest)
	return record
}

func (t *keyTable) grow() {
	old := t.slots
	t.slots = make([]uint64, max(2*len(old), 16))
	mask := uint32(len(t.slots) - 1)
	for _, entry := range old {
		slot := uint32(entry>>32) & mask
		for entry != 0 && t.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		t.slots[slot] |= entry
	}
}
