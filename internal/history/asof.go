package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// Past is a history as it was at one time: the versions that held then, without the columns that describe them.
//
// The versions are picked here and not in SQL, where times that are text, as in SQLite, would compare wrongly.
type Past struct {
	*source.Producer
	history *History
	stored  *state.State
	at      time.Time
	info    source.Info
	// columns are the indexes of its columns in the history.
	columns []int
}

// OpenPast returns t as it was at a time. Closing the result closes t, which after an error the caller must do.
func OpenPast(ctx context.Context, t source.Table, stored *state.State, at time.Time, options Options) (*Past, error) {
	options.needsNoKey = true
	h, err := Open(ctx, t, stored, options)
	if errors.Is(err, errNoHistory) {
		return nil, t.Info().ErrorAt(0, errors.New("?as-of needs a history, with valid_from and valid_to; "+
			"name one that sync --scd 2 keeps, or a query that gives its columns those names"))
	}
	if err != nil {
		return nil, err
	}
	if h.layout.inclusiveEnds == nil && !h.plan.Keyed() {
		return nil, h.info.ErrorAt(0, errors.New("only its key can tell whether a version still holds at its end; "+
			"add &inclusive-ends=false or &inclusive-ends=true to the address, or pass -k where there is one"))
	}
	p := &Past{history: h, stored: stored, at: at}
	p.describe()
	if len(p.columns) == 0 {
		return nil, h.info.ErrorAt(0, errors.New("it has no columns but those that describe a version; add some to the query"))
	}
	p.Producer = source.NewProducer(func(ctx context.Context, emit func([]byte) error) error { return withoutName(p.produce(ctx, emit)) })
	return p, nil
}

// withoutName leaves it to the reader of a Past to say which table an error is about.
func withoutName(err error) error {
	failed, isNamed := errors.AsType[*table.ReadError](err)
	switch {
	case !isNamed:
		return err
	case failed.Line > 0:
		return fmt.Errorf("%s %d: %w", failed.Unit, failed.Line, failed.Err)
	}
	return failed.Err
}

func (p *Past) describe() {
	whole := p.history.info
	names := p.history.names
	managed := slices.Concat(names.describing(), names.bookkeeping)
	p.info = source.Info{
		Name: whole.Name, Side: whole.Side, Layout: whole.Layout, Key: names.key, Choice: whole.Choice, Unread: whole.Unread,
		FirstLine: 1, Style: whole.Style, NullMarkers: whole.NullMarkers, IsFile: whole.IsFile,
	}
	for i, column := range whole.Columns {
		if !slices.Contains(managed, column.Name) {
			p.columns = append(p.columns, i)
			p.info.Columns = append(p.info.Columns, column)
		}
	}
	p.info.Layout.Columns = len(p.columns)
	p.info.Layout.Padding = 0
	p.info.Layout.SkipsEmptyRows = false
}

func (p *Past) produce(ctx context.Context, emit func([]byte) error) error {
	h := p.history
	row := h.plan.NewRecord(equality.New)
	var raw []byte
	take := func(v *version, next time.Time) error {
		if !p.holds(v, next) {
			return nil
		}
		row.Load(v.raw)
		raw = raw[:0]
		for _, column := range p.columns {
			raw = append(append(raw, row.Fields(column, column+1)...), p.info.Layout.Delimiter)
		}
		return emit(raw[:len(raw)-1])
	}
	if h.plan.Keyed() && h.layout.mayHaveInclusiveEnds() {
		return p.eachWithNext(ctx, take)
	}
	h.inclusiveEnds = *h.layout.inclusiveEnds
	return h.read(ctx, func(v *version) error { return take(v, never) })
}

// eachWithNext lends each version to take, with the start of its key's next one, or never.
func (p *Past) eachWithNext(ctx context.Context, take func(v *version, next time.Time) error) error {
	var last version
	hasLast := false
	err := p.history.walk(ctx, func(v *version, isFirst bool) error {
		next := v.from
		if isFirst {
			next = never
		}
		if hasLast {
			if err := take(&last, next); err != nil {
				return err
			}
		}
		last.keep(v)
		hasLast = true
		return nil
	})
	if err != nil || !hasLast {
		return err
	}
	return take(&last, never)
}

func (p *Past) holds(v *version, next time.Time) bool {
	return !v.from.After(p.at) && p.at.Before(p.endOf(v, next)) && p.at.Before(v.deletedAt) && !v.is(markedDeleted)
}

// endOf returns the first time at which a version no longer holds. An inclusive end lasts until the key's next
// version starts, if that is a tick later, so that no time has both versions or neither.
func (p *Past) endOf(v *version, next time.Time) time.Time {
	tick := p.history.longestTick
	switch {
	case !p.history.inclusiveEnds:
		return v.to
	case isOneTickBefore(v.to, next):
		return next
	case tick == 0 || tick == 24*time.Hour:
		// A table that began with dates may have gone on with times.
		tick = resolutionOf(v)
	}
	end := v.to.Add(tick)
	if next.After(v.to) && next.Before(end) {
		return next
	}
	return end
}

// resolutionOf is how long an inclusive end lasts: 2026-01-31 is all of that day, and 23:59:59 all of that second.
func resolutionOf(v *version) time.Duration {
	for _, unit := range []time.Duration{24 * time.Hour, time.Second, time.Millisecond, time.Microsecond} {
		if v.from.Truncate(unit).Equal(v.from) && v.to.Truncate(unit).Equal(v.to) {
			return unit
		}
	}
	return time.Nanosecond
}

// Info describes the table.
func (p *Past) Info() *source.Info { return &p.info }

// Progress is that of the whole history.
func (p *Past) Progress() (done, total int64) { return p.history.table.Progress() }

// Verify has nothing to check: the rows are copies, and reading them has verified the history.
func (p *Past) Verify() error { return nil }

// Close closes the history's table.
func (p *Past) Close() error {
	p.Stop()
	return p.history.table.Close()
}

// State returns what a sync has stored about the history, or nil.
func (p *Past) State() *state.State { return p.stored }

// Origin fulfils engine.Originator, so that a restored table gets the history's types.
func (p *Past) Origin(column int) engine.Origin {
	if served, ok := p.history.table.(engine.Originator); ok {
		return served.Origin(p.columns[column])
	}
	return engine.Origin{Column: engine.Column{Column: p.info.Columns[column]}}
}
