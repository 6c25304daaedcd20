package job

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// checkWrite is the part of [Spec.Check] for Target, By, Overlap, MaxDeletes, Moved and Copied. It looks at no table.
func checkWrite(spec Spec) error {
	follower, err := capture.New(capture.Job{By: spec.By, Overlap: spec.Overlap, Moved: spec.Moved, Copied: spec.Copied, Options: writeOptions(spec)})
	if err != nil {
		return err
	}
	follower.Close()
	return nil
}

// syncOnce makes one pass of a sync.
func syncOnce(ctx context.Context, spec Spec) (Result, error) {
	job, err := captureJob(spec)
	if err != nil {
		return Result{}, err
	}
	result, err := capture.Run(ctx, job)
	return resultOf(result), err
}

// isNoKey reports whether a run failed because no key is known.
func isNoKey(err error) bool { return errors.Is(err, layout.ErrNoKey) }

func resultOf(result capture.Result) Result {
	return Result{Stats: result.Stats, Target: result.Target, Created: result.Created, Rejected: result.Rejected, Lag: result.Lag}
}

func writeOptions(spec Spec) layout.Options {
	o := spec.Target
	names := o.HistoryColumns
	return layout.Options{
		SCD: o.SCD, Track: o.Track, OpenEnd: o.OpenEnd, AsOf: o.AsOf, Deletes: o.Deletes, HashColumn: o.HashColumn,
		History:    state.History{From: names.From, To: names.To, Current: names.Current, Version: names.Version, Surrogate: o.SurrogateKey},
		AddColumns: o.AddColumns, Reset: o.Reset, DryRun: spec.DryRun,
		MaxDeletes: spec.MaxDeletes, Reconcile: spec.Reconcile, Force: spec.Force, Whole: spec.Whole, Rejects: spec.Feed.Rejects,
	}
}

// prepare completes the settings of a run that writes, and names its two tables.
func prepare(spec Spec, side string) (settings layout.Options, reading, writing open.Request, err error) {
	settings = writeOptions(spec)
	settings.Equality = spec.Rules
	settings.Limits = spec.Resources.limits()
	settings.CacheSize = machine.CacheSize() / 2
	settings.Notify = synchronized(spec.Notify)
	reading = spec.request(spec.From, side, settings.Notify, settings.Limits)
	writing = spec.request(spec.To, "target", settings.Notify, settings.Limits)
	reading.Wait.Target = new(wait.Target)
	writing.Wait = reading.Wait
	if spec.Where != "" && (!reading.InDatabase() || !writing.InDatabase()) {
		err = errWhereWithFile
	}
	return settings, reading, writing, err
}

func captureJob(spec Spec) (capture.Job, error) {
	settings, reading, writing, err := prepare(spec, "source")
	job := capture.Job{
		By: spec.By, Overlap: spec.Overlap, Address: spec.From.Address, Where: spec.Where, Options: settings,
		Moved: spec.Moved, Copied: spec.Copied,
		OpenSource: func(ctx context.Context) (source.Table, error) { return open.Source(ctx, reading) },
		StartOver:  startingOver(reading, writing),
		Hold:       writing.Wait.Target,
		OpenTarget: func(ctx context.Context) (write.Target, error) { return open.Target(ctx, writing, settings.DryRun) },
	}
	if reading.InDatabase() {
		job.Connect = func(ctx context.Context) (engine.Session, error) { return open.Session(ctx, reading) }
	}
	return job, err
}

// startingOver returns what makes a run on a target. If the run gives way to another
// program, and its input can be read again, it is repeated until it gets through.
func startingOver(reading, writing open.Request) func(context.Context, func() error) error {
	limit := writing.Wait
	limit.Place = open.NameOf(writing.Address)
	return func(ctx context.Context, run func() error) error {
		if !reading.CanBeReadAgain() {
			return run()
		}
		return limit.StartOver(ctx, run)
	}
}
