package dedup

import (
	"bytes"
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/state"
)

// match looks among a run's records for those of one stored window.
type match struct {
	state.Window
	first, last []byte
	tail        tailReader
	// seen sums up the records so far that may be the window's, of which the first is at from.
	// found is the part of seen that could be the whole of an overlap, and ends at to.
	seen, found state.Window
	from, to    sortKey
	// atFirst and atLast are set if the run has a record at the position of that end of the window,
	// and hasFirst and hasLast if it has that very record.
	atFirst, atLast, hasFirst, hasLast bool
	isAmbiguous                        bool
}

// findApplied marks the records that repeat a stored window.
func (d *Detector) findApplied(ctx context.Context, r *Result, force bool) error {
	for _, detector := range []*Detector{d, d.legacy} {
		if detector == nil {
			continue
		}
		matches, err := detector.findMatches(ctx)
		if err != nil {
			return err
		}
		if force {
			matches = slices.DeleteFunc(matches, d.cannotCheck)
		}
		if slices.ContainsFunc(matches, d.cannotCheck) {
			return errOverlap
		}
		if len(matches) == 0 {
			continue
		}
		r.repeated = append(r.repeated, matches...)
		if r.duplicates == nil {
			r.duplicates = make([]uint64, d.count/64+1)
		}
		err = detector.each(ctx, func(e *entry) {
			if slices.ContainsFunc(matches, func(m *match) bool { return m.covers(e) }) {
				r.duplicates[e.number/64] |= 1 << (e.number % 64)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// covers reports whether a record is one that the window had.
func (m *match) covers(e *entry) bool {
	if m.from.compare(e.sortKey) > 0 || e.compare(m.to) > 0 {
		return false
	}
	return m.isWhole() || !m.tail.reaches(e) || m.tail.has(e)
}

// cannotCheck reports whether an overlap starts before the window's tail, in a run that is out of
// order. It may then hold new records of a partition that lagged, and nothing can tell which.
func (d *Detector) cannotCheck(m *match) bool {
	if !d.keysArriveInOrder || !d.isDisordered || m.Version == 0 || m.isWhole() {
		return false
	}
	return !m.tail.reaches(&entry{rank: feed.AppendOrder(nil, m.found.First.Position)})
}

func (d *Detector) findMatches(ctx context.Context) ([]*match, error) {
	var matches []*match
	for _, w := range d.stored {
		matches = append(matches, &match{
			Window: w,
			first:  feed.AppendOrder(nil, w.First.Position),
			last:   feed.AppendOrder(nil, w.Last.Position),
			tail:   readTail(&w),
		})
	}
	if len(matches) == 0 {
		return nil, nil
	}
	err := d.each(ctx, func(e *entry) {
		for _, m := range matches {
			m.observe(e)
		}
	})
	markAmbiguous(matches)
	return slices.DeleteFunc(matches, func(m *match) bool { return m.isAmbiguous || !m.isWhole() && !m.isOverlap() }), err
}

// markAmbiguous marks the windows without positions whose records may be new changes that look the
// same, as when a value is set back. Such windows count as repeated only if they come in their order
// from the start of the run and, if they have no times either, go on to the target's last window.
func markAmbiguous(matches []*match) {
	follows := func(i int) bool {
		return i > 0 && !matches[i-1].isAmbiguous && matches[i].from.number == matches[i-1].to.number+1
	}
	for i, m := range matches {
		m.isAmbiguous = len(m.last) == 0 && (!m.isWhole() || m.from.number > 1 && !follows(i))
	}
	for i := len(matches) - 2; i >= 0; i-- {
		m := matches[i]
		if len(m.last) == 0 && m.Latest == 0 && (matches[i+1].isAmbiguous || !follows(i+1)) {
			m.isAmbiguous = true
		}
	}
}

// observe takes the run's records in order. Those at the position of either end may belong to a neighbouring window.
func (m *match) observe(e *entry) {
	toLast := bytes.Compare(e.rank, m.last)
	if toLast > 0 || m.isWhole() {
		return
	}
	toFirst := bytes.Compare(e.rank, m.first)
	switch {
	case toFirst < 0:
		return
	case toFirst == 0:
		m.atFirst = true
		m.hasFirst = m.hasFirst || e.digest == m.First.Digest
		if !m.hasFirst {
			return
		}
	}
	extend(&m.seen, e)
	if m.seen.Count == 1 {
		m.from = sortKey{bytes.Clone(e.order), e.number}
	}
	isLast := toLast == 0 && e.digest == m.Last.Digest
	m.atLast = toLast == 0
	m.hasLast = m.hasLast || isLast
	if toLast < 0 || isLast {
		m.found = m.seen
		m.to = sortKey{append(m.to.order[:0], e.order...), e.number}
	}
}

// isWhole reports whether the run repeats the whole window.
func (m *match) isWhole() bool { return m.found.Count == m.Count && m.found.Digest == m.Digest }

// isOverlap reports whether the run repeats a part of the window. A part has no digest to check, so
// it must have the window's first or last record and fit its times. The times alone do for a joined
// window, since the ends of the windows within it are no longer known.
func (m *match) isOverlap() bool {
	if len(m.last) == 0 || m.SetAside > 0 || m.found.Count == 0 || m.found.Count >= m.Count ||
		m.atFirst != m.hasFirst || m.atLast != m.hasLast || m.hasFirst && m.hasLast {
		return false
	}
	isTimely := m.Latest != 0 && m.found.Earliest >= m.Earliest && m.found.Latest <= m.Latest
	return m.hasLast && (isTimely || m.Latest == 0) || (m.hasFirst || m.Joined) && isTimely
}

// extend adds a record to a window. It leaves Last.Position to the caller, to spare a string for each record.
func extend(w *state.Window, e *entry) {
	w.Count++
	if w.Count == 1 {
		w.First = state.Mark{Position: string(e.position), Digest: e.digest}
		w.Earliest = e.at
		w.Latest = e.at
	}
	w.Last.Digest = e.digest
	w.Digest = w.Digest*prime + e.digest
	widen(w, e.at, e.at)
}

// widen extends a window's range of times. If any record has no time, the window has no range.
func widen(w *state.Window, earliest, latest int64) {
	if latest == 0 || w.Latest == 0 {
		w.Earliest = 0
		w.Latest = 0
	} else {
		w.Earliest = min(w.Earliest, earliest)
		w.Latest = max(w.Latest, latest)
	}
}

// join returns the window that two would have made together.
func join(older, newer state.Window) state.Window {
	older.Digest *= power(prime, newer.Count)
	older.Last = newer.Last
	older.Count += newer.Count
	older.Digest += newer.Digest
	older.SetAside += newer.SetAside
	older.Joined = true
	widen(&older, newer.Earliest, newer.Latest)
	return older
}

// power is modulo 1<<64, as digests are.
func power(base uint64, exponent int64) uint64 {
	result := uint64(1)
	for ; exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}
