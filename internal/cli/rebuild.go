package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job"
)

func newRebuild(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebuild FEED --base TABLE",
		Short: "Turn a feed of partial updates into whole rows",
		Long: `Turn a feed of partial updates into changes of whole rows, every version in order.

FEED is an Oracle CDC subscriber view, a SQL Server CDC change table, or JSON from
Debezium or GoldenGate: in a file, in a table or a view, or - for standard input.
A cell that it does not send is copied down from the row's previous version. The
first is in TABLE, which is any table that diff can read, as it was before the feed.

Exits 0, or 1 if --rejects set records aside, or 2 on an error.`,
		Example: `  rowdrift rebuild cdc_view.csv --base customers.parquet -k id -o versions.csv
  rowdrift rebuild orders.jsonl --base postgres://dw/db#orders --net --format jsonl
  rowdrift rebuild trail.json --base orders.csv --rejects rejects.json`,
	}
	spec := newSpec(cmd, job.CommandRebuild)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || spec.To.Address == "" {
			return errors.New("rebuild takes one feed, and the table before it, as in: rowdrift rebuild FEED --base TABLE")
		}
		spec.From.Address = args[0]
		return runRebuild(cmd.Context(), messages, *spec)
	}
	return cmd
}

func runRebuild(ctx context.Context, messages *console, spec job.Spec) error {
	if err := prepare(&spec, messages); err != nil {
		return err
	}
	discardRejects, err := openRejects(ctx, &spec)
	if err != nil {
		return err
	}
	defer discardRejects()
	changes, err := writeChanges(ctx, messages, spec, addressesOf(spec), job.Rebuild)
	if err != nil {
		return err
	}
	return reportRejects(messages, spec, changes.Rejected())
}
