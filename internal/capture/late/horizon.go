package late

import (
	"bytes"
	"context"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// Horizon tells which changes are before their key's newest observation.
//
// It gives keys marks: a time of eight bytes and then any position, so that the newest has the highest bytes. It reads
// nothing if all changes are after the history's newest time, and else only what is from their earliest on.
type Horizon struct {
	past
	// Order must be set before Mark.
	Order plan.Order
	// earliest is zero while no change has had a stated time.
	earliest time.Time
	mark     []byte
}

const timeSize = 8

// NewHorizon has seen no change.
func NewHorizon(m *mapping.Mapping, t *target.Table) *Horizon { return &Horizon{past: newPast(m, t)} }

// See takes the commit time of each change.
func (h *Horizon) See(committed time.Time) {
	stated := h.mapping.StatedTime(committed)
	if !stated.IsZero() && (h.earliest.IsZero() || stated.Before(h.earliest)) {
		h.earliest = stated
	}
}

// followsLog reports whether a change comes next in its log, and no other input has gone past it.
func (h *Horizon) followsLog(stated time.Time) bool {
	times := h.mapping.Inputs.Times
	return h.Order.Continues && !h.mapping.Run.Backfill && !stated.Before(value.Later(times.Extract.Time, times.Changes.Time))
}

// Mark follows the last change. It may give a key several marks, and may give some to other keys than those wanted.
func (h *Horizon) Mark(ctx context.Context, keys *plan.Keys, mark func(key, mark []byte) error) error {
	m := h.mapping
	if !h.mayBeLate() {
		return nil
	}
	row := make([]mapping.Cell, len(m.Columns))
	err := h.eachVersion(ctx, target.Selection{Keys: keys, Stage: target.TouchedStage}, h.earliest, func(key []byte, version *record.Record) error {
		mapping.ReadRow(row, version)
		newest := h.newestIn(row)
		if newest.Before(h.earliest) {
			return nil
		}
		h.mark = spill.AppendTime(h.mark[:0], newest)
		return mark(key, h.mark)
	})
	if err != nil {
		return err
	}
	return h.eachNote(ctx, h.earliest, func(key []byte, note *observed.Note, _ []byte) error {
		if note.Stated.IsZero() || note.Kind == observed.Rewound {
			return nil
		}
		h.mark = feed.AppendOrder(spill.AppendTime(h.mark[:0], note.Stated), note.Position)
		return mark(key, h.mark)
	})
}

func (h *Horizon) mayBeLate() bool {
	m := h.mapping
	return !h.earliest.IsZero() && !h.earliest.Truncate(m.TimeUnit).After(m.Newest) && !h.followsLog(h.earliest)
}

// EachStart visits when the versions of some keys began, unless no change can be late.
// A start that may be from the clock is given as the zero time, since no change goes before it.
func (h *Horizon) EachStart(ctx context.Context, keys *plan.Keys, visit func(key []byte, start time.Time) error) error {
	m := h.mapping
	if !h.mayBeLate() {
		return nil
	}
	row := make([]mapping.Cell, len(m.Columns))
	return h.eachVersion(ctx, target.Selection{Keys: keys, Stage: target.StartsStage}, time.Time{}, func(key []byte, version *record.Record) error {
		mapping.ReadRow(row, version)
		start := m.TimeIn(row, m.From)
		if maybeClock, _ := m.Inputs.Times.FromClock(start); maybeClock && !m.Run.Backfill {
			start = time.Time{}
		}
		return visit(key, start)
	})
}

// newestIn returns the latest time in a version that can make a change late.
func (h *Horizon) newestIn(row []mapping.Cell) (newest time.Time) {
	m := h.mapping
	for _, index := range []int{m.From, m.To, m.DeletedAt} {
		at := m.TimeIn(row, index)
		maybeClock, _ := m.Inputs.Times.FromClock(at)
		// An open end is after the history's newest time.
		if !at.After(m.Newest) && !maybeClock {
			newest = value.Later(newest, at)
		}
	}
	return newest
}

// IsLate takes the highest mark of a change's key, which may be empty.
func (h *Horizon) IsLate(mark []byte, meta *change.Meta) bool {
	m := h.mapping
	stated := m.StatedTime(meta.At).Truncate(time.Microsecond)
	if stated.IsZero() || !m.Target.Exists || h.followsLog(stated) {
		return false
	}
	// These have seen every key.
	seenAll := value.Later(m.Inputs.Times.Extract.Time, m.Observed.Truncated.Time)
	if stated.Before(seenAll) || m.Run.Backfill && stated.Before(m.Newest) {
		return true
	}
	if len(mark) == 0 {
		return false
	}
	h.mark = feed.AppendOrder(spill.AppendTime(h.mark[:0], stated), meta.Position)
	if len(h.mark) == timeSize {
		mark = mark[:timeSize]
	}
	order := bytes.Compare(h.mark, mark)
	// A change that ties with the newest may be that very one, which must not come again after a load by the clock.
	return order < 0 || order == 0 && !m.TakesEarly(stated)
}
