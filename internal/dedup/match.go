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
	// seen is the records so far that may be the window's, starting at from. Of those, found ends at to.
	seen, found state.Window
	from, to    place
	// The run has records at an end's position, and has that very record.
	atFirst, atLast, hasFirst, hasLast bool
	isDoubted                          bool
}

// findApplied marks the records that repeat a stored window.
func (d *Detector) findApplied(ctx context.Context, r *Result, force bool) error {
	for _, reading := range []*Detector{d, d.legacy} {
		if reading == nil {
			continue
		}
		matches, err := reading.findMatches(ctx)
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
		err = reading.each(ctx, func(n *note) {
			if slices.ContainsFunc(matches, func(m *match) bool { return m.covers(n) }) {
				r.duplicates[n.number/64] |= 1 << (n.number % 64)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *match) covers(n *note) bool {
	if m.from.compare(n.place) > 0 || n.compare(m.to) > 0 {
		return false
	}
	return m.isWhole() || !m.tail.reaches(n) || m.tail.has(n)
}

// cannotCheck reports whether an overlap goes beyond the window's tail, in a run that shows signs of partitions.
func (d *Detector) cannotCheck(m *match) bool {
	if !d.keysArriveInOrder || !d.isDisordered || m.Version == 0 || m.isWhole() {
		return false
	}
	return !m.tail.reaches(&note{rank: feed.AppendOrder(nil, m.found.First.Position)})
}

func (d *Detector) findMatches(ctx context.Context) ([]*match, error) {
	var matches []*match
	for _, w := range d.stored {
		matches = append(matches, &match{Window: w, tail: readTail(&w), first: feed.AppendOrder(nil, w.First.Position), last: feed.AppendOrder(nil, w.Last.Position)})
	}
	if len(matches) == 0 {
		return nil, nil
	}
	err := d.each(ctx, func(n *note) {
		for _, m := range matches {
			m.see(n)
		}
	})
	doubt(matches)
	return slices.DeleteFunc(matches, func(m *match) bool { return m.isDoubted || !m.isWhole() && !m.isPart() }), err
}

// doubt marks the windows without positions whose records may have been made again, as when a value is
// set back. Such windows count only in their order from the run's start and, without times, up to the last.
func doubt(matches []*match) {
	follows := func(i int) bool {
		return i > 0 && !matches[i-1].isDoubted && matches[i].from.number == matches[i-1].to.number+1
	}
	for i, m := range matches {
		m.isDoubted = len(m.last) == 0 && (!m.isWhole() || m.from.number > 1 && !follows(i))
	}
	for i := len(matches) - 2; i >= 0; i-- {
		if m := matches[i]; len(m.last) == 0 && m.Latest == 0 && (matches[i+1].isDoubted || !follows(i+1)) {
			m.isDoubted = true
		}
	}
}

// see takes the run's records in order. Those at an end's position may also be of the next window.
func (m *match) see(n *note) {
	toLast := bytes.Compare(n.rank, m.last)
	if toLast > 0 || m.isWhole() {
		return
	}
	switch toFirst := bytes.Compare(n.rank, m.first); {
	case toFirst < 0:
		return
	case toFirst == 0:
		m.atFirst = true
		m.hasFirst = m.hasFirst || n.digest == m.First.Digest
		if !m.hasFirst {
			return
		}
	}
	add(&m.seen, n)
	if m.seen.Count == 1 {
		m.from = place{bytes.Clone(n.order), n.number}
	}
	isLast := toLast == 0 && n.digest == m.Last.Digest
	m.atLast = toLast == 0
	m.hasLast = m.hasLast || isLast
	if toLast < 0 || isLast {
		m.found = m.seen
		m.to = place{append(m.to.order[:0], n.order...), n.number}
	}
}

func (m *match) isWhole() bool { return m.found.Count == m.Count && m.found.Digest == m.Digest }

// isPart reports whether the run overlaps the window. It has to share a record at one end,
// unless the window is so old that its own ends are forgotten.
func (m *match) isPart() bool {
	if len(m.last) == 0 || m.SetAside > 0 || m.found.Count == 0 || m.found.Count >= m.Count ||
		m.atFirst != m.hasFirst || m.atLast != m.hasLast || m.hasFirst && m.hasLast {
		return false
	}
	isTimely := m.Latest != 0 && m.found.Earliest >= m.Earliest && m.found.Latest <= m.Latest
	return m.hasLast && (isTimely || m.Latest == 0) || (m.hasFirst || m.Joined) && isTimely
}

// add extends a window, but for its last position.
func add(w *state.Window, n *note) {
	w.Count++
	if w.Count == 1 {
		w.First = state.Mark{Position: string(n.position), Digest: n.digest}
		w.Earliest = n.at
		w.Latest = n.at
	}
	w.Last.Digest = n.digest
	w.Digest = w.Digest*prime + n.digest
	widen(w, n.at, n.at)
}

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
	for factor, n := uint64(prime), newer.Count; n > 0; factor, n = factor*factor, n/2 {
		if n%2 == 1 {
			older.Digest *= factor
		}
	}
	older.Last = newer.Last
	older.Count += newer.Count
	older.Digest += newer.Digest
	older.SetAside += newer.SetAside
	older.Joined = true
	widen(&older, newer.Earliest, newer.Latest)
	return older
}
