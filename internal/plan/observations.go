package plan

import (
	"context"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Observations are what a plan adds beside a history.
type Observations struct {
	Extracts []observed.Extract
	// notes are the operations whose actions are stored.
	notes []Operation
}

// IsEmpty reports whether there is nothing to store.
func (o Observations) IsEmpty() bool { return len(o.Extracts) == 0 && len(o.notes) == 0 }

// SaveObservations adds them to those beside the history.
func (p *Plan) SaveObservations(ctx context.Context, shelf observed.Shelf) error {
	store := observed.Store{Shelf: shelf, Runs: p.Observed.Runs}
	return store.Append(ctx, p.Observations.Extracts, func(add func([]byte) error) error { return p.eachNote(ctx, add) })
}

// eachNote visits the encoded notes that are to be stored, in order.
func (p *Plan) eachNote(ctx context.Context, visit func(encoded []byte) error) error {
	if len(p.Observations.notes) == 0 {
		return nil
	}
	return p.Actions.eachKept(ctx, func(a Action) error {
		if !slices.Contains(p.Observations.notes, a.Op) {
			return nil
		}
		return visit(a.Row)
	})
}

// AddTruncate records that a feed has emptied its table, so that a row from before that does not outlast it.
func (p *Planner) AddTruncate(meta *change.Meta) {
	m := p.mapping
	stated := m.StatedTime(meta.At)
	if !stated.IsZero() && m.Settings.Deletes != state.IgnoreDeletes {
		p.truncates = append(p.truncates, observed.Moment{At: m.TimeOf(stated), Stated: stated, Position: string(meta.Position)})
	}
}

// Recall takes extracts that the history has, so that one which is loaded again is not stored again.
func (p *Planner) Recall(extracts []observed.Extract) {
	p.recalled = slices.DeleteFunc(extracts, func(e observed.Extract) bool { return !e.Stated.Equal(p.mapping.Run.AsOf) })
}

func (p *Plan) observations(truncates []observed.Moment, recalled []observed.Extract) (o Observations) {
	if !p.Observes {
		return o
	}
	extract := observed.Extract{Deletes: p.Settings.Deletes, Columns: p.SentColumns(nil, nil)}
	for _, extract.Moment = range truncates {
		o.Extracts = append(o.Extracts, extract)
	}
	listed := Presence
	if p.listsAbsences() {
		listed = Absence
	}
	o.notes = slices.DeleteFunc([]Operation{Note, listed}, func(op Operation) bool { return p.Actions.Counts[op] == 0 })
	extract.Moment = observed.Moment{At: p.TimeOf(time.Time{}), Stated: p.Run.AsOf.UTC()}
	extract.IsPartial = p.Target.IsScoped || p.Settings.Deletes == state.IgnoreDeletes && listed != Absence
	extract.Listed = p.Tally.listed[listed]
	isIdle := p.Actions.Changes() == 0 && p.Actions.Counts[Note] == 0
	switch {
	case !p.IsExtract():
	case isIdle && slices.ContainsFunc(recalled, func(old observed.Extract) bool { return extract.Repeats(&old) }):
		return Observations{}
	case isIdle && len(o.notes) == 0 && (extract.IsPartial || p.Run.Repeats):
		// It says nothing, or is one of the many passes of --every.
	default:
		o.Extracts = append(o.Extracts, extract)
	}
	return o
}

// listsAbsences reports whether an extract that ignores deletes is best described by the keys that it lacks. That is
// so for a full one, whereas a delta lacks nearly all. Some ways of comparing see only one of the two kinds.
func (p *Plan) listsAbsences() bool {
	if !p.NotesUnchanged() || p.Target.IsScoped {
		return false
	}
	absences := p.Actions.Counts[Absence]
	presences := p.Actions.Counts[Presence]
	hasAllAbsences := absences == p.Tally.Live-p.Tally.Updated-p.Tally.Unchanged
	return hasAllAbsences && absences <= max(presences, p.Tally.Unchanged)
}

// ObservedAfter returns what the state is to say of the history once the plan has committed.
func (p *Plan) ObservedAfter() state.Observed {
	next := p.Observed
	if p.Observations.IsEmpty() && p.Actions.Changes() == 0 {
		next.Columns = p.Target.Stored().Observed.Columns
		return next
	}
	if !p.Observations.IsEmpty() {
		next.Runs++
	}
	next.Held = slices.Clone(next.Held)
	for _, index := range indexesOf(p.Tally.held) {
		if name := p.Columns[index].Name; !slices.Contains(next.Held, name) {
			next.Held = append(next.Held, name)
		}
	}
	// Any other run has not looked for the newest time.
	next.Newest = nil
	if !p.Observes {
		return next
	}
	newest := value.Later(p.Newest, p.Tally.Latest)
	if p.IsExtract() || p.Tally.UsesClock {
		newest = value.Later(newest, p.TimeOf(time.Time{}))
	}
	for _, extract := range p.Observations.Extracts {
		newest = value.Later(newest, extract.Stated)
		if !p.IsExtract() {
			next.Truncated = next.Truncated.With(extract.Stated)
		}
	}
	next.Newest = new(newest.UnixMicro())
	return next
}
