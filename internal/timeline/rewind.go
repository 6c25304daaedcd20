package timeline

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Past is a key as it was just before some time, and what was observed of it from then on.
type Past struct {
	// Kept is the number of versions that had begun. Row is the last of those as it then was, apart from its end.
	Kept     int
	Row      []mapping.Cell
	IsClosed bool
	// Observations are in their order.
	Observations []Observation
	// Noted is the latest time in the notes that they stand for, or zero if there were none.
	Noted time.Time
}

// Rewinder rewinds one key at a time. It belongs to one goroutine.
//
// It walks back through three lists at once: the key's notes, the history's extracts, and the events that the versions
// show, which are starts, flags and ends. An event belongs to the note that has its time and its effect. An event
// without a note is the first observation of its time, since package plan notes all others.
type Rewinder struct {
	mapping   *mapping.Mapping
	placement Placement
	openFrom  time.Time
	// indexes has the mapping's column for each number.
	indexes []int
	// all are the history's extracts in order. isLikeLast is set for those that would see the same as the one before.
	all        []observed.Extract
	isLikeLast []bool

	// The rest is the walk. The lists hold what is still to be undone.
	past     Past
	versions []Version
	notes    []observed.Note
	extracts []observed.Extract
	fresh    []time.Time
	// absent has the runs whose extracts lacked the key and ignored that.
	absent map[int64]bool
}

// NewRewinder takes the history's extracts, from the earliest time on that any key is rewound to.
func NewRewinder(m *mapping.Mapping, placement Placement, extracts []observed.Extract) *Rewinder {
	slices.SortStableFunc(extracts, func(a, b observed.Extract) int { return compareMoments(&a.Moment, &b.Moment) })
	r := &Rewinder{
		mapping: m, placement: placement, openFrom: m.OpenFrom(), indexes: m.ColumnsByNumber(),
		all: extracts, isLikeLast: make([]bool, len(extracts)), absent: map[int64]bool{},
	}
	for i := 1; i < len(extracts); i++ {
		last := &extracts[i-1]
		next := &extracts[i]
		isAlike := last.Deletes == next.Deletes && bytes.Equal(last.Columns, next.Columns)
		r.isLikeLast[i] = isAlike && r.counts(last) && next.Deletes != state.IgnoreDeletes
	}
	return r
}

// counts reports whether an extract is an observation of a key that it did not change.
func (r *Rewinder) counts(extract *observed.Extract) bool {
	return !extract.IsPartial && (r.placement.CountsClock || !extract.Stated.IsZero())
}

// compareMoments is the order in which observations were made.
func compareMoments(a, b *observed.Moment) int {
	order := cmp.Compare(a.At.UnixMicro(), b.At.UnixMicro())
	if order == 0 && !a.Stated.IsZero() && !b.Stated.IsZero() {
		order = a.Stated.Compare(b.Stated)
	}
	if order == 0 {
		order = observed.ComparePositions(a.Position, b.Position)
	}
	return cmp.Or(order, cmp.Compare(a.Run, b.Run))
}

// Rewind goes back to before the earliest of some fresh observations, and returns that time too. It takes all of the
// key's versions, which it sorts, and its notes in the order of their making. The result is valid until the next call.
func (r *Rewinder) Rewind(versions []Version, notes []observed.Note, fresh []Observation) (*Past, time.Time, error) {
	r.fresh = r.fresh[:0]
	for i := range fresh {
		r.fresh = append(r.fresh, fresh[i].At)
	}
	slices.SortFunc(r.fresh, time.Time.Compare)
	since := r.fresh[0]
	sortVersions(versions)
	if err := checkOrder(versions, since); err != nil {
		return nil, since, err
	}
	r.past = Past{Observations: r.past.Observations[:0]}
	r.versions = versions
	r.keep(len(versions))
	r.takeNotes(notes, since)
	r.extracts = r.all
	for r.undoNext(since) {
	}
	slices.Reverse(r.past.Observations)
	return &r.past, since, nil
}

// keep goes to the last of so many versions, as it is stored.
func (r *Rewinder) keep(count int) {
	r.past.Kept = count
	r.past.Row = nil
	r.past.IsClosed = false
	if count > 0 {
		r.past.Row = r.versions[count-1].Row
		r.past.IsClosed = !r.versions[count-1].IsOpen
	}
}

// takeNotes keeps those that hold and are to be undone, in order.
func (r *Rewinder) takeNotes(notes []observed.Note, since time.Time) {
	r.notes = r.notes[:0]
	for _, note := range notes {
		if note.Kind == observed.Rewound {
			r.notes = slices.DeleteFunc(r.notes, func(earlier observed.Note) bool { return !earlier.At.Before(note.At) })
		} else if note.At.UnixMicro() >= since.UnixMicro() {
			r.notes = append(r.notes, note)
		}
	}
	clear(r.absent)
	for i := range r.notes {
		r.past.Noted = value.Later(r.past.Noted, r.notes[i].Latest())
		if r.notes[i].Kind == observed.Absent {
			r.absent[r.notes[i].Run] = true
		}
	}
	r.notes = slices.DeleteFunc(r.notes, func(note observed.Note) bool { return note.Kind == observed.Absent })
	slices.SortStableFunc(r.notes, func(a, b observed.Note) int { return a.At.Compare(b.At) })
}

// undoNext recovers the latest observation that is left, and reports false if there is none from a time on.
func (r *Rewinder) undoNext(since time.Time) bool {
	var note *observed.Note
	var extract *observed.Extract
	var latest time.Time
	if len(r.notes) > 0 {
		note = &r.notes[len(r.notes)-1]
		latest = note.At
	}
	if len(r.extracts) > 0 && !r.extracts[len(r.extracts)-1].At.Before(since) {
		extract = &r.extracts[len(r.extracts)-1]
		latest = value.Later(latest, extract.At)
	}
	shown := r.lastEvent()
	switch {
	case shown.kind != noEvent && !shown.at.Before(since) && shown.at.UnixMicro() > latest.UnixMicro():
		r.undoShown(shown)
	case note != nil && (extract == nil || compareMoments(&note.Moment, &extract.Moment) > 0):
		r.undoNote(note, shown)
	case extract != nil:
		r.undoExtract(extract, shown)
	default:
		return false
	}
	return true
}

// add recovers an observation of the key's row as it now is.
func (r *Rewinder) add(moment observed.Moment, kind observed.Kind, origin Origin) *Observation {
	r.past.Observations = append(r.past.Observations, Observation{
		Moment: moment, Kind: kind, Origin: origin, Deletes: state.ApplyDeletes, Row: r.past.Row, Began: mapping.None,
	})
	return &r.past.Observations[len(r.past.Observations)-1]
}

// undoShown is for an event that nothing else explains.
func (r *Rewinder) undoShown(shown event) *Observation {
	moment := observed.Moment{At: shown.at}
	if maybeClock, _ := r.mapping.Inputs.Times.FromClock(shown.at); !maybeClock {
		moment.Stated = shown.at
	}
	kind := observed.Deleted
	if shown.kind == began {
		kind = observed.Row
	}
	o := r.add(moment, kind, FromVersions)
	if shown.kind == flagged {
		o.Deletes = state.FlagDeletes
	}
	r.undo(shown, o, true)
	return o
}

func (r *Rewinder) undoNote(note *observed.Note, shown event) {
	r.notes = r.notes[:len(r.notes)-1]
	o := r.add(note.Moment, note.Kind, r.originOf(note))
	o.Sent = note.Sent
	if len(o.Sent) == 0 {
		o.Sent = nil
	}
	if note.Flags {
		o.Deletes = state.FlagDeletes
	}
	if shown.isEffectOf(note) {
		o.At = shown.at
		r.undo(shown, o, note.Effect != observed.Began)
		return
	}
	if note.Kind == observed.Row && !r.isLive() {
		// Others have changed the versions since, and those are what counts.
		r.past.Observations = r.past.Observations[:len(r.past.Observations)-1]
		return
	}
	if note.Kind == observed.Deleted && r.isLive() {
		r.past.Observations = r.past.Observations[:len(r.past.Observations)-1]
	}
	if len(note.Replaced) > 0 {
		r.restore(note.Replaced)
	}
}

// originOf recognises a note that an extract made of itself. Extracts of its time and run have just been passed.
func (r *Rewinder) originOf(note *observed.Note) Origin {
	for _, extract := range r.all[len(r.extracts):] {
		if extract.At.UnixMicro() != note.At.UnixMicro() {
			break
		}
		if extract.Run == note.Run && !extract.IsPartial && note.Position == "" {
			return FromExtract
		}
	}
	return FromChange
}

// restore puts overwritten values back. A column that the mapping lacks stays as it is.
func (r *Rewinder) restore(replaced []byte) {
	row := slices.Clone(r.past.Row)
	observed.EachCell(replaced, func(number int, text []byte, isSet bool) {
		if number < len(r.indexes) && r.indexes[number] != mapping.None {
			row[r.indexes[number]] = mapping.Cell{Text: text, Set: isSet}
		}
	})
	r.past.Row = row
}

func (r *Rewinder) undoExtract(extract *observed.Extract, shown event) {
	index := len(r.extracts) - 1
	r.extracts = r.extracts[:index]
	at := extract.At.UnixMicro()
	var earlier time.Time
	if len(r.notes) > 0 {
		earlier = r.notes[len(r.notes)-1].At
	}
	isFirstOfItsTime := earlier.UnixMicro() < at && (index == 0 || r.extracts[index-1].At.UnixMicro() < at)
	if isFirstOfItsTime && shown.kind != noEvent && shown.at.UnixMicro() == at {
		o := r.undoShown(shown)
		o.Stated = extract.Stated
		o.Run = extract.Run
		o.Sent = extract.Columns
		if !extract.IsPartial {
			o.Origin = FromExtract
		}
		return
	}
	if !r.counts(extract) || r.isLikeLast[index] && r.isQuietSince(r.extracts[index-1].At, extract.At, value.Later(earlier, shown.at)) {
		return
	}
	kind := observed.Row
	switch {
	case extract.Deletes == state.IgnoreDeletes && (!r.isLive() || r.absent[extract.Run]):
		kind = observed.Absent
	case !r.isLive():
		kind = observed.Deleted
	}
	o := r.add(extract.Moment, kind, FromExtract)
	o.Sent = extract.Columns
	o.Deletes = extract.Deletes
}

// isQuietSince reports whether nothing has happened to the key between two extracts, nor is to. The second then adds nothing.
func (r *Rewinder) isQuietSince(first, second, lastEvent time.Time) bool {
	for len(r.fresh) > 1 && r.fresh[len(r.fresh)-1].After(second) {
		r.fresh = r.fresh[:len(r.fresh)-1]
	}
	return lastEvent.Before(first) && r.fresh[len(r.fresh)-1].Before(first)
}

func (r *Rewinder) isLive() bool {
	return r.past.Kept > 0 && !r.past.IsClosed && !r.mapping.IsMarked(r.past.Row)
}
