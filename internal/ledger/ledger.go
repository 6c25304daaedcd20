// Package ledger tells which records a target has already been given.
//
// A low position alone proves nothing: it may come from another source, or from a
// log that was reset. So a target remembers digests of the windows that it took,
// and a record is skipped only as part of one of those.
package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
)

// mostWindows is how many a target keeps.
const mostWindows = 16

// Ledger is one run's view: Note each record, Settle, and then ask. It must be closed.
type Ledger struct {
	stored  []state.Window
	notes   *spill.Ordered
	count   int64
	spelled []byte
	// isDisordered is set once a record has been noted that sorts before lastOrder, that of the one before.
	isDisordered bool
	lastOrder    []byte
	// applied are the stored windows that the records repeat, and skips has a bit for each of those records.
	applied []*match
	skips   []uint64
	// former has the records as the windows without a version have them, if that is different.
	former *Ledger
	fresh  state.Window
	// Skipped counts the records that were applied before.
	Skipped int64
	// KeysArriveInOrder is set by the caller for a feed whose partitions may lag, but never reorder one key's records.
	KeysArriveInOrder bool
	// Table is set by the caller if the records name theirs.
	Table string
	// Continues is set by Settle if every new record has a position from the target's on.
	Continues bool
}

// New takes a target's windows, the oldest first.
func New(stored []state.Window, limits spill.Limits) *Ledger {
	return &Ledger{stored: stored, notes: spill.NewOrdered(limits)}
}

// Close releases the disk space.
func (l *Ledger) Close() {
	l.notes.Close()
	if l.former != nil {
		l.former.Close()
	}
}

// Former returns a ledger for the records' former readings, in which each must be noted too.
// It returns nil if no stored window needs them.
func (l *Ledger) Former(limits spill.Limits) *Ledger {
	if slices.ContainsFunc(l.stored, func(w state.Window) bool { return w.Version == 0 }) {
		l.former = New(l.stored, limits)
	}
	return l.former
}

// note is what is kept of a record.
type note struct {
	place
	digest uint64
	// at is in microseconds, or 0.
	at int64
	// rank is the feed.AppendOrder of position.
	position, rank []byte
}

// place is where a record stands among those of the run.
type place struct {
	order  []byte
	number int64
}

func (p place) compare(other place) int {
	return cmp.Or(bytes.Compare(p.order, other.order), cmp.Compare(p.number, other.number))
}

var le = binary.LittleEndian

// Note takes the next record, which gets the next number from 1. order sorts it, and must agree with its position.
func (l *Ledger) Note(order []byte, position string, at time.Time, digest uint64) error {
	var micros int64
	if !at.IsZero() {
		micros = at.UnixMicro()
	}
	l.count++
	l.isDisordered = l.isDisordered || bytes.Compare(order, l.lastOrder) < 0
	l.lastOrder = append(l.lastOrder[:0], order...)
	l.spelled = le.AppendUint64(le.AppendUint64(le.AppendUint64(l.spelled[:0], uint64(l.count)), mix(digest+uint64(micros))), uint64(micros))
	l.spelled = append(l.spelled, position...)
	return l.notes.Add(order, l.spelled)
}

func (l *Ledger) each(ctx context.Context, visit func(*note)) error {
	var n note
	return l.notes.Each(ctx, func(order, data []byte) error {
		n.place = place{order, int64(le.Uint64(data))}
		n.digest = le.Uint64(data[8:])
		n.at = int64(le.Uint64(data[16:]))
		n.position = data[24:]
		n.rank = feed.AppendOrder(n.rank[:0], n.position)
		n.digest = mix(n.digest + hash(n.rank))
		visit(&n)
		return nil
	})
}

// Skips reports whether the record of a number was applied before.
func (l *Ledger) Skips(number int64) bool {
	return len(l.skips) > 0 && l.skips[number/64]>>(number%64)&1 != 0
}

// Settle finds the records that were applied before. It fails if others stand at
// positions that the target has passed, unless they are surely new or force is set.
func (l *Ledger) Settle(ctx context.Context, force bool, notify func(string)) error {
	if err := l.checkTable(force); err != nil {
		return err
	}
	if err := l.findApplied(ctx, force); err != nil {
		return err
	}
	passed, latest := l.reach()
	limit := feed.AppendOrder(nil, passed)
	var lower state.Window
	var last []byte
	var tail tailWriter
	err := l.each(ctx, func(n *note) {
		if l.Skips(n.number) {
			l.Skipped++
			return
		}
		add(&l.fresh, n)
		if l.KeysArriveInOrder {
			tail.add(n)
		}
		last = append(last[:0], n.position...)
		if len(n.rank) > 0 && bytes.Compare(n.rank, limit) < 0 {
			add(&lower, n)
		}
	})
	l.fresh.Last.Position = string(last)
	if err != nil {
		return err
	}
	l.fresh.Tail = tail.tail()
	if l.Skipped > 0 {
		notify(l.describeSkipped())
	}
	l.Continues = passed != "" && l.fresh.First.Position != "" && lower.Count == 0
	if lower.Count == 0 || l.wereSetAside(&lower) || l.areLagging(&lower, latest) {
		return nil
	}
	problem := fmt.Sprintf("position %s is before %s, which the target has reached", display.Text(lower.First.Position), display.Text(passed))
	l.fresh.Restarts = true
	if !force && (latest == 0 || lower.Earliest <= latest) {
		return fmt.Errorf("%s, but the records from there are not known to have been applied; "+
			"apply whole windows in their order, or pass --force if these are new, as from another source or a log that was reset", problem)
	}
	notify(problem + "; the records are new, so the positions are taken to have started again")
	return nil
}

// checkTable refuses the records of another table than the last window's. Either name may lack its first parts.
func (l *Ledger) checkTable(force bool) error {
	last := state.LastTable(l.stored)
	if force || last == "" || l.Table == "" || feed.NamesTable(last, l.Table) || feed.NamesTable(l.Table, last) {
		return nil
	}
	return fmt.Errorf("its records are of table %s, but the target's last window was of %s; check the feed and the target, or pass --force if the table was renamed",
		display.Text(l.Table), display.Text(last))
}

// areLagging reports whether records before the target's position can be taken for those of a partition
// that lags. Once windows may have been forgotten, records as old as those may be theirs.
func (l *Ledger) areLagging(lower *state.Window, latest int64) bool {
	if !l.KeysArriveInOrder || lower.Earliest == 0 || lower.Earliest > latest {
		return false
	}
	// A window without a version may have had these very records, with values that were decoded otherwise.
	startsAlike := func(w state.Window) bool {
		return w.Version == 0 && w.First.Position == lower.First.Position && w.Earliest == lower.Earliest
	}
	if slices.ContainsFunc(l.stored, startsAlike) {
		return false
	}
	return len(l.stored) < mostWindows || lower.Earliest > l.stored[0].Latest
}

// reach returns the highest position since they last started again, and the latest commit time.
func (l *Ledger) reach() (position string, latest int64) {
	for _, w := range l.stored {
		latest = max(latest, w.Latest)
		if w.Restarts || isBefore(position, w.Last.Position) {
			position = w.Last.Position
		}
	}
	return position, latest
}

func isBefore(a, b string) bool {
	return bytes.Compare(feed.AppendOrder(nil, a), feed.AppendOrder(nil, b)) < 0
}

// wereSetAside reports whether some records may be the rejects of a stored window.
func (l *Ledger) wereSetAside(lower *state.Window) bool {
	return slices.ContainsFunc(l.stored, func(w state.Window) bool {
		return lower.Count <= w.SetAside && !isBefore(lower.First.Position, w.First.Position) && !isBefore(w.Last.Position, lower.First.Position)
	})
}

func (l *Ledger) describeSkipped() string {
	text := "skipped " + display.Counted(l.Skipped, "record") + " that the target was given before"
	if slices.ContainsFunc(l.applied, func(m *match) bool { return m.SetAside > 0 }) {
		text += "; to try those that were set aside then, apply their file of rejects"
	}
	return text
}

// Windows returns what the target is to remember, once the other records are applied or set aside.
func (l *Ledger) Windows(setAside int64) []state.Window {
	if l.fresh.Count == setAside {
		return l.stored
	}
	l.fresh.Version = state.WindowVersion
	l.fresh.Table = cmp.Or(l.Table, state.LastTable(l.stored))
	l.fresh.SetAside = setAside
	windows := slices.Clone(l.stored)
	for i := range windows {
		windows[i].Tail = state.Tail{}
	}
	windows = append(windows, l.fresh)
	if len(windows) <= mostWindows {
		return windows
	}
	if older, newer := windows[0], &windows[1]; older.Last.Position != "" && !isBefore(newer.First.Position, older.Last.Position) {
		*newer = join(older, *newer)
	}
	return windows[1:]
}
