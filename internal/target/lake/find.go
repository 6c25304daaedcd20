package lake

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// findChanged returns the files that hold a row which is to change, and notes the closed versions of the keys that return.
func (w *write) findChanged(ctx context.Context) ([]*delta.File, error) {
	actions := w.plan.Actions
	files, err := filesThatMayHave(ctx, w.Mapping, actions, w.target.head.Files())
	if err != nil {
		return nil, err
	}
	if actions.Count(editOperations...) == actions.Count(plan.Update, plan.Remove) {
		files = slices.DeleteFunc(slices.Clone(files), w.hasOnlyClosed)
	}
	// In a bucket most of the time is spent waiting.
	atOnce := max(w.Run.Limits.Workers, 4)
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(atOnce)
	isChanged := make([]bool, len(files))
	applied := make([]map[plan.Operation]int64, len(files))
	for i, file := range files {
		reading.Go(func() (err error) {
			ed := newEditor(w.layout, w.edits)
			applied[i] = ed.applied
			isChanged[i], err = w.hasChanges(ctx, file, ed, w.Run.Limits.WithMemory(w.Run.Limits.Memory/int64(2*atOnce)))
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	var changed []*delta.File
	for i, file := range files {
		if isChanged[i] {
			changed = append(changed, file)
		}
	}
	return changed, checkApplied(actions, applied)
}

func (w *write) hasChanges(ctx context.Context, file *delta.File, ed *editor, limits spill.Limits) (hasChanges bool, _ error) {
	needed := ed.neededToFind()
	rows := w.target.head.Read([]*delta.File{file}, delta.Reading{Info: w.Info, Needed: needed, Limits: limits})
	defer rows.Close() //nolint:errcheck // it was only read
	row := make([]mapping.Cell, len(w.Columns))
	err := source.EachRow(ctx, rows, 1, limits.BlockSize, func(stored *record.Record, _ int64) error {
		readCells(row, stored, needed)
		isKept, isChanged := ed.edit(row)
		hasChanges = hasChanges || isChanged
		if !isKept {
			return nil
		}
		return ed.noteReopened(row)
	})
	return hasChanges, err
}

// checkApplied fails unless each action has found one row, in all the files together.
func checkApplied(actions *plan.Actions, applied []map[plan.Operation]int64) error {
	for _, op := range []plan.Operation{plan.Update, plan.Remove, plan.Discard, plan.Park, plan.Revise} {
		var found int64
		for _, inFile := range applied {
			found += inFile[op]
		}
		if found != actions.Counts[op] {
			return fmt.Errorf("it has %s where %s were to be changed, so nothing was written; check it for keys or versions that repeat",
				display.Counted(found, "row"), display.Count(actions.Counts[op]))
		}
	}
	return nil
}
