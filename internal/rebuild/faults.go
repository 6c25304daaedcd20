package rebuild

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// ErrUnsent is wrapped for a cell that cannot be copied down.
var ErrUnsent = errors.New("was not sent, and the row has no earlier version to take it from; load that row first, or have the source log whole rows")

// ConflictError is an event that does not fit the base.
type ConflictError struct{ problem, remedy string }

func (c *ConflictError) Error() string { return c.problem + "; " + c.remedy }

func (r *Rebuilder) conflict(problem string) error { return &ConflictError{problem, r.Remedy} }

func untagged(column *source.Column, row *record.Record, place int) (text []byte, null bool) {
	text, null = row.Cell(place)
	if null {
		return nil, true
	} else if column.Mixed {
		_, text = source.CutMixed(text)
	}
	return text, false
}

func show(column *source.Column, row *record.Record, place int) string {
	const longest = 60
	text, null := untagged(column, row, place)
	if null {
		return "NULL"
	}
	return display.Cut(display.Text(strings.ToValidUTF8(string(text[:min(len(text), 4*longest)]), "")), longest)
}

// errorAt adds an event's place and key to its fault.
func (r *Rebuilder) errorAt(e *event, fault error) error {
	r.loadImages(e)
	columns := r.Plan.Shape.After.Columns
	var where, key []string
	for _, column := range r.key {
		if e.HasBefore(column) {
			key = append(key, columns[column].Name+"="+show(&columns[column], r.before, column))
		} else if e.HasAfter(column) {
			key = append(key, columns[column].Name+"="+show(&columns[column], r.after, column))
		}
	}
	if len(e.Meta.Position) > 0 {
		where = append(where, "position "+display.Text(string(e.Meta.Position)))
	}
	if len(key) > 0 {
		where = append(where, "key "+strings.Join(key, ", "))
	}
	if len(where) > 0 {
		fault = fmt.Errorf("%s: %w", strings.Join(where, ", "), fault)
	}
	return r.Plan.Tables[equality.New].ErrorAt(e.Meta.Line, fault)
}

// Rejects sets aside the events that cannot be used.
type Rejects struct {
	count  int64
	to     io.Writer
	format feed.RejectFormat
	out    *bufio.Writer
	notify func(string)
	line   []byte
}

// NewRejects returns nil if there is no writer.
func NewRejects(to io.Writer, from feed.Feed, notify func(string)) *Rejects {
	format := from.Properties().RejectFormat
	if to == nil || format == nil {
		return nil
	}
	return &Rejects{to: to, format: format, out: bufio.NewWriter(to), notify: notify}
}

// Count returns the number of events so far. Rejects may be nil.
func (r *Rejects) Count() int64 {
	if r == nil {
		return 0
	}
	return r.count
}

var errFollows = errors.New("an earlier record of this key was set aside")

// add writes a record, and shows the first few faults with their place.
func (r *Rejects) add(raw []byte, fault error, place func(error) error) {
	const mostShown = 5
	r.count++
	// The writer keeps its first failure for Flush.
	if r.count == 1 {
		_, _ = r.out.Write(r.format.Header())
	}
	if conflict, ok := errors.AsType[*ConflictError](fault); ok {
		fault = errors.New(conflict.problem)
	}
	if r.count <= mostShown {
		r.notify(place(fault).Error())
	}
	r.line = r.format.AppendRejected(r.line[:0], raw, fault.Error())
	_, _ = r.out.Write(r.line)
}

// RejectRowless reads a feed of which no record shows a column. Only a truncate is whole without one. rejects may be nil.
func RejectRowless(ctx context.Context, events feed.Feed, rejects *Rejects) error {
	err := events.Read(ctx, func(e *feed.Event) error {
		if e.Op == change.Truncate {
			return nil
		}
		fault := cmp.Or(e.Fault, errNoRow)
		place := func(fault error) error { return events.Info().ErrorAt(e.Meta.Line, fault) }
		if rejects == nil {
			return place(fault)
		}
		rejects.add(e.Raw, fault, place)
		return nil
	})
	if err != nil {
		return err
	}
	return rejects.flush()
}

func (r *Rebuilder) reject(e *event, fault error) {
	r.Rejects.add(e.raw, fault, func(fault error) error { return r.errorAt(e, fault) })
	if r.held != nil {
		for _, key := range r.heldKeysOf(e) {
			r.held.hold(key)
		}
	}
	for _, key := range []Key{e.from, e.to} {
		if key != 0 {
			var state entry
			r.store.load(key, &state)
			state.flags |= setAside
			r.store.save(key, &state)
		}
	}
}

// flush makes the rejects last, since a target that takes the other records skips these too from then on.
func (r *Rejects) flush() error {
	if r.Count() == 0 {
		return nil
	}
	err := r.out.Flush()
	if file, ok := r.to.(interface{ Sync() error }); ok && err == nil {
		// A pipe or a terminal has nothing to sync.
		if err = file.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("the rejects cannot be kept: %w", err)
	}
	return nil
}
