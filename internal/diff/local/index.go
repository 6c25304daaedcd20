package local

import "sync/atomic"

// index finds old rows by key. It is an open-addressing hash table without pointers, which the garbage collector
// need not scan. A slot is 0 if free. Otherwise its low bits hold a row number plus one, and its high bits a tag
// taken from the key's hash. A tag only rules rows out; a match is always confirmed by comparing the keys.
type index struct {
	*store
	// These are for a store that isRanked. Its slots are built only if hashTable is called.
	firstRank, lastRank uint64
	farSearches         atomic.Int64
	hashTable           func() error

	slots   []uint32
	rowMask uint32
	// matchedOn holds for each row the line of the new table that matched it, or 0.
	matchedOn column[uint32]
	// duplicates is set when rows repeat, which is allowed only without a key. The slots then hold the first of each
	// set of equal rows, and duplicates links each row to the next equal one, or to 0.
	duplicates []uint32
}

const (
	maxRows = 1 << 30
	// prefetchAhead is how many rows early a tight loop asks for their memory.
	prefetchAhead = 32
)

// indexSize returns the memory that indexing takes for a number of rows.
func (c *comparison) indexSize(rows uint32) int64 {
	perRow := int64(8 + 4)
	if !c.plan.Keyed() {
		perRow += 4
	}
	return int64(rows)*perRow + 4*int64(c.slotsFor(rows))
}

// slotsFor leaves half the slots free, or a third where memory is getting short.
func (c *comparison) slotsFor(rows uint32) int {
	if int64(rows)*32 > c.Limits.Memory {
		return int(rows)/2*3 + 2
	}
	return int(rows)*2 + 1
}

// home returns the first slot for a hash. It depends on the hash's high bits.
func (x *index) home(hash uint32) int { return int(uint64(hash) * uint64(len(x.slots)) >> 32) }

// tag returns the hash's low bits, moved above those of a row.
func (x *index) tag(hash uint32) uint32 { return hash * (x.rowMask + 1) }

func (x *index) after(slot int) int {
	slot++
	if slot == len(x.slots) {
		return 0
	}
	return slot
}

// candidate searches from the given slot for one whose tag matches, and returns it and its row. If it comes to a
// free slot first, it returns that and noRow.
func (x *index) candidate(slot int, hash uint32) (at int, row uint32) {
	for tag := x.tag(hash); ; slot = x.after(slot) {
		if entry := x.slots[slot]; entry == 0 || entry&^x.rowMask == tag {
			return slot, entry&x.rowMask - 1
		}
	}
}
