package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job"
)

func newApply(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply CHANGES TARGET",
		Short: "Carry a change file or a feed into a table, as a mirror or as history",
		Long: `Apply a change file from diff, in csv, jsonl or parquet, in one transaction.
CHANGES may also be any feed that rebuild reads, for which TARGET is the base.

A row that is in neither a change's old state nor its new one is a conflict, and
stops the run. Changes that were already applied are passed over.

Exits 0, or 1 if --rejects set records aside, or 2 on an error.`,
		Example: `  rowdrift diff yesterday.csv today.csv -k id -o changes.jsonl
  rowdrift apply changes.jsonl warehouse.db#customers --scd 2
  rowdrift apply cdc_view.csv warehouse.db#customers --scd 2 --deletes ignore --rejects rejects.csv
  rowdrift apply oracle://etl@erp/prod#orders_view warehouse.db#orders --scd 2 --oracle-subscription orders_sub`,
		Args: twoArguments,
	}
	spec := newSpec(cmd, job.CommandApply)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec.From.Address = args[0]
		spec.To.Address = args[1]
		return runApply(cmd.Context(), messages, *spec)
	}
	return cmd
}

func runApply(ctx context.Context, messages *console, spec job.Spec) error {
	if err := prepare(&spec, messages); err != nil {
		return err
	}
	discardRejects, err := openRejects(ctx, &spec)
	if err != nil {
		return err
	}
	defer discardRejects()
	stop := messages.showClock("apply")
	result, err := job.Apply(ctx, spec)
	stop()
	if err != nil {
		return err
	}
	outcome := reportRejects(messages, spec, result.Rejected)
	if err := printResult(messages, result, spec); err != nil {
		return err
	}
	return outcome
}
