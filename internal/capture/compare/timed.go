package compare

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture/bykey"
	"github.com/rowdrift/rowdrift/internal/capture/late"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
)

// timedRows is a comparison under --as-of column, in which the source may have several rows of a key.
// They are sorted by their times, together with the key's row in the target.
type timedRows struct {
	mapping *mapping.Mapping
	join    *bykey.Join
	worker  *plan.Worker
	// splice is nil unless the target is a history.
	splice *late.Splice
	// column has the times. Each side has its own parser, which remembers its last.
	column           *mapping.Column
	incoming, stored feed.TimeParser
	// last is the key's previous row in the source, and lastMeta its time and its line.
	last     []byte
	lastMeta change.Meta
	rows     *stream.Rows
	other    *stream.Rows
}

func (c *Comparer) compareTimed(ctx context.Context) error {
	m := c.mapping
	memory := m.Run.Limits.Memory
	t := &timedRows{
		mapping: m, join: bykey.NewJoin(c.planner, c.target.Rows, memory/3*2), worker: c.newWorker(), column: &m.Columns[m.Watermark],
		incoming: feed.TimeParser{Zone: m.Equality.Timezone}, stored: feed.TimeParser{Zone: m.Equality.Timezone},
		rows: stream.NewRows(&m.Comparison.Shape), other: stream.NewRows(&m.Comparison.Shape),
	}
	defer t.join.Close()
	t.join.WantsAll = t.join.WantsAll || m.Settings.Deletes != state.IgnoreDeletes || m.UsesDigests
	if m.Observes {
		t.splice = late.NewSplice(c.planner, c.target, memory/3)
		defer t.splice.Close()
	}
	if err := t.readSource(ctx); err != nil {
		return err
	}
	err := t.join.EachKey(ctx, t.worker, func(changes *bykey.Changes) error { return t.planKey(ctx, changes) })
	if err != nil || t.splice == nil {
		return err
	}
	return t.splice.Plan(ctx, plan.Order{})
}

func (t *timedRows) readSource(ctx context.Context) error {
	m := t.mapping
	rows, done := m.Comparison.Read(equality.New, m.Input.Table, m.Run.Limits)
	defer done()
	incoming := &t.rows.After
	var meta change.Meta
	return m.EachRow(ctx, rows, func(row *record.Record, line int64) error {
		incoming.Load(row.Raw)
		_, text, _ := incoming.Typed(t.column.SourceIndex)
		t.incoming.Style = m.Comparison.Shape.After.Style(t.column.SourceIndex)
		at, err := t.incoming.Parse(bytes.TrimSpace(text))
		if err != nil || at.IsZero() {
			shown := mapping.Cell{Text: text, Set: len(text) > 0}.Show(&mapping.PlainColumn)
			return m.Source().ErrorAt(line, fmt.Errorf("column %q is to give the row its time, but holds %s; write times as in 2026-01-31 18:00:00, or pass --date-order", t.column.Name, shown))
		}
		meta = change.Meta{At: at.Truncate(time.Microsecond), Line: line}
		return t.join.AddTimed(row.Raw, &meta)
	})
}

// storedTime is the zero time if the key has no row, or none with a time.
func (t *timedRows) storedTime() time.Time {
	if !t.worker.Exists() {
		return time.Time{}
	}
	t.stored.Style = t.mapping.Comparison.Shape.Before.Style(t.column.SourceIndex)
	at, _ := t.stored.Parse(t.worker.Last()[t.mapping.Watermark].Plain(&t.column.Column))
	return at.Truncate(time.Microsecond)
}

func (t *timedRows) planKey(ctx context.Context, changes *bykey.Changes) error {
	w := t.worker
	switch {
	case changes.Count() == 0 && w.IsLive() && t.mapping.Settings.Deletes != state.IgnoreDeletes:
		w.Remove(w.Expect(plan.Timing{}))
		return nil
	case changes.Count() == 0:
		return nil
	case t.splice != nil:
		return t.planHistory(ctx, changes)
	}
	return t.planMirror(ctx, changes)
}

// planMirror passes over the rows that are older than the target's. SCD 3 takes each of the others, for its previous values.
func (t *timedRows) planMirror(ctx context.Context, changes *bykey.Changes) error {
	w := t.worker
	stored := t.storedTime()
	_, last := changes.Ends(false)
	latest := last.Meta.At
	// A key that the source has again returns, however old its row.
	mustReturn := w.IsFlagged() && t.mapping.Settings.Deletes != state.IgnoreDeletes
	return t.eachDistinct(ctx, changes, func(c *change.Change) error {
		at := c.Meta.At
		isLatest := at.Equal(latest)
		isWanted := !at.Before(stored) && (isLatest || t.mapping.Settings.SCD == 3)
		if isWanted || isLatest && mustReturn {
			return t.apply(c)
		}
		w.CountApplied(1)
		return nil
	})
}

func (t *timedRows) apply(c *change.Change) error {
	return t.join.Apply(t.worker, c, t.worker.Expect(plan.Timing{Committed: c.Meta.At}))
}

// planHistory splices a key, unless its rows are evidently known or evidently the next.
func (t *timedRows) planHistory(ctx context.Context, changes *bykey.Changes) error {
	w := t.worker
	m := t.mapping
	stored := t.storedTime()
	first, _ := changes.Ends(false)
	at := first.Meta.At
	if changes.Count() == 1 && w.IsLive() && at.Equal(stored) {
		changed, err := t.join.Differences(w, first.After, first.Meta.Line)
		if err != nil || len(changed) == 0 {
			w.CountApplied(1)
			return err
		}
	}
	seenAll := value.Later(m.Inputs.Times.Extract.Time, m.Inputs.Times.Feed.Time)
	isNext := w.IsLive() && at.After(stored) && at.After(m.TimeIn(w.Last(), m.From)) && at.After(seenAll)
	if isNext || !m.Target.Exists {
		return t.eachDistinct(ctx, changes, t.apply)
	}
	w.Leave()
	return t.eachDistinct(ctx, changes, t.splice.Add)
}

// eachDistinct visits a row that the source has twice only once, and fails for two different rows of one time.
func (t *timedRows) eachDistinct(ctx context.Context, changes *bykey.Changes, visit func(*change.Change) error) error {
	t.lastMeta = change.Meta{}
	return changes.Each(ctx, func(c *change.Change) error {
		if c.Meta.At.Equal(t.lastMeta.At) {
			t.worker.CountApplied(1)
			return t.checkSame(c)
		}
		t.last = append(t.last[:0], c.After...)
		t.lastMeta = *c.Meta
		return visit(c)
	})
}

func (t *timedRows) checkSame(c *change.Change) error {
	m := t.mapping
	t.rows.After.Load(c.After)
	t.other.After.Load(t.last)
	for index := range m.Columns {
		column := &m.Columns[index]
		if !column.Compared || index == m.Watermark {
			continue
		}
		text, isNull := t.rows.After.Cell(column.SourceIndex)
		otherText, otherIsNull := t.other.After.Cell(column.SourceIndex)
		if isNull == otherIsNull && bytes.Equal(text, otherText) {
			continue
		}
		t.worker.Incoming.Load(c.After)
		return m.Source().ErrorAt(c.Meta.Line, fmt.Errorf("%s has two rows of %s, which differ in column %q, so neither is the later; remove one, or give them different times. The other is %s",
			t.worker.ShowIncomingKey(), c.Meta.At.UTC().Format(time.RFC3339Nano), column.Name, m.Source().Place(t.lastMeta.Line)))
	}
	return nil
}
