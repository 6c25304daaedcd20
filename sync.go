package rowdrift

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/source"
)

// SyncOptions are the flags of "rowdrift sync".
type SyncOptions struct {
	// Diff says what a change is. Its Unchanged, Sort, Strategy and Compare are
	// not used, and Rename goes from the source's names to the target's.
	Diff   DiffOptions
	Target TargetOptions
	// MaxDeletes is a number of rows such as "500", or a share such as "10%". By default a run is
	// refused if the source is empty, or if it would delete over 100 rows and over half the
	// target; from a file or a reader, over 20 rows and over a fifth. The target remembers
	// a limit that is stricter than that.
	MaxDeletes string
	// Whole vouches for a CSV file that lacks its last line end, and so looks cut short.
	Whole bool
	// By says how to find the changes.
	By By
	// Overlap is how far before its position [ByColumn] reads again: a duration such
	// as "5m" for a column of times, or a number for a counter. It matters only for
	// writes that leave the column as it was.
	Overlap string
	// Reconcile compares all rows whole, whatever their stored digests and the position say.
	Reconcile bool
	// Force goes on with a run that looks like a mistake, such as one into the table that the source is a copy of.
	Force bool
	// Moved and Copied are for a target of [ByLog] that is not where its replication slot was made, which is
	// otherwise refused. One that was moved keeps the slot. A copy leaves it to the original, and gets its own.
	Moved, Copied bool
}

// By is a way to find what changed in the source of a sync. All but ByDiff need
// a database on both sides, and keep a position in the target.
type By string

// The ways are those of --by.
const (
	// ByDiff, the default, compares both tables.
	ByDiff By = "diff"
	// ByRowVersion reads the rows that the engine has stamped since the last run.
	ByRowVersion By = "rowversion"
	// ByLog reads the engine's log of changes.
	ByLog By = "log"
)

// ByColumn reads the rows in which a column, such as updated_at, has changed since the last run.
func ByColumn(name string) By { return By("column:" + name) }

// Sync finds the changes from a target to a source and applies them, all or none.
// The target is the address of a table in a database or, for a mirror, of a CSV
// file. It is created if it is missing.
func Sync(ctx context.Context, from Source, target string, options SyncOptions) (Result, error) {
	job, err := options.job(from, target)
	if err != nil {
		return Result{}, err
	}
	result, err := capture.Run(ctx, job)
	return resultOf(result), err
}

func (o SyncOptions) job(from Source, target string) (capture.Job, error) {
	settings := o.Target.settings()
	settings.MaxDeletes = o.MaxDeletes
	settings.Reconcile = o.Reconcile
	settings.Force = o.Force
	settings.Whole = o.Whole
	reading, writing, err := o.Diff.prepare(from, "source", target, &settings)
	job := capture.Job{
		By: string(o.By), Overlap: o.Overlap, Address: from.address, Where: o.Diff.Where, Options: settings,
		Moved: o.Moved, Copied: o.Copied,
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
