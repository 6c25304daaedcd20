package plan

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// A change is late if its event time is before that of the row which it would overwrite. An event time is a commit time,
// or --as-of. A reading of the clock is none, since it says when a row was loaded and not when it changed. A change
// without an event time, or one that changes nothing, is never late.
//
// A history takes late changes, which its sources give to a Splicer and not to a Worker. A mirror cannot, so the command
// apply refuses them unless it is given --force.
//
// A mirror stores only the latest event time of the whole table, and those of the few keys that changed last. A change
// from before the table's time may be late, or may be the next one of a key that has been quiet. It is taken if there is
// proof of the latter: its old values are the row's, it inserts a key that is absent, or its input continues the last one
// in order. With key 1 last changed at 10:00, and the table at 12:00:
//
//	an update of key 1
//	at 13:00                     taken
//	at 11:00, with old values    taken
//	at 11:00, without            refused, since the row may be from 12:00
//	at 09:00                     refused, unless it has old values and the key's time is no longer stored

// Order is what is known of the order of a run's changes.
type Order struct {
	// IsLog is set if they are in the order of their source's log, whatever their times.
	IsLog bool
	// Continues is set if all their positions follow those that the target has reached.
	Continues bool
	// KeysContinue is set if they are new records of a feed that delivers each key's changes in order.
	KeysContinue bool
}

// Timing is when a change from a file, a feed or a log took effect.
type Timing struct {
	// Committed is the zero time if the change has none.
	Committed time.Time
	// HasOldValues is set if it has old values, which have been found to be the row's.
	HasOldValues bool
	// Position is as in change.Meta, and Unsent is its UnsentAfter in the mapping's layout.
	Position []byte
	Unsent   []bool
}

// keyTimes is what a Worker knows of the times of the key that it is on.
type keyTimes struct {
	// eventTime and hasOldValues are of the change at hand. eventTime is zero for one that gets the clock's time.
	eventTime    time.Time
	hasOldValues bool
	// previous is the latest event time of the key's earlier changes in this run.
	previous time.Time
	// hasChanged is set once one of those has changed the row.
	hasChanged bool
	// stored is when the stored row began, changed or was flagged, as far as it shows.
	stored time.Time
	// hasReadStored is set once that has been filled.
	hasReadStored bool
}

// Expect comes before the Upsert or the Remove of a change that may have a commit time, and returns the time for it.
func (w *Worker) Expect(timing Timing) time.Time {
	times := &w.times
	if w.isStored && !times.hasReadStored && w.Input.Kind.IsApply() {
		w.readStoredTimes()
	}
	times.hasReadStored = true
	times.previous = value.Later(times.previous, times.eventTime)
	times.hasOldValues = timing.HasOldValues
	times.eventTime = w.StatedTime(timing.Committed)
	w.tally.Latest = value.Later(w.tally.Latest, times.eventTime)
	w.tally.UsesClock = w.tally.UsesClock || times.eventTime.IsZero()
	w.expectNote(times.eventTime, timing)
	return w.TimeOf(timing.Committed)
}

// readStoredTimes comes before the key's first change, while its last version is the stored row.
func (w *Worker) readStoredTimes() {
	times := &w.times
	times.stored = value.Later(w.timeIn(w.From), w.timeIn(w.DeletedAt))
	if w.Settings.SCD == 3 {
		for i := range w.Columns {
			times.stored = value.Later(times.stored, w.timeIn(w.Columns[i].ChangedAt))
		}
	}
}

// timeIn returns the zero time for a column that is None or NULL.
func (w *Worker) timeIn(index int) time.Time { return w.TimeIn(w.Last(), index) }

// IsOlderThan reports whether the key has no current version, or one that began and was flagged before a time.
func (w *Worker) IsOlderThan(at time.Time) bool {
	return !w.Exists() || value.Later(w.timeIn(w.From), w.timeIn(w.DeletedAt)).Before(at)
}

// refuseLate fails the key if the expected change, which is about to change its row, is late.
func (w *Worker) refuseLate() {
	if w.Settings.SCD == 2 {
		w.refuseUnknownVersion()
		return
	}
	if w.times.eventTime.IsZero() || !w.Input.Kind.IsApply() || w.Run.Force || w.err != nil {
		return
	}
	eventTime := w.times.eventTime
	switch {
	case w.order.IsLog && w.times.hasChanged:
		// It comes next after a change that was not late.
	case !w.order.IsLog && !w.times.hasOldValues && eventTime.Before(w.times.previous):
		w.err = lateError(eventTime, "an earlier line's", w.times.previous)
	default:
		w.err = cmp.Or(w.lateForRow(eventTime.Truncate(w.TimeUnit)), w.lateForTable())
	}
	w.times.hasChanged = true
}

// lateForRow fails if an event time is before one that the key's row shows.
func (w *Worker) lateForRow(at time.Time) error {
	if !at.Before(w.times.stored) {
		return nil
	}
	if maybeClock, _ := w.Inputs.Times.FromClock(w.times.stored); maybeClock {
		return nil
	}
	// Commit times step back a little within one log.
	if w.order.Continues && !at.Before(w.Inputs.Times.Changes.Time) {
		return nil
	}
	return lateError(at, "its row's", w.times.stored)
}

// refuseUnknownVersion is for the first change of a stored version.
func (w *Worker) refuseUnknownVersion() {
	isFirstChange := w.isStored && w.count == 1 && !w.altered
	if w.Observes && isFirstChange && !w.seen.stated.IsZero() && w.err == nil {
		w.err = CheckKnown(w.Mapping, w.note.At, w.seen.stated)
	}
}

// CheckKnown fails if a change with a stated time has met a later version, of which the state knows
// nothing. A run goes by the state to spare a scan of the history, so it has not looked for late data.
func CheckKnown(m *mapping.Mapping, version, stated time.Time) error {
	if !version.After(stated) || !version.After(m.Newest) {
		return nil
	}
	return fmt.Errorf("another program has written a version of %s, which is after %s; pass --backfill to put the change before it", showTime(version), showTime(stated))
}

// lateForTable is the rule for a row that does not show its event time.
func (w *Worker) lateForTable() error {
	eventTime := w.times.eventTime
	reached := w.Inputs.Times
	if !eventTime.Before(reached.Latest()) {
		return nil
	}
	if ofKey := reached.OfKey(w.keyHash()); eventTime.Before(ofKey) && !w.order.Continues {
		return lateError(eventTime, "that of the key's last change", ofKey)
	}
	switch {
	case w.times.hasOldValues:
		return nil
	case !w.IsLive() && eventTime.Before(reached.Extract.Time):
		// The extract has shown that the key was gone by then.
		return lateError(eventTime, "the last extract's", reached.Extract.Time)
	case !w.IsLive():
		// An insert expects no row, and finds none.
		return nil
	}
	limit := value.Later(reached.Extract.Time, reached.Changes.Time)
	if !w.order.Continues && !w.order.KeysContinue {
		limit = value.Later(limit, reached.Feed.Time)
	}
	if !eventTime.Before(limit) {
		return nil
	}
	return fmt.Errorf("the change's time, %s, is before %s, which the target has reached, and it has no old values to show that it comes next; %s",
		showTime(eventTime), showTime(limit), remedyLate)
}

// noteKeyTime records the event time of the key that has just ended, if it is among those that were changed last.
func (w *Worker) noteKeyTime() {
	latest := value.Later(w.times.previous, w.times.eventTime)
	if latest.IsZero() || w.count == 0 || !w.Input.Kind.IsApply() || w.Settings.SCD == 2 || !w.tally.Recent.Takes(latest.UnixMicro()) {
		return
	}
	w.tally.Recent = w.tally.Recent.With(state.KeyTime{Key: w.keyHash(), At: latest.UnixMicro()})
}

// keyHash is stored, so it must not change.
func (w *Worker) keyHash() uint32 {
	hash := fnv.New32a()
	for _, index := range w.Key {
		_, _ = hash.Write(w.keyCell(index).Plain(&w.Columns[index].Column))
		_, _ = hash.Write([]byte{0})
	}
	return hash.Sum32()
}

// keyCell takes a cell of the key from its row or, before it has one, from the incoming row.
func (w *Worker) keyCell(index int) mapping.Cell {
	if w.count > 0 {
		return w.Last()[index]
	}
	// A key that cannot be converted fails when its row is made.
	cell, _ := w.incomingCell(index)
	return cell
}

const remedyLate = "apply changes in the order of their times, or pass --force to overwrite the newer row"

func lateError(eventTime time.Time, whose string, newer time.Time) error {
	return fmt.Errorf("the change is late: its time, %s, is before %s, %s; %s", showTime(eventTime), whose, showTime(newer), remedyLate)
}

func showTime(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }
