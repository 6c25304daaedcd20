package local

// index finds old rows by key: an open-addressing table without pointers. A slot
// holds a row's number plus one in its low bits, and some bits of the key's hash
// above them. Those only rule rows out; a match is always confirmed by value.
type index struct {
	*store
	slots   []uint32
	rowMask uint32
	// matchedOn holds for each row the line of the new table that matched it, or 0.
	matchedOn column[uint32]
	// twins is set when rows repeat, which only a multiset allows. The index then
	// has the first of each kind, and twins leads from each to the next, or to 0.
	twins []uint32
}

const (
	mostRows = 1 << 30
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

// candidate returns the first slot from the given one that may hold the key, and
// its row; or the first that is free, and noRow.
func (x *index) candidate(slot int, hash uint32) (at int, row uint32) {
	for tag := x.tag(hash); ; slot = x.after(slot) {
		if entry := x.slots[slot]; entry == 0 || entry&^x.rowMask == tag {
			return slot, entry&x.rowMask - 1
		}
	}
}
