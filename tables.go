package rowdrift

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/rowdrift/rowdrift/internal/job"
)

// TableStatus is how one table of a schema came out.
type TableStatus string

// The statuses are those of "--format stats".
const (
	// TableEqual needed no change, and TableDifferent does or, after a sync, did.
	TableEqual     TableStatus = "equal"
	TableDifferent TableStatus = "different"
	// TableOnlyOld and TableOnlyNew come from [DiffTables], which does not read them.
	TableOnlyOld TableStatus = "only_old"
	TableOnlyNew TableStatus = "only_new"
	// TableCreated and TableOnlyTarget come from [SyncTables], which leaves the latter alone.
	TableCreated    TableStatus = "created"
	TableOnlyTarget TableStatus = "only_target"
	TableFailed     TableStatus = "failed"
)

// TableResult is one table's part in a run over a schema.
type TableResult struct {
	// Name has no schema.
	Name   string
	Status TableStatus
	// Result is set for a table that was read, and only its Stats by [DiffTables].
	Result
	// Err is set for TableFailed.
	Err error
}

// DiffTablesOptions are the flags of "rowdrift diff" for every table of a schema.
type DiffTablesOptions struct {
	// Diff holds for each table. Its Key, Columns and Rename are refused. A column in
	// Ignore, Types or Tolerances counts in the tables that have it, and Resources bound the whole run.
	Diff DiffOptions
	// HTML, if set, gets a report with an overview and a section for each table.
	HTML io.Writer
	// Limit is the most rows of each table that the report draws on, or 0 for all.
	Limit int64
}

// Check fails for options that are wrong whatever the tables are.
func (o DiffTablesOptions) Check() error {
	return o.spec("", "").Check()
}

// DiffTables compares the tables of two schemas by name, several at once. Both
// addresses end in "#*" or "#schema.*".
//
// It returns a result for each table, by name. If some tables failed, the error
// joins theirs, and the other results hold. After any other error there are no results.
func DiffTables(ctx context.Context, older, newer string, options DiffTablesOptions) ([]TableResult, error) {
	results, err := job.DiffTables(ctx, options.spec(older, newer), options.HTML)
	return tableResults(results), err
}

// SyncTablesOptions are the flags of "rowdrift sync" for every table of a schema.
type SyncTablesOptions struct {
	// Sync holds for each table, and its Diff as in [DiffTablesOptions]. Track and [ByLog] are refused.
	Sync SyncOptions
}

// Check fails for options that are wrong whatever the tables are.
func (o SyncTablesOptions) Check() error {
	return o.spec("", "").Check()
}

// SyncTables syncs each table of a schema into that of its name in another, several
// at once. Its addresses and results are like those of [DiffTables].
//
// Targets that foreign keys tie are read from one snapshot and written in one
// transaction, so they fail together. Any other has its own.
func SyncTables(ctx context.Context, from, target string, options SyncTablesOptions) ([]TableResult, error) {
	results, err := job.SyncTables(ctx, options.spec(from, target))
	return tableResults(results), err
}

// FollowTables runs [SyncTables] at an interval, as [Follow] runs [Sync], and so takes
// up tables that are new. A pass counts as failed only if no table of it succeeded.
func FollowTables(ctx context.Context, from, target string, every time.Duration, options SyncTablesOptions) iter.Seq2[[]TableResult, error] {
	spec := options.spec(from, target)
	spec.Every = every
	return func(yield func([]TableResult, error) bool) {
		for results, err := range job.FollowTables(ctx, spec) {
			if !yield(tableResults(results), err) {
				return
			}
		}
	}
}

func (o DiffTablesOptions) spec(older, newer string) job.Spec {
	spec := o.Diff.spec(job.CommandDiff, Address(older), Address(newer))
	spec.AllTables = true
	spec.Output.Limit = &o.Limit
	if o.HTML != nil {
		spec.Output.Format = string(FormatHTML)
	}
	return spec
}

func (o SyncTablesOptions) spec(from, target string) job.Spec {
	spec := o.Sync.spec(Address(from), target)
	spec.AllTables = true
	return spec
}

func tableResults(results []job.TableResult) []TableResult {
	var all []TableResult
	for _, one := range results {
		all = append(all, TableResult{Name: one.Name, Status: TableStatus(one.Status), Result: Result(one.Result), Err: one.Err})
	}
	return all
}
