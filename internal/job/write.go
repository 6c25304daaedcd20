package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/compare"
	"github.com/rowdrift/rowdrift/internal/capture/feeds"
	"github.com/rowdrift/rowdrift/internal/capture/watermark"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/follow"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/replicate"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/lake"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// checkWrite is the part of [Spec.Check] for Target, By, Overlap, MaxDeletes, Moved and Copied. It looks at no table.
func checkWrite(spec Spec) error {
	if spec.Moved && spec.Copied {
		return slot.ErrMovedAndCopied
	}
	options := writeOptions(spec)
	_, err := finderOf(spec)
	return errors.Join(err, options.Check(), checkTimes(spec))
}

// checkTimes fails for --as-of column and --backfill where they cannot work.
func checkTimes(spec Spec) error {
	o := spec.Target
	comparesAll := spec.By == "" || spec.By == "diff"
	switch {
	case o.AsOfColumn != "" && !o.AsOf.IsZero():
		return errors.New("--as-of is given both a time and a column; give one")
	case o.AsOfColumn != "" && spec.Command == CommandApply:
		return errors.New("apply takes each change's own time; leave out --as-of column, or load a table of events with sync")
	case o.AsOfColumn != "" && (!comparesAll || spec.Recheck > 0):
		return errors.New("--as-of column reads the whole source; leave out --by and --recheck. To read less, name a query of the recent rows, with --deletes ignore")
	case o.Backfill && !comparesAll:
		return errors.New("--backfill compares a whole extract with the history of its time; leave out --by")
	}
	return nil
}

// finderOf returns the way to find changes that --by names, or nil for a log, which package follow reads. It connects to nothing.
func finderOf(spec Spec) (capture.Finder, error) {
	methods := []string{"column", "diff", "log", "rowversion"}
	by := cmp.Or(spec.By, "diff")
	method, column, hasColumn := strings.Cut(by, ":")
	switch {
	case !slices.Contains(methods, method) || hasColumn && method != "column":
		return nil, fmt.Errorf("unknown --by %q; %s", by, display.Suggest(by, methods))
	case method == "column":
		return watermark.ByColumn(column, spec.Overlap)
	case spec.Overlap != "":
		return nil, fmt.Errorf("--overlap is for --by column:NAME, not %s; leave it out", method)
	case method == "rowversion":
		return watermark.ByRowVersion(), nil
	case method == "diff":
		return compare.Finder{}, nil
	case spec.Where != "":
		return nil, errors.New("--where cannot be applied to a log; leave it out, or use --by rowversion or --by column:NAME")
	}
	return nil, nil
}

// writeOptions has those that need no table.
func writeOptions(spec Spec) mapping.Options {
	o := spec.Target
	names := o.HistoryColumns
	return mapping.Options{
		Equality: spec.Rules, Private: spec.Private, Reconcile: spec.Reconcile,
		Table: mapping.TableOptions{
			SCD: o.SCD, Track: o.Track, Previous: o.Previous, OverwriteAll: o.OverwriteAll,
			OpenEnd: o.OpenEnd, Deletes: o.Deletes, HashColumn: o.HashColumn, AddColumns: o.AddColumns || spec.DDL, Reset: o.Reset,
			Keyless: keylessPolicy(spec), FollowsLog: spec.By == byLog,
			History: state.History{From: names.From, To: names.To, Current: names.Current, Version: names.Version, Surrogate: o.SurrogateKey},
		},
		Run: mapping.RunOptions{
			AsOf: o.AsOf, AsOfColumn: o.AsOfColumn, Backfill: o.Backfill, Repeats: spec.Every > 0,
			MaxDeletes: spec.MaxDeletes, DryRun: spec.DryRun, Force: spec.Force, Whole: spec.Whole,
		},
	}
}

// keylessPolicy lets a run that is about whole databases mirror the tables that have no key.
func keylessPolicy(spec Spec) mapping.KeylessPolicy {
	switch {
	case spec.Command == CommandApply || !slices.Contains([]string{"", "diff", byLog}, spec.By):
		return mapping.KeyRequired
	case spec.isOfSchema || spec.DDL:
		return mapping.KeylessAllowed
	}
	return mapping.KeylessIfRemembered
}

// writeTable returns a table's part in a job, and the request for its target. side names its input in messages.
// The connections of both tell hold what they wait for, so that a slow source can make the run let go of its target.
func writeTable(spec Spec, side string, hold *wait.Target) (replicate.Table, open.Request) {
	options := writeOptions(spec)
	options.Run.Limits = spec.Resources.limits()
	options.Run.CacheSize = machine.CacheSize() / 2
	options.Run.Notify = synchronized(spec.Notify)
	from := spec.request(spec.From, side, options.Run.Notify, options.Run.Limits)
	to := spec.request(spec.To, "target", options.Run.Notify, options.Run.Limits)
	if spec.migration != nil {
		options.Creator = spec.migration.Creator(from.Address)
	}
	from.Wait.Target = hold
	to.Wait.Target = hold
	to.Lake = new(lake.Kept)
	return replicate.Table{From: from, Options: options}, to
}

// writeJob returns a job for one table, which lacks only its Source.
func writeJob(spec Spec, side string) (replicate.Job, error) {
	table, to := writeTable(spec, side, new(wait.Target))
	if spec.Where != "" && (!table.From.InDatabase() || !to.InDatabase()) {
		return replicate.Job{}, errWhereWithFile
	}
	if !to.InDatabase() && table.From.Holds(open.NameOf(to.Address)) {
		return replicate.Job{}, to.ErrorAt(errors.New("it lies among the files of the source, so the next run would read it as a part of that; put it in another folder"))
	}
	job := replicate.Job{Tables: []replicate.Table{table}, Wait: to.Wait, IsRepeatable: table.From.CanBeReadAgain()}
	job.Wait.Place = open.NameOf(to.Address)
	job.Lock = func(ctx context.Context) (target.Target, error) { return open.Target(ctx, to, spec.DryRun) }
	return job, nil
}

func syncJob(spec Spec) (replicate.Job, error) {
	job, err := writeJob(spec, "source")
	if err != nil {
		return job, err
	}
	finder, err := finderOf(spec)
	job.Source = capture.Snapshots{Finder: finder}
	return job, err
}

// syncOnce brings the target up to date.
func syncOnce(ctx context.Context, spec Spec) (Result, error) {
	if spec.Recheck > 0 {
		results, errs := repairTables(ctx, []Spec{spec})
		return results[0], errs[0]
	}
	if spec.By == byLog {
		outcome, err := follow.Run(ctx, streamJob(spec, new(wait.Target)))
		if err != nil {
			return Result{}, err
		}
		return resultOfStream(outcome), nil
	}
	job, err := syncJob(spec)
	if err != nil {
		return Result{}, err
	}
	outcome, err := replicate.Run(ctx, job)
	return resultOf(outcome, 0), err
}

// applyOnce carries a change file or a feed into the target.
func applyOnce(ctx context.Context, spec Spec) (Result, error) {
	job, err := writeJob(spec, "changes")
	if err != nil {
		return Result{}, err
	}
	from := job.Tables[0].From
	if spec.OracleSubscription != "" {
		if err := open.CheckOracleSubscription(from); err != nil {
			return Result{}, err
		}
	}
	// Starting over would write the rejected records twice.
	job.IsRepeatable = job.IsRepeatable && spec.Feed.Rejects == nil
	job.Source = &feeds.Source{
		Decoding: func(known []source.Column) feed.Options { return spec.feedOptions(from, known) },
		Rejects:  spec.Feed.Rejects, Subscription: spec.OracleSubscription,
	}
	outcome, err := replicate.Run(ctx, job)
	// How old the changes were is unknown.
	outcome.Lag = 0
	return resultOf(outcome, 0), err
}

// resultOf is the zero Result for a run that has failed.
func resultOf(outcome replicate.Outcome, table int) Result {
	if len(outcome.Tables) == 0 {
		return Result{}
	}
	result := outcome.Tables[table]
	return Result{Stats: result.Stats, Target: result.Target, Created: result.Created, Rejected: result.Rejected, Lag: outcome.Lag}
}

// isNoKey reports whether a run failed because no key is known.
func isNoKey(err error) bool { return errors.Is(err, mapping.ErrNoKey) }
