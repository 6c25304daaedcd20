package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// findConfirmed calls find. If a scan of the source can miss a row, it then makes sure that the deleted keys are gone.
func (r *run) findConfirmed(ctx context.Context, find func(context.Context) error) error {
	t, inDatabase := r.source.(*engine.Table)
	if !inDatabase {
		return find(ctx)
	}
	mayMiss, err := t.MayMissRows(ctx)
	if err != nil {
		return t.Info().ErrorAt(0, err)
	}
	if !mayMiss {
		return find(ctx)
	}
	deleted := r.Limits.NewList()
	defer deleted.Close()
	var mutex sync.Mutex
	r.OnDelete = func(stored []byte) error {
		mutex.Lock()
		defer mutex.Unlock()
		return deleted.Add(stored)
	}
	if err := find(ctx); err != nil || deleted.IsEmpty() {
		return err
	}
	missed, err := r.countInSource(ctx, t, deleted)
	if err != nil || missed == 0 {
		return err
	}
	return t.Info().ErrorAt(0, fmt.Errorf("it changed while it was read without a snapshot, and %s that it has would have been deleted; "+
		"run again, or set ALLOW_SNAPSHOT_ISOLATION ON in its database", display.Counted(missed, "row")))
}

// countInSource counts the rows of the target whose keys the source has now.
func (r *run) countInSource(ctx context.Context, t *engine.Table, rows *spill.List) (int64, error) {
	rules := r.Equality
	rules.Columns = r.Settings.Key
	rules.Ignore = nil
	rules.Tolerance = ""
	rules.Tolerances = nil
	plan, err := equality.NewPlan(&r.Info, t.Info(), rules)
	if err != nil {
		return 0, err
	}
	older := source.NewProduced(&r.Info, rows.Each)
	defer older.Stop()
	newer := source.NewProduced(t.Info(), keysInOrder(t, plan))
	defer newer.Stop()
	var found int64
	err = local.Diff(older, newer, plan, r.diffOptions(r.Limits.Memory/2, false)).Run(ctx, stream.Sink{Consume: func(batch *stream.Batch) error {
		found += batch.Omitted
		for i := range batch.Changes {
			if batch.Changes[i].Op == table.Update {
				found++
			}
		}
		return nil
	}})
	return found, err
}

// keysInOrder reads the source's keys, as rows whose other cells are NULL. It asks for the order
// of their index, if they have one, because a row does not move there unless its key changes.
func keysInOrder(t *engine.Table, plan *equality.Plan) source.Produce {
	dialect := t.Session.Dialect()
	var places []int
	for _, pair := range plan.Pairs() {
		if pair.Key {
			places = append(places, pair.Cells[equality.New])
		}
	}
	slices.Sort(places)
	var list, names []string
	var columns []*engine.Column
	for _, place := range places {
		list = append(list, dialect.Output(t.Operand(place)))
		names = append(names, t.Columns[place].Name)
		columns = append(columns, &t.Columns[place])
	}
	query := t.Select(list, "")
	slices.Sort(names)
	for _, index := range t.UniqueIndexes {
		if slices.Equal(slices.Sorted(slices.Values(index)), names) {
			order := make([]string, len(index))
			for i, name := range index {
				order[i] = dialect.Quote(name)
			}
			query += "\nORDER BY " + strings.Join(order, ", ")
			break
		}
	}
	return func(ctx context.Context, emit func([]byte) error) error {
		return t.Session.Query(ctx, query, columns, source.Widen(len(t.Columns), places, emit))
	}
}
