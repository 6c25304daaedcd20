package local

import (
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// noRow stands in place of the partner of a new row whose key the old table lacks. A partner is the old row with the
// same key.
const noRow = ^uint32(0)

const (
	// group is how many rows have their memory fetched together.
	group = 32
	// longestPrefetch is enough to start the processor's own prefetcher on a long row.
	longestPrefetch = 512
)

// lookup is the state of the search for one new row's partner.
type lookup struct {
	record *record.Record
	line   int32
	// partner is a candidate until it is confirmed.
	partner uint32
	// identical is set when the partner has the very same bytes.
	identical bool
	hash      uint64
	slot      int
}

// finder finds the partners of new rows, and how they differ. It belongs to one goroutine.
type finder struct {
	*comparison
	index   *index
	matcher *equality.Matcher
	lookups [group]lookup
	memory  machine.Prefetcher
	// old holds the partner that was last confirmed, unless it is identical.
	old *record.Record
	key []byte
	// probed receives the results for the current block.
	probed *probedBlock
	// reported counts the rows of the block that were split, and compared those whose cells were then needed.
	reported, compared int
}

func (c *comparison) newFinder(x *index) *finder {
	f := &finder{comparison: c, index: x, matcher: c.plan.NewMatcher(), old: c.plan.NewRecord(equality.Old)}
	for i := range f.lookups {
		f.lookups[i].record = c.plan.NewRecord(equality.New)
	}
	return f
}

// probeBlock matches the rows of one block. It uses the index until both tables turn out to be in the same order,
// then walks them side by side until they no longer are, and so on.
func (f *finder) probeBlock(rows *record.Scanner, probed *probedBlock) {
	probed.reset(f.Limits.BlockSize)
	f.probed = probed
	f.expectLikeLastBlock()
	for next := f.lookUp(rows); next != noRow; next = f.lookUp(rows) {
		f.walk(rows, next)
	}
}

// expectLikeLastBlock splits rows only as far as their keys, unless too many would then be split twice.
func (f *finder) expectLikeLastBlock() {
	cells := func(side equality.Side) int {
		if f.compared*4 < f.reported {
			return f.plan.KeyCells(side)
		}
		return f.plan.Tables[side].Layout.Columns
	}
	f.old.Expect(cells(equality.Old))
	newCells := cells(equality.New)
	for i := range f.lookups {
		f.lookups[i].record.Expect(newCells)
	}
	f.reported = 0
	f.compared = 0
}

// lookUp finds rows through the index, a group at a time. Once several partners in a row were consecutive, it
// returns the old row that is likely to be next. It returns noRow when the block is done.
func (f *finder) lookUp(rows *record.Scanner) (next uint32) {
	streak := 0
	for lookups := f.fetch(rows); len(lookups) > 0; lookups = f.fetch(rows) {
		for i := range lookups {
			l := &lookups[i]
			f.confirm(l)
			f.report(l)
			if f.probed.fault != nil {
				return noRow
			}
			streak++
			if l.partner != next {
				streak = 0
			}
			next = l.partner + 1
		}
		// A walk could match any of several equal rows, but claimDuplicate needs the first, which only the index
		// gives.
		if streak >= minStreak && next != 0 && f.index.duplicates == nil {
			return next
		}
	}
	return noRow
}

// fetch reads the next group of rows, and asks for the memory that confirm needs.
// Each step is a tight loop of its own, so that its cache misses overlap.
func (f *finder) fetch(rows *record.Scanner) []lookup {
	x := f.index
	count := 0
	for ; count < group && rows.Next(f.lookups[count].record); count++ {
		l := &f.lookups[count]
		l.line = int32(rows.Line)
		f.start(l)
	}
	lookups := f.lookups[:count]
	for i := range lookups {
		machine.Ask(&f.memory, &x.slots[lookups[i].slot])
	}
	f.memory.Flush()
	for i := range lookups {
		l := &lookups[i]
		l.slot, l.partner = x.candidate(l.slot, uint32(l.hash))
		if l.partner != noRow {
			machine.Ask(&f.memory, x.locations.at(l.partner))
		}
	}
	f.memory.Flush()
	var candidates [group][]byte
	for i := range lookups {
		if l := &lookups[i]; l.partner != noRow {
			old := x.row(l.partner)
			candidates[i] = old[:min(len(l.record.Raw)+1, longestPrefetch, len(old))]
		}
	}
	for _, old := range candidates[:count] {
		if old != nil {
			f.memory.AskBytes(old)
		}
	}
	f.memory.Flush()
	return lookups
}

func (f *finder) start(l *lookup) {
	l.hash = f.hashKey(f.matcher, equality.New, l.record)
	l.slot = f.index.home(uint32(l.hash))
}

// confirm goes through the candidates until one is the partner, or none is left.
func (f *finder) confirm(l *lookup) {
	for x := f.index; l.partner != noRow && !f.isPartner(l); {
		l.slot, l.partner = x.candidate(x.after(l.slot), uint32(l.hash))
	}
}

// isPartner reports whether the candidate really has the row's key.
func (f *finder) isPartner(l *lookup) bool {
	data := f.index.row(l.partner)
	l.identical = f.plan.SameBytesAreEqual && record.StartsWith(data, l.record.Raw)
	if l.identical {
		return true
	}
	f.old.Load(data)
	return f.matcher.SameKey(f.old, l.record)
}

// report compares a row with its confirmed partner.
func (f *finder) report(l *lookup) {
	probed := f.probed
	raw := l.record.Raw
	f.reported++
	if l.partner == noRow {
		probed.batch.Add(table.Insert, nil, raw, nil)
		if f.plan.Keyed() {
			f.key = f.matcher.AppendKey(f.key[:0], equality.New, l.record)
			probed.inserted.add(partitionOf(l.hash, 0), l.line, f.key, nil)
		}
		return
	}
	probed.matches = append(probed.matches, match{l.partner, l.line})
	before := raw
	changed := []int32(nil)
	if !l.identical {
		f.compared++
		changed, probed.fault = f.matcher.Changed(f.old, l.record)
		if probed.fault != nil {
			return
		}
		before = f.old.Raw
	}
	switch {
	case len(changed) > 0:
		probed.batch.Add(table.Update, before, raw, changed)
	case f.keepsUnchanged():
		probed.batch.Add(table.Unchanged, before, raw, nil)
	default:
		probed.batch.Omitted++
	}
}

// keepsUnchanged reports whether unchanged rows go into the batch. Without a key they always do, since
// claimDuplicates may still turn one into an insert.
func (f *finder) keepsUnchanged() bool { return f.Unchanged || !f.plan.Keyed() }
