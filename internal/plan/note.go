package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/scd"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/timeline"
	"github.com/rowdrift/rowdrift/internal/value"
)

// sighting describes the observation that a worker is given.
type sighting struct {
	origin timeline.Origin
	// stated, position, run and sent are as in observed.Note.
	stated   time.Time
	position string
	run      int64
	sent     observed.Columns
	// deletes is its value of --deletes.
	deletes string
	// isRecovered is set if an earlier run made it. notBefore is then the time that it had in the history.
	isRecovered bool
	notBefore   time.Time
}

// noter is the part of a Worker that keeps what the versions will not show. See package observed.
type noter struct {
	seen sighting
	// allSent are the columns of a whole row.
	allSent observed.Columns
	// tiesUpTo is the latest time that the key may have an observation of already.
	tiesUpTo time.Time
	// note is that of the observation at hand. before is the row that it overwrites, if it may.
	note   observed.Note
	before []mapping.Cell
	// isMoved is set if it takes effect later than its time.
	isMoved bool
	// notes has the key's, as actions.
	notes []byte

	someSent    observed.Columns
	encodedNote []byte
}

// newNoter is ready for the rows of an extract. Any other observation comes with Expect.
func newNoter(m *mapping.Mapping) noter {
	n := noter{seen: sighting{deletes: m.Settings.Deletes}}
	if !m.Observes {
		return n
	}
	n.allSent = m.SentColumns(nil, nil)
	n.tiesUpTo = m.Newest
	n.seen.origin = timeline.FromExtract
	n.seen.stated = m.Run.AsOf
	n.seen.run = m.Observed.Runs + 1
	n.seen.sent = n.allSent
	return n
}

func (w *Worker) expectNote(stated time.Time, timing Timing) {
	if !w.Observes {
		return
	}
	w.seen.origin = timeline.FromChange
	w.seen.stated = stated
	if string(timing.Position) != w.seen.position {
		w.seen.position = string(timing.Position)
	}
	w.seen.sent = w.allSent
	if len(timing.Unsent) > 0 {
		w.someSent = w.SentColumns(w.someSent[:0], timing.Unsent)
		w.seen.sent = w.someSent
	}
}

// beginNote comes before a step, and endNote after it.
func (w *Worker) beginNote(step scd.Step, at time.Time) {
	if !w.Observes {
		return
	}
	w.before = w.before[:0]
	mayOverwrite := step == scd.Overwrite || step == scd.Keep && w.Run.AsOfColumn != "" && w.Exists()
	if mayOverwrite {
		w.before = append(w.before, w.Last()...)
	}
	w.note.Effect = effectOf(step, w.Exists())
	w.note.At = at
	// Most rows of an extract are kept, and its time is not before theirs.
	if step != scd.Keep || w.seen.origin != timeline.FromExtract {
		w.note.At = value.Later(value.Later(at, w.seen.notBefore), w.lastBoundary())
	}
	w.isMoved = !w.note.At.Equal(at)
}

func effectOf(step scd.Step, hasCurrent bool) observed.Effect {
	switch {
	case step == scd.Keep || step == scd.Overwrite:
		return observed.NoEffect
	case step != scd.AddVersion:
		return observed.Ended
	case hasCurrent:
		return observed.Succeeded
	}
	return observed.Began
}

func (w *Worker) endNote(kind observed.Kind) {
	if !w.Observes {
		return
	}
	w.note.Kind = kind
	w.note.Replaced = w.appendReplaced(w.note.Replaced[:0])
	isOfExtract := w.seen.origin == timeline.FromExtract && !w.seen.isRecovered
	switch {
	case kind == observed.Deleted && w.seen.deletes == state.IgnoreDeletes:
		if isOfExtract && w.NotesUnchanged() && w.IsLive() {
			w.note.Kind = observed.Absent
			w.addNote(Absence)
		}
	case w.needsNote():
		w.addNote(Note)
	case isOfExtract && w.note.Effect == observed.NoEffect && kind == observed.Row && w.NotesUnchanged():
		w.addNote(Presence)
	}
}

// appendReplaced lists the values that the step has overwritten. Those of --overwrite-all are to be forgotten.
func (w *Worker) appendReplaced(dst []byte) []byte {
	for index, old := range w.before {
		column := &w.Columns[index]
		now := w.Last()[index]
		if column.Number == mapping.None || column.OverwritesAll || old.Set == now.Set && bytes.Equal(old.Text, now.Text) {
			continue
		}
		dst = observed.AppendCell(dst, column.Number, old.Text, old.Set)
		w.tally.held[index] = true
	}
	return dst
}

// needsNote is false for an observation that timeline.Rewinder can recover without one.
func (w *Worker) needsNote() bool {
	hasEffect := w.note.Effect != observed.NoEffect
	showsInVersions := hasEffect && !w.isMoved && w.note.At.After(w.tiesUpTo)
	switch {
	case len(w.note.Replaced) > 0:
		return true
	case w.seen.origin == timeline.FromExtract:
		return hasEffect && !showsInVersions
	case w.seen.origin == timeline.FromVersions:
		return !showsInVersions
	case w.seen.stated.IsZero():
		return w.seen.isRecovered
	}
	// A first load has many rows, and no reading of the clock can be mistaken for their times.
	isFirstLoad := !w.Target.Exists && w.count == 1 && w.retained == 0 && w.note.Effect == observed.Began && w.note.At.Before(w.Now)
	return !isFirstLoad || w.seen.position != "" || !w.note.At.Equal(w.seen.stated)
}

// addNote completes w.note with the key and the sighting.
func (w *Worker) addNote(op Operation) {
	note := &w.note
	note.Stated = w.seen.stated
	note.Position = w.seen.position
	note.Run = w.seen.run
	note.Flags = w.seen.deletes == state.FlagDeletes
	note.Sent = nil
	if note.Kind == observed.Row {
		note.Sent = w.seen.sent
	}
	note.Key = note.Key[:0]
	for _, index := range w.Key {
		c := w.keyCell(index)
		note.Key = observed.AppendCell(note.Key, w.Columns[index].Number, c.Text, c.Set)
	}
	if op != Note {
		w.tally.listed[op] += hashKey(note.Key)
	}
	w.encodedNote = note.Append(w.encodedNote[:0])
	w.notes = AppendAction(w.notes, op, 0, w.encodedNote)
}

// hashKey is stored in sums, which must differ for two sets of like keys.
func hashKey(key []byte) uint64 {
	sum := sha256.Sum256(key)
	return binary.BigEndian.Uint64(sum[:])
}

// NoteKept counts and notes a row that a backfill leaves as it is, since its extract has the same or lacks the key.
// The worker must not be on a key. Like Finish, it is for one goroutine at a time.
func (w *Worker) NoteKept(stored []byte, isInSource bool) error {
	w.Begin(stored, true)
	at := w.TimeOf(time.Time{})
	w.beginNote(scd.Keep, at)
	if isInSource {
		w.tally.Unchanged++
		w.endNote(observed.Row)
	} else {
		w.endNote(observed.Deleted)
	}
	return w.planner.Collect(w.notes)
}
