package lake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// write is one Commit.
type write struct {
	*layout
	target *Target
	plan   *plan.Plan
	edits  *edits
	files  *rewriter
	shelf  *shelf
	// lastSurrogate is the highest that was given out before it.
	lastSurrogate int64
}

// Commit fulfils target.Target.
func (t *Target) Commit(ctx context.Context, plans []*plan.Plan) (target.Receipt, error) {
	p := plans[0]
	if p == nil || !p.ChangesTarget() || t.hasJustRecorded(p) {
		return target.Receipt{}, nil
	}
	l, err := t.layoutOf(p.Mapping)
	if err != nil {
		return target.Receipt{}, err
	}
	w := &write{layout: l, target: t, plan: p, files: t.newRewriter(l), shelf: t.shelfOf(p.Mapping)}
	err = w.run(ctx)
	w.files.close(ctx, mayHaveCommitted(err))
	w.shelf.close(ctx, err == nil, mayHaveCommitted(err))
	if err != nil {
		return target.Receipt{}, err
	}
	t.tidy(ctx, l, w.files.written)
	return target.Receipt{}, nil
}

func mayHaveCommitted(err error) bool { return err == nil || errors.Is(err, delta.ErrUnsure) }

// hasJustRecorded spares the log a version for each pass of --every that finds nothing. The next pass only reads a little more.
func (t *Target) hasJustRecorded(p *plan.Plan) bool {
	isIdle := p.Actions.Changes() == 0 && !p.LacksColumns() && p.Observations.IsEmpty()
	if !isIdle || !p.Run.Repeats || t.State == nil || time.Since(t.property.WrittenAt).Abs() > target.LakeIdleInterval {
		return false
	}
	next := p.State
	// A log is discarded up to the position that a pass has committed.
	if next.Capture.By != state.ByLog && t.State.Capture.Position != "" {
		next.Capture.Position = t.State.Capture.Position
	}
	return next.String() == t.State.String()
}

func (w *write) run(ctx context.Context) (err error) {
	head := w.target.head
	w.edits, err = newEdits(ctx, w.layout, w.plan)
	defer w.edits.close()
	if err != nil {
		return err
	}
	changed, err := w.findChanged(ctx)
	if err == nil && len(changed) > 0 {
		err = head.CheckRemoves()
	}
	if err == nil {
		err = w.countSurrogates(ctx)
	}
	if err != nil {
		return err
	}
	if err := head.Prepare(ctx); err != nil {
		return err
	}
	if err := w.writeRows(ctx, changed); err != nil {
		return err
	}
	if !w.plan.Observations.IsEmpty() {
		if err := w.shelf.save(ctx, w.plan); err != nil {
			return err
		}
	}
	return w.target.commit(ctx, w.describe(changed))
}

func (w *write) countSurrogates(ctx context.Context) (err error) {
	if w.Surrogate == mapping.None || w.plan.Actions.Count(plan.Inserts...)+w.plan.Actions.Count(plan.Discard) == 0 {
		return nil
	}
	if err := target.CheckSurrogate(w.Mapping); err != nil {
		return err
	}
	w.lastSurrogate, err = w.target.highestSurrogate(ctx, w.Mapping)
	return err
}

func (w *write) writeRows(ctx context.Context, changed []*delta.File) error {
	err := w.files.copyFiles(ctx, changed, func() func([]mapping.Cell) bool {
		ed := newEditor(w.layout, w.edits)
		return func(row []mapping.Cell) bool {
			isKept, _ := ed.edit(row)
			return isKept
		}
	})
	if err != nil {
		return err
	}
	spread := func() func([]mapping.Cell) bool {
		ed := newEditor(w.layout, w.edits)
		return func(row []mapping.Cell) bool {
			ed.spreadTo(row)
			return true
		}
	}
	// No row of a table with partitions has this class.
	usual := class(appendClass(nil, false))
	if err := w.files.copyRows(ctx, source.NewProduced(&w.Info, w.eachInsert), usual, spread, w.target.fileSize()); err != nil {
		return err
	}
	return w.files.finish(ctx)
}

// eachInsert gives the new rows as they are to be stored.
func (w *write) eachInsert(ctx context.Context, emit func([]byte) error) error {
	completer := target.NewCompleter(w.Mapping)
	ed := newEditor(w.layout, w.edits)
	row := make([]mapping.Cell, len(w.Columns))
	surrogate := w.lastSurrogate
	for _, op := range plan.Inserts {
		if w.plan.Actions.Counts[op] == 0 {
			continue
		}
		err := w.plan.Actions.Each(ctx, w.plan.Actions.Whole(op), func(_ int64, a plan.Action) error {
			var earlier target.ClosedVersions
			if op == plan.Reopen {
				earlier = w.edits.find(ed.nameOfAction(a, row)).closed()
				if err := earlier.CheckEnd(w.Mapping); err != nil {
					return err
				}
			}
			surrogate++
			complete, err := completer.Complete(a.Row, earlier, surrogate)
			if err != nil {
				return err
			}
			return emit(complete)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// describe follows the writing of all files.
func (w *write) describe(replaced []*delta.File) *delta.Commit {
	p := w.plan
	next := p.State
	next.Last = p.Counts()
	next.History.LastSurrogate = max(next.History.LastSurrogate, w.lastSurrogate)
	if next.Capture.By == state.ByLog {
		next.Capture.HasRows = len(w.files.written) > 0 || len(w.target.head.Files()) > len(replaced)
	}
	property := state.Property{State: &next, Commit: w.target.head.Version() + 1, WrittenAt: time.Now().UTC().Truncate(time.Second), Segments: w.shelf.segments}
	c := &delta.Commit{
		Operation: "MERGE", Add: w.files.written, Remove: replaced, Properties: map[string]string{state.PropertyName: property.String()},
		Metrics: map[string]string{
			"numTargetRowsInserted": fmt.Sprint(next.Last.Inserted),
			"numTargetRowsUpdated":  fmt.Sprint(next.Last.Updated),
			"numTargetRowsDeleted":  fmt.Sprint(next.Last.Deleted),
		},
		PartitionBy: source.Names(w.columnsAt(w.partitions)),
	}
	for _, column := range slices.Concat(w.target.Columns[len(w.target.head.Columns()):], missingIn(p.Mapping)) {
		c.NewColumns = append(c.NewColumns, delta.Column{Column: column.Column, Type: column.Declared})
	}
	return c
}

// commit is not interrupted once it has begun, since that could only hide whether it took effect.
func (t *Target) commit(ctx context.Context, c *delta.Commit) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := t.head.Commit(context.WithoutCancel(ctx), c)
	if errors.Is(err, delta.ErrOvertaken) {
		return overtakenError{err}
	}
	return err
}

// overtakenError has a pass start over, if its source can be read again.
type overtakenError struct{ cause error }

func (overtakenError) Error() string {
	return "another writer has committed to it meanwhile, so nothing was written; run again"
}

func (e overtakenError) Unwrap() []error {
	return []error{e.cause, &wait.BusyError{Lock: "a pause between the commits of other writers"}}
}
