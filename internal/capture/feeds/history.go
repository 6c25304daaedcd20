package feeds

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/capture/late"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/value"
)

// history lets a target under SCD 2 take changes in any order. It is a rebuild.History.
// For any other target it is nil, and its own methods then do nothing.
type history struct {
	*late.Horizon
	planner *plan.Planner
	splice  *late.Splice
	// early counts the changes that were taken although they do not follow from their row.
	early int64
	// last is the row of a key's previous change. rows are for comparing it with the old values of the next.
	last []byte
	rows [2]*stream.Rows
}

func newHistory(planner *plan.Planner, t *target.Table, memory int64) *history {
	m := planner.Mapping()
	shape := &m.Comparison.Shape
	return &history{
		Horizon: late.NewHorizon(m, t), planner: planner, splice: late.NewSplice(planner, t, memory),
		rows: [2]*stream.Rows{stream.NewRows(shape), stream.NewRows(shape)},
	}
}

func (h *history) close() { h.splice.Close() }

func (h *history) see(committed time.Time) {
	if h != nil {
		h.See(committed)
	}
}

func (h *history) mark(ctx context.Context, order plan.Order, keys *plan.Keys, mark func(key, mark []byte) error) error {
	if h == nil {
		return nil
	}
	h.Order = order
	return h.Mark(ctx, keys, mark)
}

func (h *history) TimeOf(meta *change.Meta) time.Time { return h.planner.Mapping().TimeOf(meta.At) }

func (h *history) AddLate(c *change.Change) error { return h.splice.AddWhole(c) }

func (h *history) AddTruncate(meta *change.Meta) { h.planner.AddTruncate(meta) }

func (h *history) TakesEarly(meta *change.Meta) bool {
	takes := h.planner.Mapping().TakesEarly(meta.At)
	if takes {
		h.early++
	}
	return takes
}

// hasLate reports whether a change of a change file is before its key's newest observation, or before an earlier line's.
// The latter does not count in a log's order, nor if the change's old values show that it follows that line.
func (h *history) hasLate(ctx context.Context, changes *bykey.Changes) (isLate bool, err error) {
	if h == nil || changes.Count() == 0 {
		return false, nil
	}
	if changes.Count() == 1 || h.Order.IsLog {
		first, _ := changes.Ends(false)
		return h.IsLate(changes.Mark(), first.Meta), nil
	}
	m := h.planner.Mapping()
	var latest time.Time
	err = changes.Each(ctx, func(c *change.Change) error {
		stated := m.StatedTime(c.Meta.At)
		stepsBack := !stated.IsZero() && stated.Before(latest)
		switch {
		case !stepsBack:
			isLate = isLate || h.IsLate(changes.Mark(), c.Meta)
		case !h.followsLast(c):
			isLate = true
		}
		latest = value.Later(latest, stated)
		h.last = append(h.last[:0], c.After...)
		return nil
	})
	return isLate, err
}

func (h *history) followsLast(c *change.Change) bool {
	if c.Before == nil || len(h.last) == 0 {
		return false
	}
	old := &h.rows[0].After
	last := &h.rows[1].After
	old.Load(c.Before)
	last.Load(h.last)
	for _, column := range h.planner.Mapping().Columns {
		if !column.Compared {
			continue
		}
		oldText, _ := old.Cell(column.SourceIndex)
		lastText, _ := last.Cell(column.SourceIndex)
		if !bytes.Equal(oldText, lastText) {
			return false
		}
	}
	return true
}

// finish plans the late changes, once all others are.
func (h *history) finish(ctx context.Context) error {
	if h == nil {
		return nil
	}
	if m := h.planner.Mapping(); h.early > 0 {
		m.Run.Notify(fmt.Sprintf("%s: took %s that found a row to insert, or none to update; if earlier changes are missing, they can still be applied",
			m.Source().Name, display.Counted(h.early, "change")))
	}
	return h.splice.Plan(ctx, h.Order)
}
