package follow

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/compare"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/replicate"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target/database"
	"github.com/rowdrift/rowdrift/table"
)

// A large table's first copy is cut into ranges of its key, each of which commits by itself.
//
// The first creates the table and puts the others on record. Those are loaded at the same time, without the table's
// state, and the last then stores that the copy is complete. Only the source is ever asked which keys a range has.
//
// A run that finds ranges on record has lost their snapshot. It treats the table as any other, and applies its log
// up to a new one. That keeps the loaded ranges current, and puts some rows of the others there ahead of time. Those rows
// are as the new snapshot has them, so the ranges that remain only have to add the rows that the target lacks.
const (
	minRangeRows = 100_000
	// A table that is known to be larger gets larger ranges, so as to have about this many.
	usualRanges = 500
)

// copyByRanges reports false if the table has to be copied or compared whole.
func (c *tableCopy) copyByRanges(ctx context.Context, m *member) (isDone bool, err error) {
	resumes := m.due == state.DueRanges && m.definition != nil && !m.Options.Reconcile
	var ranges []state.Range
	switch {
	case resumes:
		ranges, err = c.storedRanges(ctx, m)
	case m.isMissing && c.stream.job.Lock == nil && m.To.HasTransactions():
		ranges, err = c.loadFirstRange(ctx, m)
	}
	if err != nil || len(ranges) == 0 {
		return false, err
	}
	last := len(ranges) - 1
	if err := c.loadTogether(ctx, m, ranges[:last], resumes); err != nil {
		return false, err
	}
	group := open.Group{Options: database.Options{BeforeCommit: replaceRanges(m, ranges[last:], nil)}}
	return true, c.load(ctx, group, func(m *member, whole *compare.Changes) capture.Changes {
		return additions(m, whole, ranges[last], resumes)
	})
}

func (c *tableCopy) storedRanges(ctx context.Context, m *member) ([]state.Range, error) {
	t, err := c.stream.lockGroup(ctx, open.Group{Tables: []open.Request{m.To}, Options: database.Options{TakesNoTableLock: true}})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	ranges, err := state.LoadRanges(ctx, t.writer, m.target)
	if err != nil {
		return nil, m.To.ErrorAt(err)
	}
	return ranges, nil
}

// loadFirstRange returns the other ranges. It does nothing for a table that would have only one.
func (c *tableCopy) loadFirstRange(ctx context.Context, m *member) (others []state.Range, err error) {
	var column engine.Operand
	var dialect engine.Dialect
	err = c.copying.withSession(ctx, func(session engine.Session) error {
		t, defined, err := c.describe(ctx, session, m)
		if err != nil {
			return err
		}
		defer t.Close() //nolint:errcheck // it was only read
		index := rangeColumn(t, defined)
		if index < 0 {
			return nil
		}
		column = t.Operand(index)
		dialect = session.Dialect()
		bounds, err := findBounds(ctx, t, column)
		others = rangesBetween(bounds, state.Range{Table: m.target.Name, Column: defined.logged.Columns[index].ID})
		return err
	})
	if err != nil || len(others) == 0 {
		return nil, err
	}
	record := func(ctx context.Context, writer engine.Writer) error {
		if err := c.dropRanges(ctx, writer); err != nil {
			return err
		}
		return replaceRanges(m, nil, others)(ctx, writer)
	}
	return others, c.load(ctx, open.Group{Options: database.Options{BeforeCommit: record}}, func(_ *member, whole *compare.Changes) capture.Changes {
		narrow(whole, fmt.Sprintf("(%[1]s < %s OR %[1]s IS NULL)", column.SQL, literal(dialect, column, others[0].From)))
		whole.Position.Due = state.DueRanges
		return whole
	})
}

// rangeColumn returns the first column of the table's primary key, or -1 if that cannot bound a range. Its values are stored, so it must not be private.
func rangeColumn(t *engine.Table, defined *definition) int {
	if len(t.Key) == 0 {
		return -1
	}
	index := slices.Index(columnNames(defined.logged), t.Key[0])
	column := defined.logged.Columns[index]
	isOrdered := slices.Contains([]table.Kind{table.Integer, table.Decimal, table.Text, table.UUID, table.Date, table.Timestamp}, column.Kind)
	if !isOrdered || column.Opaque || column.Array || !slices.Contains(defined.logged.Key, index) || defined.filter.Rules().Method(column.Name) != "" {
		return -1
	}
	return index
}

// findBounds walks the key's index, and returns ascending values that are about a range apart.
func findBounds(ctx context.Context, t *engine.Table, column engine.Operand) (bounds []string, err error) {
	// A bound is stored, and goes into statements.
	const longest = 1000
	dialect := t.Session.Dialect()
	step := max(minRangeRows, t.Rows/usualRanges)
	for condition := ""; ; {
		next := fmt.Sprintf("%s ORDER BY %s LIMIT 1 OFFSET %d", t.Select([]string{column.SQL}, condition), column.SQL, step)
		var bound string
		layout := source.TypedLayout(1)
		row := record.New(&layout)
		err := t.Session.Query(ctx, "SELECT "+dialect.Output(column)+" FROM ("+next+") bound", []*engine.Column{column.Column}, func(raw []byte) error {
			row.Load(raw)
			text, _ := row.Cell(0)
			bound = string(text)
			return nil
		})
		if err != nil {
			return nil, t.Info().ErrorAt(0, err)
		}
		if bound == "" || len(bound) > longest || !utf8.ValidString(bound) || slices.Contains(bounds, bound) {
			return bounds, nil
		}
		bounds = append(bounds, bound)
		condition = column.SQL + " > " + literal(dialect, column, bound)
	}
}

var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`) })

// literal leaves a number bare, since MySQL would compare it with text as a float.
func literal(dialect engine.Dialect, column engine.Operand, value string) string {
	if engine.IsNumber(column.Kind) && plainNumber().MatchString(value) {
		return value
	}
	return dialect.Text(value)
}

// rangesBetween returns those from the first bound on.
func rangesBetween(bounds []string, like state.Range) (ranges []state.Range) {
	for i, bound := range bounds {
		next := like
		next.Number = i + 1
		next.From = bound
		next.IsLast = i == len(bounds)-1
		if !next.IsLast {
			next.To = bounds[i+1]
		}
		ranges = append(ranges, next)
	}
	return ranges
}

func replaceRanges(m *member, deleted, saved []state.Range) func(context.Context, engine.Writer) error {
	return func(ctx context.Context, writer engine.Writer) error {
		return state.ReplaceRanges(ctx, writer, m.target.Schema, deleted, saved)
	}
}

func narrow(whole *compare.Changes, condition string) {
	whole.Table.(*engine.Table).Narrow(func(string) bool { return false }, condition)
}

func additions(m *member, whole *compare.Changes, r state.Range, mayExist bool) capture.Changes {
	t := whole.Table.(*engine.Table)
	dialect := t.Session.Dialect()
	logged := m.definition.logged
	name := logged.Columns[logged.IndexOf(r.Column)].Name
	column := t.Operand(slices.Index(source.Names(t.Info().Columns), name))
	condition := column.SQL + " >= " + literal(dialect, column, r.From)
	if !r.IsLast {
		condition += " AND " + column.SQL + " < " + literal(dialect, column, r.To)
	}
	narrow(whole, condition)
	return &compare.Additions{Changes: *whole, MayExist: mayExist}
}

// loadTogether loads ranges at the same time, each under a run lock of its own.
func (c *tableCopy) loadTogether(ctx context.Context, m *member, ranges []state.Range, mayExist bool) error {
	var running errgroup.Group
	var mutex sync.Mutex
	var hasFailed atomic.Bool
	running.SetLimit(cap(c.copying.sessions))
	// Each load takes its surrogate keys from the highest that it sees.
	if m.hasSurrogate {
		running.SetLimit(1)
	}
	for _, r := range ranges {
		running.Go(func() error {
			if hasFailed.Load() {
				return nil
			}
			outcome, err := c.loadRange(ctx, m, r, mayExist)
			if err != nil {
				hasFailed.Store(true)
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			c.addResults(outcome)
			return nil
		})
	}
	return running.Wait()
}

func (c *tableCopy) loadRange(ctx context.Context, m *member, r state.Range, mayExist bool) (replicate.Outcome, error) {
	// Another run may have loaded the range while this one waited for its lock.
	takeOffRecord := func(ctx context.Context, writer engine.Writer) error {
		isOnRecord, err := r.Delete(ctx, writer, m.target.Schema)
		if err == nil && !isOnRecord {
			return errStale
		}
		return err
	}
	group := open.Group{
		RunLock: c.stream.runLock(r.Name()),
		Options: database.Options{TakesNoTableLock: true, SavesNoState: true, BeforeCommit: takeOffRecord},
	}
	outcome, _, err := c.write(ctx, group, func(ctx context.Context, session engine.Session, _ int, t *capture.Table) (capture.Changes, error) {
		whole, _, err := c.comparison(ctx, session, m, t)
		if err != nil {
			return nil, err
		}
		return additions(m, whole, r, mayExist), nil
	})
	return outcome, err
}
