// Package replicate is the one loop that every write goes through:
//
//	lock the target
//	batch := source.Next()
//	for each table: map its columns, read its changes into a plan, check the plan
//	target.Commit(plans)     the rows and the checkpoints together, or nothing
//	source.Ack(checkpoints)
//
// One iteration is a pass. A sync or an apply is one pass, and --every a pass at each interval.
// For --by log, package follow makes a pass of each batch of the log, and of each copy.
package replicate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/wait"
	"github.com/rowdrift/rowdrift/table"
)

// Job is a source, a target, and the tables that go from the one to the other.
type Job struct {
	Source capture.Source
	Lock   target.Locker
	// Tables has an entry for each of the target's, in their order.
	Tables []Table
	// Wait bounds the waits for locks. With IsRepeatable, a pass that has to give way to another program starts over.
	Wait         wait.Limit
	IsRepeatable bool
}

// Table is one of the source's, with the options for its target. Reset, Reconcile and Force hold only until the target has caught up once.
type Table struct {
	From    open.Request
	Options mapping.Options
}

// Loop runs the passes of a job. It must be closed.
type Loop struct {
	job    Job
	dryRun bool
	// forgetsLoadedRows saves the disk space for rows that a target takes while they are planned. If they are needed
	// after all, to find one that it has rejected, the source is read again.
	forgetsLoadedRows bool
}

// New connects to nothing.
func New(job Job) *Loop {
	job.Tables = slices.Clone(job.Tables)
	for i := range job.Tables {
		run := &job.Tables[i].Options.Run
		run.WritesReplica = run.WritesReplica || run.Force
	}
	return &Loop{job: job, dryRun: job.Tables[0].Options.Run.DryRun, forgetsLoadedRows: job.IsRepeatable}
}

// Close ends what the source keeps between passes.
func (l *Loop) Close() { l.job.Source.Close() }

// Outcome is what a pass did or, in a dry run, would do.
type Outcome struct {
	Tables []Result
	// Lag is how old the source's state was when the target had taken it on.
	Lag time.Duration
	// NeedsRepair is as in target.Receipt.
	NeedsRepair bool
}

// Pass commits one batch. After an error it may be called again.
//
// With several tables, the error is a *target.TableError if one of them is at fault, and else names none.
func (l *Loop) Pass(ctx context.Context) (outcome Outcome, err error) {
	try := func() (err error) {
		outcome, err = l.attempt(ctx)
		if errors.Is(err, plan.ErrForgotten) {
			l.forgetsLoadedRows = false
			outcome, err = l.attempt(ctx)
		}
		return err
	}
	if l.job.IsRepeatable {
		err = l.job.Wait.StartOver(ctx, func() error { return busyIfOvertaken(try()) })
	} else {
		err = try()
	}
	cleanupErr := l.job.Source.Cleanup(ctx, l.job.Lock, err)
	return outcome, cmp.Or(err, cleanupErr)
}

// busyIfOvertaken makes a pass start over if another run has replaced its target, which in a bucket has no lock.
func busyIfOvertaken(err error) error {
	placed, ok := errors.AsType[*table.ReadError](err)
	if ok && placed.Side == "target" && errors.Is(err, storage.ErrChanged) {
		return &table.ReadError{Table: placed.Table, Side: placed.Side, Err: &wait.BusyError{Lock: "other runs that write the file"}}
	}
	return err
}

// attempt makes a pass under one lock. The lock comes first, so that a run which had to wait does not apply a stale source.
func (l *Loop) attempt(ctx context.Context) (Outcome, error) {
	locked, err := l.job.Lock(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer locked.Close()
	start := time.Now()
	outcome, err := l.applyBatch(ctx, locked)
	if err != nil {
		l.job.Source.Close()
		return Outcome{}, err
	}
	outcome.Lag = time.Since(start)
	return outcome, nil
}

func (l *Loop) applyBatch(ctx context.Context, locked target.Target) (Outcome, error) {
	tables, err := l.pairWith(ctx, locked)
	if err != nil {
		return Outcome{}, err
	}
	batch, err := l.job.Source.Next(ctx, tables)
	if err != nil {
		return Outcome{}, err
	}
	plans, results, err := l.planBatch(ctx, batch, tables)
	defer closePlans(plans)
	if err != nil || l.dryRun {
		return Outcome{Tables: results}, err
	}
	receipt, err := locked.Commit(ctx, plans)
	if err != nil {
		return Outcome{}, nameTarget(err, tables)
	}
	l.job.Source.Ack(ctx, checkpointsOf(plans))
	l.dropOneTimeOptions(receipt.NeedsRepair)
	return Outcome{Tables: results, NeedsRepair: receipt.NeedsRepair}, nil
}

func (l *Loop) pairWith(ctx context.Context, locked target.Target) ([]capture.Table, error) {
	var tables []capture.Table
	for i, t := range locked.Tables() {
		configured := l.job.Tables[i]
		tables = append(tables, capture.Table{From: configured.From, Target: t, Options: configured.Options.WithStoredDeletes(t.Target)})
	}
	for i := range tables {
		var err error
		if tables[i], err = tables[i].WithPrivate(ctx); err != nil {
			return nil, errorOf(tables, i, err)
		}
	}
	return tables, nil
}

// dropOneTimeOptions follows a commit. Force also holds for the repair that it may need.
func (l *Loop) dropOneTimeOptions(needsRepair bool) {
	for i := range l.job.Tables {
		options := &l.job.Tables[i].Options
		options.Table.Reset = false
		options.Reconcile = false
		options.Run.Force = options.Run.Force && needsRepair
	}
}

// nameTarget adds a table's name to the error of a commit.
func nameTarget(err error, tables []capture.Table) error {
	failed, isOfTable := errors.AsType[*target.TableError](err)
	switch {
	case isOfTable:
		return errorOf(tables, failed.Index, tables[failed.Index].Target.Info.ErrorAt(0, failed.Err))
	case len(tables) == 1:
		return tables[0].Target.Info.ErrorAt(0, err)
	}
	return err
}

// errorOf says which table an error is about, if there are several.
func errorOf(tables []capture.Table, index int, err error) error {
	if len(tables) == 1 {
		return err
	}
	return &target.TableError{Index: index, Err: err}
}

// Run brings the target up to date.
func Run(ctx context.Context, job Job) (Outcome, error) {
	l := New(job)
	defer l.Close()
	outcome, err := l.Pass(ctx)
	if err == nil && outcome.NeedsRepair {
		return l.repair(ctx, outcome)
	}
	return outcome, err
}

// RepairError is the failure of the pass that follows a commit with target.Receipt.NeedsRepair.
type RepairError struct{ Err error }

func (e *RepairError) Error() string {
	return e.Err.Error() + " (the changes are committed, but an ON UPDATE action may have changed more; the next run repairs that)"
}

func (e *RepairError) Unwrap() error { return e.Err }

// repair compares the tables again. The parents now stay as they are, so that sets off no action, and undoes those of the commit.
func (l *Loop) repair(ctx context.Context, committed Outcome) (Outcome, error) {
	for i := range l.job.Tables {
		l.job.Tables[i].Options.Reconcile = true
	}
	repairs, err := l.Pass(ctx)
	if err != nil {
		return Outcome{}, &RepairError{err}
	}
	for i := range committed.Tables {
		committed.Tables[i].addRepairs(repairs.Tables[i])
	}
	return committed, nil
}
