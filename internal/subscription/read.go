package subscription

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// Window is a copy of a subscription's changes, so that a slow reader holds no lock.
// It must be closed.
type Window struct {
	Stream stream.Stream
	sorter *stream.Sorter
	// subscription is as it was when the copy was taken.
	subscription *Subscription
	sorted       bool
}

// Close releases the copy.
func (w *Window) Close() error {
	w.sorter.Close()
	return nil
}

// Read returns the window's changes in their order or, if sorted, by key first.
func (s Store) Read(ctx context.Context, name string, sorted bool, limits spill.Limits) (*Window, error) {
	known, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	session, err := s.Engine.Connect(ctx, s.at(""))
	if err != nil {
		return nil, s.fail(err)
	}
	defer session.Close()
	if known, err = reload(ctx, session, known); err != nil {
		return nil, s.fail(err)
	}
	plan, err := known.plan()
	if err != nil {
		return nil, s.fail(err)
	}
	w := &Window{sorter: stream.NewSorter(limits), subscription: known, sorted: sorted}
	w.Stream = stream.Stream{Shape: &plan.Shape, Strategy: "subscription", Run: w.sorter.Drain}
	appendOrder := func(dst []byte, _ *change.Change) []byte { return dst }
	if sorted {
		appendOrder = plan.NewOrder()
	}
	var order, sortable []byte
	err = known.each(ctx, session, func(c *change.Change) error {
		order = appendOrder(order[:0], c)
		sortable = stream.AppendSortable(sortable[:0], order, c)
		return w.sorter.Add(sortable)
	})
	if err != nil {
		return nil, errors.Join(s.fail(err), w.Close())
	}
	return w, nil
}

// MarkRead lets Purge take the changes that a reader was given: the first so many of a window, or all for a limit of 0.
func (s Store) MarkRead(ctx context.Context, w *Window, limit int64) error {
	through := w.subscription.Last
	if limit > 0 && limit < w.subscription.Pending() {
		through = w.subscription.Purged + limit
		// The first by key are not the oldest, and only the oldest can be purged.
		if w.sorted {
			through = w.subscription.Purged
		}
	}
	if through == max(w.subscription.Read, w.subscription.Purged) {
		return nil
	}
	return s.update(ctx, w.subscription, func(writer engine.Writer, found *Subscription) error {
		found.Read = through
		return found.save(ctx, writer)
	})
}

// plan pairs the window's columns with themselves.
func (s *Subscription) plan() (*equality.Plan, error) {
	rules, err := s.Rules.Options()
	if err != nil {
		return nil, err
	}
	info := source.Info{Name: s.Name, Key: s.Layout.Key, Layout: source.TypedLayout(len(s.Layout.Columns))}
	info.Layout.NullIsEmpty = s.Layout.NullIsEmpty
	for _, column := range s.Layout.Columns {
		info.Columns = append(info.Columns, column.column())
	}
	plan, err := equality.NewPlan(&info, new(info), equality.Options{Timezone: rules.Timezone})
	if err == nil {
		plan.Shape.Commits = true
		plan.Shape.Terms = rules.Terms()
	}
	return plan, err
}

// each visits the window's changes, and fails if any is missing or damaged.
func (s *Subscription) each(ctx context.Context, session engine.Session, visit func(*change.Change) error) error {
	c := change.Change{Meta: &change.Meta{}}
	number := s.Purged
	damaged := func() error {
		return fmt.Errorf("the window of %q is damaged at change %d; restore the file, or drop the subscription and create it again", s.Name, number)
	}
	query := "SELECT " + strings.Join(windowFields, ", ") + " FROM " + s.windowTable() + " ORDER BY number"
	err := engine.Each(ctx, session, query, len(windowFields), func(cells []string) error {
		number++
		if cells[numberField] != strconv.FormatInt(number, 10) || !s.decode(&c, cells) {
			return damaged()
		}
		c.Meta.Position = []byte(s.position(number))
		return visit(&c)
	})
	number++
	if err == nil && number != s.Last+1 {
		return damaged()
	}
	return err
}

// decode reads a row of the window into a change. It reports false if the row is damaged.
func (s *Subscription) decode(c *change.Change, cells []string) bool {
	var err error
	c.Meta.At, err = time.Parse(time.RFC3339Nano, cells[atField])
	if err != nil || !slices.Contains([]string{"I", "U", "D"}, cells[opField]) {
		return false
	}
	c.Op = table.Op(cells[opField][0])
	c.Changed = c.Changed[:0]
	for field := range strings.FieldsSeq(cells[changedField]) {
		index, err := strconv.ParseUint(field, 10, 31)
		if err != nil || int(index) >= len(s.Layout.Columns) {
			return false
		}
		c.Changed = append(c.Changed, int32(index))
	}
	var oldFits, newFits bool
	c.Before, oldFits = appendPadded(c.Before[:0], cells[oldField], len(s.Layout.Columns))
	c.After, newFits = appendPadded(c.After[:0], cells[newField], len(s.Layout.Columns))
	return oldFits && newFits
}

// appendPadded fills a record up with NULL for the columns that were added since.
func appendPadded(dst []byte, raw string, columns int) (_ []byte, fits bool) {
	cells := 1
	quoted := false
	for i := range len(raw) {
		quoted = quoted != (raw[i] == '"')
		if raw[i] == ',' && !quoted {
			cells++
		}
	}
	dst = append(dst, raw...)
	for range columns - cells {
		dst = append(dst, ',')
	}
	return dst, cells <= columns && !quoted
}
