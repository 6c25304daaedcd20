package local

import (
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/record"
)

// To look up a row takes three reads that miss the cache, each at an address that the one before has given: the
// slot, the location and the old row. So rows go through four stages in groups. Each stage asks for what the next
// will read, and the memory arrives while the other groups have their turn.
const (
	stages    = 4
	groupSize = 32
	// mostGroups is how many groups pass before lookUp checks again whether the tables are in the same order.
	mostGroups = 32
	// longestPrefetch is enough to start the processor's own prefetcher on a long row.
	longestPrefetch = 512
)

// group has a lookup for each of its rows.
type group struct {
	rows *record.Batch
	room [groupSize]lookup
	// lookups is empty unless the group is on its way through the stages.
	lookups []lookup
}

// lookUp finds rows through the index. Once several partners in a row were consecutive, it returns the old row that
// is likely to be next. It returns noRow when the block is done.
func (f *finder) lookUp(rows *record.Scanner) (next uint32) {
	f.streak = 0
	for groups := 1; f.lookUpGroups(rows, groups); groups = min(8*groups, mostGroups) {
		// A walk could match any of several equal rows, but claimDuplicate needs the first, which only the index
		// gives.
		if f.streak >= minStreak && f.next != 0 && f.index.duplicates == nil {
			return f.next
		}
	}
	return noRow
}

// lookUpGroups takes some groups through all stages, and reports whether the block may have more rows.
func (f *finder) lookUpGroups(rows *record.Scanner, groups int) (hasMore bool) {
	hasMore = true
	for turn := 0; turn < groups+stages-1; turn++ {
		of := func(turnsAgo int) *group { return &f.groups[(turn+stages-turnsAgo)%stages] }
		if turn < groups {
			f.read(rows, of(0))
			if len(of(0).lookups) < groupSize || f.probed.fault != nil {
				hasMore = false
				groups = turn + 1
			}
		}
		f.guess(of(1).lookups)
		f.locate(of(2).lookups)
		f.decide(of(3), of(2))
	}
	return hasMore && f.probed.fault == nil
}

// read splits and ranks the next rows, and asks for their slots.
func (f *finder) read(rows *record.Scanner, g *group) {
	rows.NextBatch(g.rows)
	g.lookups = g.room[:len(g.rows.Rows)]
	var ranks [groupSize]uint64
	f.matcher.RankKeys(f.seed, equality.New, g.rows, f.new, ranks[:len(g.lookups)])
	for i := range g.lookups {
		g.lookups[i].line = g.rows.Rows[i].Line
		g.lookups[i].rank = ranks[i]
	}
	if f.byRank {
		return
	}
	for i := range g.lookups {
		l := &g.lookups[i]
		l.hash = f.index.hashOf(l.rank)
		l.slot = f.index.home(l.hash)
	}
	// Requests to many pages overlap only if little stands between them.
	for i := range g.lookups {
		machine.Ask(&f.memory, &f.index.slots[g.lookups[i].slot])
	}
	f.memory.Flush()
}

// guess takes the first candidate of each row, and asks for its location.
func (f *finder) guess(lookups []lookup) {
	x := f.index
	for i := range lookups {
		l := &lookups[i]
		if f.byRank {
			l.partner = f.seek(l.rank)
		} else {
			l.slot, l.partner = x.candidate(l.slot, l.hash)
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.partner != noRow {
			machine.Ask(&f.memory, x.locations.at(l.partner))
		}
	}
	f.memory.Flush()
}

// locate asks for the first byte of each candidate, which has the processor find its page.
func (f *finder) locate(lookups []lookup) {
	for i := range lookups {
		lookups[i].locate(f.index)
	}
	for i := range lookups {
		if l := &lookups[i]; len(l.old) > 0 {
			machine.Ask(&f.memory, &l.old[0])
		}
	}
	f.memory.Flush()
}

// decide reports the rows of a group, and empties it. In between, it asks for the candidates of the following group.
func (f *finder) decide(g, following *group) {
	for i := range max(len(g.lookups), len(following.lookups)) {
		if i < len(following.lookups) && len(following.lookups[i].old) > 0 {
			old := following.lookups[i].old
			f.memory.AskBytes(old[:min(len(following.rows.Raw(i))+1, longestPrefetch, len(old))])
		}
		if i >= len(g.lookups) || f.probed.fault != nil {
			continue
		}
		l := &g.lookups[i]
		if !f.reportIdentical(l, g.rows.Raw(i)) {
			g.rows.Load(i, f.new)
			f.reportCandidates(l)
		}
		f.streak++
		if l.partner != f.next {
			f.streak = 0
		}
		f.next = l.partner + 1
	}
	f.memory.Flush()
	g.lookups = nil
}
