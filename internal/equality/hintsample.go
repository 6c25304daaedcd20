package equality

import (
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

const (
	// sampledRows is how many of the first updates, inserts and deletes the hints rest on.
	sampledRows = 300
	// longestSampled is the longest inserted or deleted row that is kept for them.
	longestSampled = 8 << 10
)

// WithHints returns a stream that, once it has run to its end, says which of its changes look like mere formatting,
// and which flag would ignore them.
func (p *Plan) WithHints(s stream.Stream, notify func(string)) stream.Stream {
	run := s.Run
	s.Run = func(ctx context.Context, sink stream.Sink) error {
		w := &hintCollector{plan: p, rows: [2]*record.Record{p.NewRecord(Old), p.NewRecord(New)}}
		w.columns = make([]tally, len(p.Shape.Schema.Columns))
		for _, r := range p.rules() {
			w.columns[r.column].rule = r
		}
		consume := sink.Consume
		sink.Consume = func(batch *stream.Batch) error {
			w.watch(batch)
			return consume(batch)
		}
		if err := run(ctx, sink); err != nil {
			return err
		}
		for _, hint := range w.hints() {
			notify(hint)
		}
		return nil
	}
	return s
}

// hintCollector samples the first changes of a stream. Their order is fixed, so the hints do not depend on the
// number of workers.
type hintCollector struct {
	plan    *Plan
	rows    [2]*record.Record
	columns []tally
	updates int
	// unmatched has the first deleted and inserted rows.
	unmatched [2][][]byte
	matched   bool
	// unread are the columns of which an unreadable cell is still to be found.
	unread  []*tally
	scratch []byte
}

// tally is what the sampled changes of one column look like.
type tally struct {
	rule               *rule
	changes, explained int
	found              [causes]struct {
		diagnosis
		example string
	}
	// unreadable is the first cell that could not be read, and unreadableSide its table.
	unreadable     string
	unreadableSide Side
	// isAmount is set if that cell is one, such as $5.
	isAmount bool
}

func (w *hintCollector) watch(batch *stream.Batch) {
	w.matched = w.matched || batch.Omitted > 0
	w.unread = w.unread[:0]
	for i := range w.columns {
		if t := &w.columns[i]; t.rule != nil && t.unreadable == "" && (t.rule.sides[Old].sawUnreadable.Load() || t.rule.sides[New].sawUnreadable.Load()) {
			w.unread = append(w.unread, t)
		}
	}
	for i := range batch.Changes {
		c := &batch.Changes[i]
		switch c.Op {
		case table.Insert:
			if w.wantsUnmatched(New) {
				w.watchUnmatched(New, c.After)
			}
		case table.Delete:
			if w.wantsUnmatched(Old) {
				w.watchUnmatched(Old, c.Before)
			}
		default:
			w.matched = true
			if c.Op == table.Update && (w.updates < sampledRows || len(w.unread) > 0) {
				w.watchUpdate(c)
			}
		}
	}
}

func (w *hintCollector) watchUpdate(c *change.Change) {
	w.updates++
	w.rows[Old].Load(c.Before)
	w.rows[New].Load(c.After)
	for _, column := range c.Changed {
		t := &w.columns[column]
		if w.updates <= sampledRows {
			t.add(w.cells(t.rule))
		}
		if slices.Contains(w.unread, t) {
			w.findUnreadable(t, Old)
			w.findUnreadable(t, New)
		}
	}
}

func (w *hintCollector) wantsUnmatched(side Side) bool {
	return len(w.unmatched[side]) < sampledRows || len(w.unread) > 0
}

func (w *hintCollector) watchUnmatched(side Side, row []byte) {
	if len(w.unmatched[side]) < sampledRows && len(row) <= longestSampled {
		w.unmatched[side] = append(w.unmatched[side], slices.Clone(row))
	}
	for _, t := range w.unread {
		if t.rule.identity && t.unreadable == "" {
			w.rows[side].Load(row)
			w.findUnreadable(t, side)
		}
	}
}

func (w *hintCollector) cells(r *rule) [2]cell {
	return [2]cell{r.cell(Old, w.rows[Old]), r.cell(New, w.rows[New])}
}

func (w *hintCollector) findUnreadable(t *tally, side Side) {
	c := t.rule.cell(side, w.rows[side])
	if _, _, err := t.rule.read(side, c, t.rule.kind, &w.scratch); t.unreadable == "" && errors.Is(err, value.ErrUnreadable) {
		t.unreadable = quoted(c.text)
		t.unreadableSide = side
		t.isAmount = t.rule.isUndeclaredAmount(c)
	}
}

func (t *tally) add(cells [2]cell) {
	// A column that starts with so many real changes is not worth more time.
	const patience = 30
	t.changes++
	if t.changes > patience && t.explained == 0 {
		return
	}
	found := t.rule.diagnose(cells)
	if found.cause == noCause {
		return
	}
	t.explained++
	if best := &t.found[found.cause]; best.cause == noCause || found.reach > best.reach {
		best.diagnosis = found
		best.example = example(cells, found.cause)
	}
}

// pairUnmatched looks for inserted and deleted rows whose keys differ only in formatting. It reports whether it
// found more such pairs than chance would give.
func (w *hintCollector) pairUnmatched() bool {
	if len(w.unmatched[Old]) == 0 || len(w.unmatched[New]) == 0 {
		return false
	}
	loose := func(side Side, row []byte) string {
		w.rows[side].Load(row)
		var key []byte
		for i := range w.plan.identity {
			key = append(appendLoose(key, w.plan.identity[i].cell(side, w.rows[side]).text), 0)
		}
		return string(key)
	}
	// Without a key every column is parsed, so fewer rows are sampled.
	most := max(sampledRows/len(w.plan.identity), 10)
	deleted := w.unmatched[Old][:min(most, len(w.unmatched[Old]))]
	inserted := w.unmatched[New][:min(most, len(w.unmatched[New]))]
	byKey := map[string][]byte{}
	for _, row := range deleted {
		byKey[loose(Old, row)] = row
	}
	var pairs [][2][]byte
	for _, row := range inserted {
		if partner, found := byKey[loose(New, row)]; found {
			pairs = append(pairs, [2][]byte{partner, row})
		}
	}
	if 3*len(pairs) < min(len(deleted), len(inserted)) {
		return false
	}
	for _, pair := range pairs {
		w.rows[Old].Load(pair[Old])
		w.rows[New].Load(pair[New])
		for i := range w.plan.identity {
			r := &w.plan.identity[i]
			var scratch []byte
			older, _ := r.key(Old, w.rows[Old], &scratch)
			if newer, _ := r.key(New, w.rows[New], &w.scratch); string(older) != string(newer) {
				w.columns[r.column].add(w.cells(r))
			}
		}
	}
	return true
}
