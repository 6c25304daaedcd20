package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/scd"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/timeline"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Splicer plans the keys of a history that have late changes, one at a time. It belongs to one goroutine.
//
// A key starts with Begin, gets all its stored versions, its notes and its changes, and ends with Finish. That rewinds
// it, gives a Worker the old observations and the new in their order, and plans what differs from the stored versions.
// So it holds all of one key in memory.
type Splicer struct {
	w         *Worker
	comparer  *rowComparer
	rewinder  *timeline.Rewinder
	placement timeline.Placement

	stored           []timeline.Version
	notes            []observed.Note
	fresh, recovered []timeline.Observation
	// heirs has, for each of the worker's versions, the index of the stored one whose row it takes, or mapping.None.
	heirs []int
	// text and cells hold the key's rows.
	text  []byte
	cells []mapping.Cell

	merged  []mapping.Cell
	changed []int32
}

// NewSplicer takes the history's extracts from the earliest change on. Its counts go into the plan.
func (p *Planner) NewSplicer(order Order, extracts []observed.Extract) (*Splicer, error) {
	m := p.mapping
	comparer, err := newRowComparer(m)
	if err != nil {
		return nil, err
	}
	placement := timeline.Placement{CountsClock: m.Run.Backfill, Continues: order.Continues}
	w := p.NewWorker(order)
	w.rules = rulesForSplicing(m)
	return &Splicer{w: w, comparer: comparer, rewinder: timeline.NewRewinder(m, placement, extracts), placement: placement}, nil
}

// rulesForSplicing go by the mapping's own indexes. They compare the carried columns too, which other runs may have had.
func rulesForSplicing(m *mapping.Mapping) *rules {
	policy := m.Policy()
	carried := m.Carried()
	for _, index := range carried {
		policy.Columns[index].Role = scd.Compared
	}
	r := newRules(m, policy, m.All())
	for _, index := range carried {
		r.tracked[index] = m.Settings.Tracks(m.Columns[index].Name)
	}
	return r
}

// Begin starts on a key.
func (s *Splicer) Begin() {
	s.stored = s.stored[:0]
	s.notes = s.notes[:0]
	s.fresh = s.fresh[:0]
	s.text = s.text[:0]
	s.cells = s.cells[:0]
}

// AddVersion takes one of the key's rows.
func (s *Splicer) AddVersion(row []byte) {
	s.stored = append(s.stored, s.rewinder.NewVersion(s.readRow(row)))
}

// AddNote takes the next of its notes.
func (s *Splicer) AddNote(encoded []byte) error {
	var note observed.Note
	_, err := note.Decode(s.hold(encoded))
	s.notes = append(s.notes, note)
	return err
}

// AddChange takes its next change, whose After is in the mapping's layout. That of a delete has the key.
func (s *Splicer) AddChange(c *change.Change) {
	w := s.w
	o := timeline.Observation{
		Moment: observed.Moment{At: w.TimeOf(c.Meta.At), Stated: w.StatedTime(c.Meta.At), Position: string(c.Meta.Position), Run: w.Observed.Runs + 1},
		Row:    s.readRow(c.After), Sent: w.allSent, Deletes: w.Settings.Deletes, IsFresh: true, Began: mapping.None,
	}
	if c.Op == table.Delete {
		o.Kind = observed.Deleted
	}
	if len(c.Meta.UnsentAfter) > 0 {
		o.Sent = w.SentColumns(nil, c.Meta.UnsentAfter)
	}
	if w.IsExtract() && !w.NotesUnchanged() {
		o.Origin = timeline.FromExtract
	}
	if !w.IsExtract() {
		w.tally.Latest = value.Later(w.tally.Latest, o.Stated)
		w.tally.UsesClock = w.tally.UsesClock || o.Stated.IsZero()
	}
	s.fresh = append(s.fresh, o)
}

func (s *Splicer) hold(text []byte) []byte {
	start := len(s.text)
	s.text = append(s.text, text...)
	return slices.Clip(s.text[start:])
}

func (s *Splicer) readRow(raw []byte) []mapping.Cell {
	start := len(s.cells)
	s.w.storedRow.Load(raw)
	for index := range s.w.Columns {
		text, isNull := s.w.storedRow.Cell(index)
		s.cells = append(s.cells, mapping.Cell{Text: s.hold(text), Set: !isNull})
	}
	return slices.Clip(s.cells[start:])
}

// Finish collects the key's actions. It does nothing for a key without changes.
func (s *Splicer) Finish() error {
	if len(s.fresh) == 0 {
		return nil
	}
	w := s.w
	key := s.fresh[0].Row
	err := s.splice()
	if err == nil {
		err = w.err
	}
	if err != nil {
		return w.Info.ErrorAt(0, fmt.Errorf("%s: %w", w.ShowKey(key), err))
	}
	return w.planner.Collect(w.encoded)
}

// splice leaves the actions in the worker's encoded.
func (s *Splicer) splice() error {
	w := s.w
	w.Begin(nil, false)
	w.encoded = w.encoded[:0]
	if !w.order.IsLog {
		timeline.SortByTime(s.fresh)
	}
	latest := s.fresh[len(s.fresh)-1]
	past, since, err := s.rewinder.Rewind(s.stored, s.notes, s.fresh)
	if err != nil {
		return err
	}
	s.recovered = past.Observations
	fresh := timeline.WithoutRepeats(s.recovered, s.fresh, s.isSame)
	w.tally.Unchanged += int64(len(s.fresh) - len(fresh))
	// A source with its own times has a key for as long as it exists, however old its row.
	mustBeLive := w.Run.AsOfColumn != "" && w.Settings.Deletes != state.IgnoreDeletes
	if len(fresh) == 0 && (!mustBeLive || s.isStoredLive()) {
		return nil
	}
	w.given = latest.Row
	s.goBack(past, since)
	s.placement.Merge(past.Observations, fresh, s.observe)
	if mustBeLive && !w.IsLive() {
		latest.At = w.TimeOf(time.Time{})
		latest.Stated = time.Time{}
		w.tally.UsesClock = true
		w.tally.Unchanged--
		s.observe(&latest)
	}
	if w.err == nil {
		s.revise(max(past.Kept-1, 0))
	}
	return nil
}

func (s *Splicer) isStoredLive() bool {
	last := len(s.stored) - 1
	return last >= 0 && s.stored[last].IsOpen && !s.w.IsMarked(s.stored[last].Row)
}

func (s *Splicer) isSame(recovered, fresh *timeline.Observation) bool {
	for index := range s.w.Columns {
		column := &s.w.Columns[index]
		if !fresh.Has(column) || !column.Compared || column.OverwritesAll && s.isSeenAfter(column, recovered.At) {
			continue
		}
		if !recovered.Has(column) || s.comparer.differs(index, recovered.Row, fresh.Row) {
			return false
		}
	}
	return true
}

// isSeenAfter reports whether a later observation has a column. One of --overwrite-all then has that value throughout.
func (s *Splicer) isSeenAfter(column *mapping.Column, at time.Time) bool {
	for _, o := range slices.Backward(s.recovered) {
		if o.Kind == observed.Row && o.Has(column) {
			return o.At.After(at)
		}
	}
	return false
}

// goBack puts the worker where the key was before a time, and voids its notes from then on.
func (s *Splicer) goBack(past *timeline.Past, since time.Time) {
	w := s.w
	s.heirs = s.heirs[:0]
	w.tiesUpTo = time.Time{}
	if !past.Noted.IsZero() {
		w.seen = sighting{stated: past.Noted}
		s.addBareNote(observed.Rewound, since)
	}
	if past.Kept == 0 {
		return
	}
	row := w.addVersion()
	copy(row, past.Row)
	s.heirs = append(s.heirs, past.Kept-1)
	w.ended = past.IsClosed
	if past.IsClosed || s.stored[past.Kept-1].IsOpen {
		return
	}
	row[w.To] = w.openEnd
	if w.Current != mapping.None {
		row[w.Current] = mapping.FlagCell(&w.arena, &w.Columns[w.Current].Column, true)
	}
}

func (s *Splicer) addBareNote(kind observed.Kind, at time.Time) {
	note := &s.w.note
	note.Kind = kind
	note.At = at
	note.Effect = observed.NoEffect
	note.Replaced = note.Replaced[:0]
	s.w.addNote(Note)
}

// observe gives the worker the next observation.
func (s *Splicer) observe(o *timeline.Observation) {
	w := s.w
	if w.err != nil {
		return
	}
	w.seen = sighting{origin: o.Origin, stated: o.Stated, position: o.Position, run: o.Run, sent: o.Sent, deletes: o.Deletes, isRecovered: !o.IsFresh, notBefore: o.At}
	at := o.At
	if !o.Stated.IsZero() && o.Stated.Before(at) {
		at = o.Stated.Truncate(w.TimeUnit)
	}
	switch o.Kind {
	case observed.Row:
		s.upsert(o, at)
	case observed.Deleted:
		w.Remove(at)
	case observed.Absent:
		if w.IsLive() {
			s.addBareNote(observed.Absent, o.At)
		}
	}
	w.tiesUpTo = value.Later(w.tiesUpTo, value.Later(o.At, w.lastBoundary()))
	if len(s.heirs) < w.count {
		s.heirs = append(s.heirs, mapping.None)
	}
	isSameKind := w.Exists() && w.IsDeletedVersion(w.Last()) == (o.Kind == observed.Deleted)
	if o.Began != mapping.None && isSameKind && s.heirs[w.count-1] == mapping.None {
		s.inherit(o)
	}
}

// inherit gives the last version the row of the stored one that an observation began, with what only the target had put there.
func (s *Splicer) inherit(o *timeline.Observation) {
	w := s.w
	s.heirs[w.count-1] = o.Began
	for index := range w.Columns {
		column := &w.Columns[index]
		if !column.IsCarried {
			continue
		}
		// A value that it had from the version before it now comes from whatever is before it.
		isOwn := o.Closed == nil || !s.isAsStored(index, o.Closed, o.Row)
		if isOwn || column.NotNull {
			w.set(index, o.Row[index])
		}
	}
}

var errNoEarlierRow = errors.New("was not sent, and the history has no earlier version to take it from; first load an extract or an insert from before the change")

func (s *Splicer) upsert(o *timeline.Observation, at time.Time) {
	w := s.w
	s.merged = append(s.merged[:0], o.Row...)
	s.changed = s.changed[:0]
	for index := range w.Columns {
		column := &w.Columns[index]
		isCompared := column.Compared || column.IsCarried
		switch {
		case column.IsKey || !isCompared && column.SourceIndex == mapping.None:
		case o.Has(column):
			if isCompared && w.Exists() && s.comparer.differs(index, w.Last(), o.Row) {
				s.changed = append(s.changed, int32(index))
			}
		default:
			s.merged[index] = s.unsentCell(o, index)
		}
	}
	w.given = s.merged
	w.forcesVersion = s.beganForNoVisibleReason(o)
	w.Upsert(s.changed, at)
}

// unsentCell returns the value that an observation has from the version before it. A key
// that returns starts afresh, unless it does so by a partial update, which must have had a row.
func (s *Splicer) unsentCell(o *timeline.Observation, index int) mapping.Cell {
	w := s.w
	isPartial := o.Origin == timeline.FromChange && (o.Began == mapping.None || o.Closed != nil)
	if o.IsFresh {
		isPartial = w.Input.Kind == mapping.Feed
	}
	switch {
	case w.Exists() || w.count > 0 && isPartial:
		return w.Last()[index]
	case o.IsFresh && !w.Columns[index].IsCarried:
		w.fail(index, errNoEarlierRow)
	case o.Began != mapping.None && o.Closed == nil:
		return o.Row[index]
	}
	return mapping.Null
}

// beganForNoVisibleReason is true of a version that has the tracked values of the one before it. Other options or
// another program made it, so it must stay.
func (s *Splicer) beganForNoVisibleReason(o *timeline.Observation) bool {
	if o.Closed == nil || s.w.IsMarked(o.Closed) {
		return false
	}
	for index, isTracked := range s.w.rules.tracked {
		if isTracked && o.Has(&s.w.Columns[index]) && s.comparer.differs(index, o.Closed, o.Row) {
			return false
		}
	}
	return true
}
