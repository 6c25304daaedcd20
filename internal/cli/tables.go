package cli

import (
	"context"
	"errors"
	"iter"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
)

func isInterruption(err error) bool { return errors.Is(err, context.Canceled) }

func diffTables(ctx context.Context, messages *console, spec job.Spec) error {
	out, err := openOutputs(ctx, messages, spec, addressesOf(spec))
	if err != nil {
		return err
	}
	defer out.discard()
	stop := messages.showClock("comparing")
	results, err := job.DiffTables(ctx, spec, out.all...)
	stop()
	if results == nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	report := tableReport{results: results, terms: spec.Terms(results)}
	hasText := false
	for _, destination := range out.all {
		format := destination.FormatName()
		hasText = hasText || format == "text"
		// DiffTables has written those with sections itself.
		if output.HasSections(format) {
			continue
		}
		if err := report.write(destination.To, format); err != nil {
			return err
		}
	}
	if err := out.commit(); err != nil {
		return err
	}
	if verdict := spec.MaxChangesVerdict(results); verdict != "" && !hasText {
		messages.note("--max-changes: " + verdict)
	}
	return report.outcome(messages)
}

// syncTables reports an interrupted run too, since some tables may be committed.
func syncTables(ctx context.Context, messages *console, spec job.Spec) error {
	stop := messages.showSync(&spec)
	results, err := job.SyncTables(ctx, spec)
	stop()
	if results == nil {
		return err
	}
	report := tableReport{results: results, isSync: true, dryRun: spec.DryRun, terms: spec.Choice.Terms()}
	if err := report.write(messages.results(), spec.Output.FormatName()); err != nil {
		return err
	}
	return report.outcome(messages)
}

// followTables yields each table's part in each pass.
func followTables(ctx context.Context, spec job.Spec) iter.Seq2[job.Result, error] {
	return func(yield func(job.Result, error) bool) {
		for results, err := range job.FollowTables(ctx, spec) {
			if results == nil && !yield(job.Result{Target: open.NameOf(spec.To.Address)}, err) {
				return
			}
			for _, result := range results {
				if result.Status == job.TableOnlyTarget || isInterruption(result.Err) {
					continue
				}
				if !yield(result.Result, result.Err) {
					return
				}
			}
		}
	}
}
