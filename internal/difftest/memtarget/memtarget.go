// Package memtarget has sources and targets in memory, to test the write path without a database driver.
//
// A table is written as a header and rows, such as "id:integer,name" and "1,Ann". A column without a kind is text,
// the first is the primary key, and an empty cell is NULL. In rows, @09 is short for 2026-01-01T09:00:00Z.
package memtarget

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

var (
	shortTime = regexp.MustCompile(`@(\d\d)`)
	longTime  = regexp.MustCompile(`2026-01-01T(\d\d):00:00Z`)
)

// Hour returns the time that @ and an hour stand for.
func Hour(hour int) time.Time { return time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC) }

// Row returns a row as a record.
func Row(row string) []byte { return []byte(shortTime.ReplaceAllString(row, "2026-01-01T$1:00:00Z")) }

// Options are the defaults of a run with little memory.
func Options() mapping.Options {
	return mapping.Options{Run: mapping.RunOptions{Limits: spill.Divide(16<<20, 2, ""), Notify: func(string) {}}}
}

func parseHeader(header string) (columns []source.Column) {
	for field := range strings.SplitSeq(header, ",") {
		name, kind, _ := strings.Cut(field, ":")
		column := source.Column{Name: name, Untyped: kind == "untyped"}
		for candidate := table.Text; candidate <= table.Binary; candidate++ {
			if candidate.String() == kind {
				column.Kind = candidate
			}
		}
		columns = append(columns, column)
	}
	return columns
}

func produce(rows []string) source.Produce {
	return func(_ context.Context, emit func([]byte) error) error {
		for _, row := range rows {
			if err := emit(Row(row)); err != nil {
				return err
			}
		}
		return nil
	}
}

// Source returns a table named "source". It must be closed if it is read.
func Source(header string, rows ...string) source.Table {
	columns := parseHeader(header)
	info := &source.Info{Name: "source", Columns: columns, Key: []string{columns[0].Name}, Layout: source.TypedLayout(len(columns)), FirstLine: 1, Unit: "row"}
	return source.NewProduced(info, produce(rows))
}

// Missing returns a target that has yet to be created.
func Missing() *target.Table {
	described := &mapping.Target{Storage: storage{}, Info: source.Info{Name: "target", Layout: source.TypedLayout(0), FirstLine: 1}}
	return &target.Table{Target: described, Rows: storedRows{}}
}

// New returns a target that rowdrift has never written. Its rows are the current ones, and hold no quotes.
func New(header string, rows ...string) *target.Table {
	t := Missing()
	t.Exists = true
	columns := parseHeader(header)
	for _, column := range columns {
		t.Columns = append(t.Columns, engine.Column{Column: column})
	}
	t.Rows = storedRows{names: source.Names(columns), rows: rows}
	return t
}

// storage takes every value as it is, except text that is longer than its column's Size.
type storage struct{}

func (storage) ColumnsFor(origins []engine.Origin) (columns []engine.Column) {
	for _, origin := range origins {
		columns = append(columns, origin.Column)
	}
	return columns
}

func (storage) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	if column.Kind == table.Text && column.Size > 0 && len(text) > column.Size {
		return dst, errors.New("is too long")
	}
	return append(dst, text...), nil
}

type storedRows struct{ names, rows []string }

// Lookup gives every row, as a target may.
func (s storedRows) Lookup(_ context.Context, m *mapping.Mapping, _ target.Selection) (source.Table, error) {
	var rows []string
	for _, row := range s.rows {
		stored := strings.Split(row, ",")
		cells := make([]string, len(m.Columns))
		for i := range m.Columns {
			if index := slices.Index(s.names, m.Columns[i].Name); index >= 0 {
				cells[i] = stored[index]
			}
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return source.NewProduced(&m.Info, produce(rows)), nil
}

// Planner maps a source to a target, and returns a planner that is closed with the test.
func Planner(t testing.TB, input mapping.Input, to *target.Table, options mapping.Options) *plan.Planner {
	t.Helper()
	m, err := mapping.New(input, to.Target, options)
	if err != nil {
		t.Fatal(err)
	}
	planner := plan.NewPlanner(m)
	t.Cleanup(planner.Close)
	return planner
}

// Actions lists what has been planned, as in "update 1,Ann".
func Actions(t testing.TB, planner *plan.Planner) (lines []string) {
	t.Helper()
	verbs := map[plan.Operation]string{plan.Insert: "insert ", plan.Reopen: "reopen ", plan.Update: "update ", plan.Remove: "remove "}
	err := planner.Finish(plan.Order{}, nil).Actions.EachOfAll(t.Context(), func(a plan.Action) error {
		lines = append(lines, verbs[a.Op]+longTime.ReplaceAllString(string(a.Row), "@$1"))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

// CheckError fails a test unless the error has some text. Empty text stands for no error.
func CheckError(t testing.TB, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Errorf("unexpected error: %v", err)
	case want != "" && (err == nil || !strings.Contains(err.Error(), want)):
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
