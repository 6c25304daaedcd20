package local

import (
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
)

const (
	// minStreak is how many rows must be in the same order in both tables for a walk to start.
	minStreak = 4
	// A walk starts with fullCredit and ends at 0. A wrong guess costs missCost, and a right one earns 1.
	missCost   = 4
	fullCredit = 16
	// minIdentical is how many identical rows it takes to expect a run of them.
	minIdentical = 2
)

// walk is the fast path for tables in the same order. It guesses that each row's partner follows the previous
// partner, and uses the index only where that is wrong. It returns when it is wrong too often.
func (f *finder) walk(rows *record.Scanner, next uint32) {
	x := f.index
	skips := f.plan.SameBytesAreEqual && !f.keepsUnchanged() && f.plan.Tables[equality.Old].Layout.Trusting() == f.plan.Tables[equality.New].Layout.Trusting()
	identicalRows := 0
	for credit := fullCredit; credit > 0 && next < x.rows && f.probed.fault == nil; {
		partner, isIdentical := f.matchUnsplit(rows, next)
		if partner == noRow {
			if !rows.Next(f.new) {
				return
			}
			partner, isIdentical = f.matchSplit(int32(rows.Line), next)
		}
		if partner == next {
			credit = min(credit+1, fullCredit)
		} else {
			credit -= missCost
		}
		if partner == noRow {
			continue
		}
		next = partner + 1
		identicalRows++
		if !isIdentical {
			identicalRows = 0
		}
		if skips && identicalRows >= minIdentical && next < x.rows {
			skipped := f.skipIdentical(rows, next)
			next += skipped
			credit = min(credit+int(skipped), fullCredit)
		}
	}
}

// matchUnsplit reports the next row and returns the guess, if that is its partner and neither needs splitting.
// Otherwise it returns noRow, and the row is still to be read.
func (f *finder) matchUnsplit(rows *record.Scanner, guess uint32) (partner uint32, isIdentical bool) {
	pair := &f.unsplit
	if !f.matcher.CompareUnsplit(f.index.row(guess), rows.Rest(), pair) || !rows.Accept(f.new, len(pair.After), pair.Cells) {
		return noRow, false
	}
	f.addMatch(match{guess, int32(rows.Line)}, pair.Before, pair.After, pair.Changed)
	return guess, pair.IsIdentical
}

// matchSplit reports the row in new, and returns its partner.
func (f *finder) matchSplit(line int32, guess uint32) (partner uint32, isIdentical bool) {
	x := f.index
	l := lookup{line: line, partner: guess, old: x.row(guess)}
	if f.reportIdentical(&l, f.new.Raw) {
		return guess, true
	}
	if f.reportPartner(&l) {
		return guess, false
	}
	l.rank = f.matcher.RankKey(f.seed, equality.New, f.new)
	if f.byRank {
		f.cursor = guess
		l.partner = f.seek(l.rank)
	} else {
		l.hash = x.hashOf(l.rank)
		l.slot, l.partner = x.candidate(x.home(l.hash), l.hash)
	}
	l.locate(x)
	if f.reportIdentical(&l, f.new.Raw) {
		return l.partner, true
	}
	f.reportCandidates(&l)
	return l.partner, false
}

// skipIdentical matches the next rows without parsing them, as long as their bytes equal those of the old rows from
// first on. They need no validation, since the old rows had it when they were loaded.
func (f *finder) skipIdentical(rows *record.Scanner, first uint32) (skipped uint32) {
	count, size := f.index.commonRows(first, rows.Rest())
	for i := range count {
		f.probed.matches = append(f.probed.matches, match{first + i, int32(rows.Lines) + int32(i)})
	}
	f.probed.batch.Omitted += int64(count)
	rows.Skip(size, int(count))
	return count
}

// commonRows returns how many old rows, from first on, are a byte-for-byte prefix of data, and their size. It
// returns 0 unless each row of their block takes exactly one line.
func (s *store) commonRows(first uint32, data []byte) (count uint32, size int) {
	start := *s.locations.at(first)
	block := &s.blocks[start>>32]
	if !block.rowPerLine {
		return 0, 0
	}
	_, end := s.rowsOf(int(start >> 32))
	old := block.data[uint32(start):]
	for step := uint32(16); step > 0; step /= 4 {
		for first+count+step < end {
			// One byte of the next row must agree too, or a CR could be half of a CRLF.
			until := int(*s.locations.at(first + count + step) - start)
			if until >= len(data) || string(old[size:until+1]) != string(data[size:until+1]) {
				break
			}
			count += step
			size = until
		}
	}
	return count, size
}
