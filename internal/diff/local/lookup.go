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

// lookup is the state of the search for one new row's partner.
type lookup struct {
	line int32
	// partner is a candidate until it is confirmed, and old begins with its record.
	partner uint32
	old     []byte
	rank    uint64
	// hash and slot are not used in a search by rank.
	hash uint32
	slot int
}

func (l *lookup) locate(x *index) {
	l.old = nil
	if l.partner != noRow {
		l.old = x.row(l.partner)
	}
}

// finder finds the partners of new rows, and how they differ. It belongs to one goroutine.
type finder struct {
	*comparison
	index   *index
	matcher *equality.Matcher
	// byRank is set while candidates are found by their ranks. cursor is where the last such search ended.
	byRank      bool
	cursor      uint32
	farSearches int64
	groups      [stages]group
	// streak counts the last partners that were consecutive, and next is the row after them.
	streak int
	next   uint32
	memory machine.Prefetcher
	// old and new are the rows that were last split.
	old, new      *record.Record
	key, unquoted []byte
	unsplit       equality.Unsplit
	// probed receives the results for the current block.
	probed *probedBlock
	// reported counts the rows of the block that were split, and compared those whose cells were then needed.
	reported, compared int
}

func (c *comparison) newFinder(x *index) *finder {
	f := &finder{comparison: c, index: x, matcher: c.plan.NewMatcher(), old: c.plan.NewRecord(equality.Old), new: c.plan.NewRecord(equality.New)}
	for i := range f.groups {
		f.groups[i].rows = c.newKeyBatch(equality.New)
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
		if f.compared*4 <= f.reported {
			return f.plan.KeyCells(side)
		}
		return f.plan.Tables[side].Layout.Columns
	}
	f.old.Expect(cells(equality.Old))
	newCells := cells(equality.New)
	f.new.Expect(newCells)
	for i := range f.groups {
		f.groups[i].rows.Expect(newCells)
	}
	f.reported = 0
	f.compared = 0
}

// reportIdentical reports a row if its candidate has the very same bytes.
func (f *finder) reportIdentical(l *lookup, raw []byte) bool {
	if !f.plan.SameBytesAreEqual || l.partner == noRow || !record.StartsWith(l.old, raw) {
		return false
	}
	f.reported++
	f.addMatch(match{l.partner, l.line}, raw, raw, nil)
	return true
}

// reportCandidates goes through the candidates of the row in new until one is its partner, or none is left. The
// first is known to have other bytes.
func (f *finder) reportCandidates(l *lookup) {
	x := f.index
	for l.partner != noRow {
		if f.reportPartner(l) {
			return
		}
		if f.byRank {
			l.partner = noRow
			break
		}
		l.slot, l.partner = x.candidate(x.after(l.slot), l.hash)
		l.locate(x)
		if f.reportIdentical(l, f.new.Raw) {
			return
		}
	}
	f.addInsert(l)
}

// reportPartner compares the row in new with its candidate, if that really has its key.
func (f *finder) reportPartner(l *lookup) bool {
	if size, isEqual := f.isEqualUnquoted(l.old); isEqual {
		f.reported++
		f.addMatch(match{l.partner, l.line}, l.old[:size], f.new.Raw, nil)
		return true
	}
	f.old.Load(l.old)
	if !f.matcher.SameKey(f.old, f.new) {
		return false
	}
	f.reported++
	f.compared++
	var changed []int32
	changed, f.probed.fault = f.matcher.Changed(f.old, f.new)
	f.addMatch(match{l.partner, l.line}, f.old.Raw, f.new.Raw, changed)
	return true
}

// isEqualUnquoted reports whether old begins with the row in new but for its quotes, and the size of that record.
func (f *finder) isEqualUnquoted(old []byte) (size int, isEqual bool) {
	if !f.plan.QuotesAreSpelling {
		return 0, false
	}
	var ok bool
	f.unquoted, ok = f.new.WithoutQuotes(f.unquoted)
	return len(f.unquoted), ok && record.StartsWith(old, f.unquoted)
}

func (f *finder) addMatch(m match, before, after []byte, changed []int32) {
	probed := f.probed
	probed.matches = append(probed.matches, m)
	switch {
	case probed.fault != nil:
	case len(changed) > 0:
		probed.batch.Add(table.Update, before, after, changed)
	case f.keepsUnchanged():
		probed.batch.Add(table.Unchanged, before, after, nil)
	default:
		probed.batch.Omitted++
	}
}

// keepsUnchanged reports whether unchanged rows go into the batch. Without a key they always do, since
// claimDuplicates may still turn one into an insert.
func (f *finder) keepsUnchanged() bool { return f.Unchanged || !f.plan.Keyed() }
