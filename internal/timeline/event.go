package timeline

import (
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/value"
)

// event is something that a key's versions show to have happened.
type event struct {
	kind eventKind
	at   time.Time
}

type eventKind uint8

const (
	noEvent eventKind = iota
	began
	flagged
	closed
	// beganDeleted is the start of a version that stands for a delete.
	beganDeleted
)

// lastEvent returns the latest that has not been undone.
func (r *Rewinder) lastEvent() event {
	m := r.mapping
	if r.past.Kept == 0 {
		return event{}
	}
	version := &r.versions[r.past.Kept-1]
	switch {
	case r.past.IsClosed:
		return event{closed, version.To}
	case m.IsDeletedVersion(r.past.Row):
		return event{beganDeleted, version.From}
	case !m.IsMarked(r.past.Row):
		return event{began, version.From}
	}
	// A flag has its own time, which need not lie within its version.
	at := value.Later(m.TimeIn(r.past.Row, m.DeletedAt), version.From)
	if !version.IsOpen && at.After(version.To) {
		at = version.To
	}
	return event{flagged, at}
}

func (e event) isEffectOf(note *observed.Note) bool {
	if e.kind == noEvent || note.Effect == observed.NoEffect || e.at.UnixMicro() != note.At.UnixMicro() {
		return false
	}
	return (e.kind == began) == (note.Effect != observed.Ended)
}

// undo takes the key back to before an event of an observation. If a version began where the one before
// it ends, mayHaveClosed says that this was one event. Otherwise a delete came first, at the same time.
func (r *Rewinder) undo(e event, o *Observation, mayHaveClosed bool) {
	switch e.kind {
	case closed:
		r.past.IsClosed = false
	case flagged:
		r.past.Row = slices.Clone(r.past.Row)
		r.past.Row[r.mapping.DeletedAt] = mapping.Null
	default:
		o.Began = r.past.Kept - 1
		r.keep(o.Began)
		if mayHaveClosed && o.Began > 0 && r.versions[o.Began-1].To.Equal(e.at) {
			r.past.IsClosed = false
			o.Closed = r.past.Row
		}
	}
}
