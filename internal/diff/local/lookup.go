package local

import (
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// noRow is the partner of a new row whose key the old table lacks.
const noRow = ^uint32(0)

const (
	// group is how many rows have their memory fetched together.
	group = 32
	// longestPrefetch is enough to start the processor's own prefetcher on a long row.
	longestPrefetch = 512
)

// lookup is a new row on its way to its partner.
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
	// old holds the partner that was last confirmed, unless it is identical.
	old *record.Record
	key []byte
	// probed takes the findings.
	probed *probedBlock
}

func (c *comparison) newFinder(x *index) *finder {
	f := &finder{comparison: c, index: x, matcher: c.plan.NewMatcher(), old: c.plan.NewRecord(equality.Old)}
	for i := range f.lookups {
		f.lookups[i].record = c.plan.NewRecord(equality.New)
	}
	return f
}

// probeBlock looks rows up until the tables are in step, and walks until they no longer are.
func (f *finder) probeBlock(rows *record.Scanner, probed *probedBlock) {
	probed.reset(f.Limits.BlockSize)
	f.probed = probed
	for next := f.lookUp(rows); next != noRow; next = f.lookUp(rows) {
		f.walk(rows, next)
	}
}

// lookUp finds rows through the index, a group at a time. It returns the old row
// that is likely next once the tables run in step, or noRow when the block is done.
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
		// Of several equal rows, only the one in the index may be a partner.
		if streak >= stepsToTrust && next != 0 && f.index.twins == nil {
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
		machine.Prefetch(&x.slots[lookups[i].slot])
	}
	for i := range lookups {
		l := &lookups[i]
		l.slot, l.partner = x.candidate(l.slot, uint32(l.hash))
		if l.partner != noRow {
			machine.Prefetch(x.places.at(l.partner))
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.partner != noRow {
			machine.PrefetchBytes(x.row(l.partner), min(len(l.record.Raw)+1, longestPrefetch))
		}
	}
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

// isPartner settles a candidate by value.
func (f *finder) isPartner(l *lookup) bool {
	data := f.index.row(l.partner)
	l.identical = f.plan.SameSpelling && record.StartsWith(data, l.record.Raw)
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

// keepsUnchanged is also true of a multiset, where delivery may yet make such a row an insert.
func (f *finder) keepsUnchanged() bool { return f.Unchanged || !f.plan.Keyed() }
