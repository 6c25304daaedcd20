package decide

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/state"
)

// A change is late if its stated time is before the stated time of what it would overwrite.
// Times that were read from the clock never count, since they say when a row was loaded and
// not when it changed.
//
// A history knows that time for each key, and refuses a late change. A mirror knows only the
// latest time of the whole table. It takes an earlier change if that provably comes next for
// its key: its old values are the row's, or its input delivers each key's changes in order.

// Order is what is known of the order of a run's stated changes.
type Order struct {
	// IsLog is set if they are in the order of their source's log, whatever their times.
	IsLog bool
	// Continues is set if all their positions follow those that the target has reached.
	Continues bool
	// KeysContinue is set if they are new records of a feed that delivers each key's changes in order.
	KeysContinue bool
}

// Timing is when a stated change took effect.
type Timing struct {
	// Committed is the zero time if the change has none.
	Committed time.Time
	// HasOldValues is set if it states old values, which have been found to be the row's.
	HasOldValues bool
}

// keyTimes is what a policy knows of the times of the key that it is on.
type keyTimes struct {
	// stated and hasOldValues are of the change at hand. stated is zero for one that gets the clock's time.
	stated       time.Time
	hasOldValues bool
	// previous is the latest stated time of the key's earlier changes in this run.
	previous time.Time
	// hasChanged is set once one of those has changed the row.
	hasChanged bool
	// stored is when the stored row began, changed or was flagged, as far as it shows, and isFirst is set if that is the key's first version.
	stored          time.Time
	isFirst, isRead bool
}

// Expect comes before the Upsert or the Remove of a stated change, and returns the time for it.
func (p *Policy) Expect(timing Timing) time.Time {
	times := &p.times
	if !times.isRead && p.IsStored {
		times.stored = layout.Later(p.timeIn(p.From), p.timeIn(p.DeletedAt))
		for i := 0; i < len(p.Columns) && p.Settings.SCD == 3; i++ {
			times.stored = layout.Later(times.stored, p.timeIn(p.Columns[i].ChangedAt))
		}
		times.isFirst = p.Version != layout.None && !p.IsFlagged() && p.Last()[p.Version].Number(&p.Columns[p.Version].Column) == 1
	}
	times.isRead = true
	times.previous = layout.Later(times.previous, times.stated)
	times.hasOldValues = timing.HasOldValues
	times.stated = timing.Committed
	if !p.AsOf.IsZero() {
		times.stated = p.AsOf
	}
	p.Latest = layout.Later(p.Latest, times.stated)
	p.UsesClock = p.UsesClock || times.stated.IsZero()
	return p.TimeOf(timing.Committed)
}

func (p *Policy) timeIn(place int) time.Time {
	if place == layout.None || !p.Last()[place].Set {
		return time.Time{}
	}
	return p.Last()[place].Time(&p.Columns[place].Column)
}

// refuseLate fails the key if the expected change, which is about to change these columns or the whole row, is late.
func (p *Policy) refuseLate(changed []int32) {
	if p.times.stated.IsZero() || !p.Stated || p.Force || p.err != nil {
		return
	}
	stated := p.times.stated
	switch {
	case p.Order.IsLog && p.times.hasChanged:
		// It comes next after a change that was not late.
	case !p.Order.IsLog && !p.times.hasOldValues && stated.Before(p.times.previous):
		p.err = lateError(stated, "an earlier line's", p.times.previous)
	case p.Settings.SCD == 2:
		p.err = p.lateForHistory(changed)
	default:
		p.err = cmp.Or(p.LateForVersion(stated.Truncate(p.TimeUnit), p.times.stored), p.lateForTable())
	}
	p.times.hasChanged = true
}

func (p *Policy) lateForHistory(changed []int32) error {
	times := &p.times
	if extract := p.Settings.Times.Extract; isBefore(times.stated, extract) {
		return lateError(times.stated, "the last extract's", time.UnixMicro(extract))
	}
	at := times.stated.Truncate(p.TimeUnit)
	if err := p.LateForVersion(at, times.stored); err != nil {
		return err
	}
	// A version does not show every stated time: not one that was moved up to a reading of
	// the clock, one that its column has cut, or that of a column which is not tracked.
	maybeClock, surelyClock := p.Settings.Times.FromClock(times.stored)
	hidesMoved := maybeClock && !at.After(times.stored) && (!surelyClock || !times.isFirst)
	hidesCut := p.TimeUnit > time.Microsecond && at.Equal(times.stored)
	isUntracked := func(column int32) bool { return !p.Columns[p.PlaceOf[column]].Tracked }
	if hidesMoved || hidesCut || slices.ContainsFunc(changed, isUntracked) {
		return p.lateForTable()
	}
	return nil
}

// LateForVersion fails if a stated time is before the one at which its key's newest version began or ended.
func (d *Decisions) LateForVersion(at, newest time.Time) error {
	if !d.Stated || d.Force || !at.Before(newest) {
		return nil
	}
	if maybeClock, _ := d.Settings.Times.FromClock(newest); maybeClock {
		return nil
	}
	// Commit times step back a little within one log.
	if d.Order.Continues && !isBefore(at, d.Settings.Times.Changes) {
		return nil
	}
	return lateError(at, "its row's", newest)
}

// lateForTable is the rule for a row whose own time is unknown.
func (p *Policy) lateForTable() error {
	stated := p.times.stated
	reached := p.Settings.Times
	if !isBefore(stated, reached.Latest()) {
		return nil
	}
	if ofKey := reached.OfKey(p.keyHash()); isBefore(stated, ofKey) && !p.Order.Continues {
		return lateError(stated, "that of the key's last change", time.UnixMicro(ofKey))
	}
	switch {
	case p.times.hasOldValues:
		return nil
	case !p.IsLive() && isBefore(stated, reached.Extract):
		// The extract has shown that the key was gone by then.
		return lateError(stated, "the last extract's", time.UnixMicro(reached.Extract))
	case !p.IsLive():
		// An insert expects no row, and finds none.
		return nil
	}
	limit := max(reached.Extract, reached.Changes)
	if !p.Order.Continues && !p.Order.KeysContinue {
		limit = max(limit, reached.Feed)
	}
	if !isBefore(stated, limit) {
		return nil
	}
	return fmt.Errorf("the change's time, %s, is before %s, which the target has reached, and it has no old values to show that it comes next; %s",
		showTime(stated), showTime(time.UnixMicro(limit)), remedyLate)
}

// noteKeyTime keeps the key that has just ended, if it is among those that were changed last.
func (p *Policy) noteKeyTime() {
	latest := layout.Later(p.times.previous, p.times.stated)
	if latest.IsZero() || p.count == 0 || !p.Stated || !p.Recent.Takes(latest.UnixMicro()) {
		return
	}
	p.Recent = p.Recent.With(state.KeyTime{Key: p.keyHash(), At: latest.UnixMicro()})
}

// keyHash is stored, so it must not change.
func (p *Policy) keyHash() uint32 {
	hash := fnv.New32a()
	for _, place := range p.Key {
		_, _ = hash.Write(p.keyCell(place).Plain(&p.Columns[place].Column))
		_, _ = hash.Write([]byte{0})
	}
	return hash.Sum32()
}

// keyCell takes a cell of the key from its row or, before it has one, from the incoming row.
func (p *Policy) keyCell(place int) layout.Cell {
	if p.count > 0 {
		return p.Last()[place]
	}
	if p.whole != nil {
		text, isNull := p.whole.Cell(place)
		return layout.Cell{Text: text, Set: !isNull}
	}
	// A key that cannot be converted fails when its row is made.
	cell, _ := p.convert(place)
	return cell
}

// isBefore takes 0 for no time at all.
func isBefore(at time.Time, micros int64) bool { return micros != 0 && at.UnixMicro() < micros }

const remedyLate = "apply changes in the order of their times, or pass --force to overwrite the newer row"

func lateError(stated time.Time, whose string, newer time.Time) error {
	return fmt.Errorf("the change is late: its time, %s, is before %s, %s; %s", showTime(stated), whose, showTime(newer), remedyLate)
}

func showTime(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }
