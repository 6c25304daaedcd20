// Package dedup tells which records a target has already been given.
//
// A low position alone proves nothing: it may come from another source, or from a
// log that was reset. So a target remembers digests of the windows that it took,
// and a record is skipped only as part of one of those.
package dedup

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

// Detector finds the duplicates among one run's records: Add each, and then Detect. It must be closed.
type Detector struct {
	stored  []state.Window
	notes   *spill.Ordered
	count   int64
	spelled []byte
	// isDisordered is set once a record has been noted that sorts before lastOrder, that of the one before.
	isDisordered bool
	lastOrder    []byte
	// legacy has the records as the windows without a version have them, if that is different.
	legacy *Detector
	// keysArriveInOrder and table are as in feed.Properties.
	keysArriveInOrder bool
	table             string
}

// Result says which of a run's records were applied before.
type Result struct {
	// Duplicates counts those records.
	Duplicates int64
	// Continues is set if every other record has a position from the target's on.
	Continues bool

	// repeated are the stored windows that the records repeat, and duplicates has a bit for each of those records.
	repeated   []*match
	duplicates []uint64
	stored     []state.Window
	// fresh is the window of the other records.
	fresh state.Window
}

// New takes a target's windows, the oldest first.
func New(stored []state.Window, limits spill.Limits) *Detector {
	return &Detector{stored: stored, notes: spill.NewOrdered(limits)}
}

// Close releases the disk space.
func (d *Detector) Close() {
	d.notes.Close()
	if d.legacy != nil {
		d.legacy.Close()
	}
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

// Add takes the next record, which gets the next number from 1. order sorts it, and must agree with its position.
func (d *Detector) Add(order, position []byte, at time.Time, digest uint64) error {
	var micros int64
	if !at.IsZero() {
		micros = at.UnixMicro()
	}
	d.count++
	d.isDisordered = d.isDisordered || bytes.Compare(order, d.lastOrder) < 0
	d.lastOrder = append(d.lastOrder[:0], order...)
	d.spelled = le.AppendUint64(le.AppendUint64(le.AppendUint64(d.spelled[:0], uint64(d.count)), mix(digest+uint64(micros))), uint64(micros))
	d.spelled = append(d.spelled, position...)
	return d.notes.Add(order, d.spelled)
}

func (d *Detector) each(ctx context.Context, visit func(*note)) error {
	var n note
	return d.notes.Each(ctx, func(order, data []byte) error {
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

// IsDuplicate reports whether a record was applied before. Records are numbered from 1, as they were added.
func (r *Result) IsDuplicate(number int64) bool {
	return len(r.duplicates) > 0 && r.duplicates[number/64]>>(number%64)&1 != 0
}

// Detect finds the records that were applied before. It fails if others stand at
// positions that the target has passed, unless they are surely new or force is set.
func (d *Detector) Detect(ctx context.Context, force bool, notify func(string)) (*Result, error) {
	if err := d.checkTable(force); err != nil {
		return nil, err
	}
	r := &Result{stored: d.stored}
	if err := d.findApplied(ctx, r, force); err != nil {
		return nil, err
	}
	passed, latest := d.reach()
	limit := feed.AppendOrder(nil, passed)
	var lower state.Window
	var last []byte
	var tail tailWriter
	err := d.each(ctx, func(n *note) {
		if r.IsDuplicate(n.number) {
			r.Duplicates++
			return
		}
		add(&r.fresh, n)
		if d.keysArriveInOrder {
			tail.add(n)
		}
		last = append(last[:0], n.position...)
		if len(n.rank) > 0 && bytes.Compare(n.rank, limit) < 0 {
			add(&lower, n)
		}
	})
	if err != nil {
		return nil, err
	}
	r.fresh.Version = state.WindowVersion
	r.fresh.Table = cmp.Or(d.table, state.LastTable(d.stored))
	r.fresh.Last.Position = string(last)
	r.fresh.Tail = tail.tail()
	if r.Duplicates > 0 {
		notify(r.describeSkipped())
	}
	r.Continues = passed != "" && r.fresh.First.Position != "" && lower.Count == 0
	if lower.Count == 0 || d.wereSetAside(&lower) || d.areLagging(&lower, latest) {
		return r, nil
	}
	problem := fmt.Sprintf("position %s is before %s, which the target has reached", display.Text(lower.First.Position), display.Text(passed))
	r.fresh.Restarts = true
	if !force && (latest == 0 || lower.Earliest <= latest) {
		return nil, fmt.Errorf("%s, but the records from there are not known to have been applied; "+
			"apply whole windows in their order, or pass --force if these are new, as from another source or a log that was reset", problem)
	}
	notify(problem + "; the records are new, so the positions are taken to have started again")
	return r, nil
}

// checkTable refuses the records of another table than the last window's. Either name may lack its first parts.
func (d *Detector) checkTable(force bool) error {
	last := state.LastTable(d.stored)
	if force || last == "" || d.table == "" || feed.NamesTable(last, d.table) || feed.NamesTable(d.table, last) {
		return nil
	}
	return fmt.Errorf("its records are of table %s, but the target's last window was of %s; check the feed and the target, or pass --force if the table was renamed",
		display.Text(d.table), display.Text(last))
}

// areLagging reports whether records before the target's position can be taken for those of a partition
// that lags. Once windows may have been forgotten, records as old as those may be theirs.
func (d *Detector) areLagging(lower *state.Window, latest int64) bool {
	if !d.keysArriveInOrder || lower.Earliest == 0 || lower.Earliest > latest {
		return false
	}
	// A window without a version may have had these very records, with values that were decoded otherwise.
	startsAlike := func(w state.Window) bool {
		return w.Version == 0 && w.First.Position == lower.First.Position && w.Earliest == lower.Earliest
	}
	if slices.ContainsFunc(d.stored, startsAlike) {
		return false
	}
	return len(d.stored) < mostWindows || lower.Earliest > d.stored[0].Latest
}

// reach returns the highest position since they last started again, and the latest commit time.
func (d *Detector) reach() (position string, latest int64) {
	for _, w := range d.stored {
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
func (d *Detector) wereSetAside(lower *state.Window) bool {
	return slices.ContainsFunc(d.stored, func(w state.Window) bool {
		return lower.Count <= w.SetAside && !isBefore(lower.First.Position, w.First.Position) && !isBefore(w.Last.Position, lower.First.Position)
	})
}

func (r *Result) describeSkipped() string {
	text := "skipped " + display.Counted(r.Duplicates, "record") + " that the target was given before"
	if slices.ContainsFunc(r.repeated, func(m *match) bool { return m.SetAside > 0 }) {
		text += "; to try those that were set aside then, apply their file of rejects"
	}
	return text
}

// Windows returns what the target is to remember, once the other records are applied or set aside.
func (r *Result) Windows(setAside int64) []state.Window {
	if r.fresh.Count == setAside {
		return r.stored
	}
	fresh := r.fresh
	fresh.SetAside = setAside
	windows := slices.Clone(r.stored)
	for i := range windows {
		windows[i].Tail = state.Tail{}
	}
	windows = append(windows, fresh)
	if len(windows) <= mostWindows {
		return windows
	}
	if older, newer := windows[0], &windows[1]; older.Last.Position != "" && !isBefore(newer.First.Position, older.Last.Position) {
		*newer = join(older, *newer)
	}
	return windows[1:]
}
