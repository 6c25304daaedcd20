package rowdrift

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/job"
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
	// Whole accepts a CSV file that lacks its last line end, which is otherwise taken for truncated.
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
// The target is the address of a table in a database, of a Delta table as in
// "s3://lake/dim?format=delta" or, for a mirror, of a CSV or Parquet file. It is created if it is missing.
func Sync(ctx context.Context, from Source, target string, options SyncOptions) (Result, error) {
	result, err := job.Sync(ctx, options.spec(from, target))
	return Result(result), err
}

// Check fails for options that are wrong whatever the tables are. It opens nothing.
func (o SyncOptions) Check() error {
	return o.spec(Source{}, "").Check()
}

func (o SyncOptions) spec(from Source, target string) job.Spec {
	spec := o.Diff.spec(job.CommandSync, from, Address(target))
	o.Target.fill(&spec)
	spec.By = string(o.By)
	spec.Overlap = o.Overlap
	spec.Reconcile = o.Reconcile
	spec.MaxDeletes = o.MaxDeletes
	spec.Whole = o.Whole
	spec.Force = o.Force
	spec.Moved = o.Moved
	spec.Copied = o.Copied
	return spec
}
