package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job"
)

func newStatus(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show the position and the last run of each sync",
		Long: `Show what sync and apply have on record for TARGET, which is a database, one table in it,
or a Delta table.

A table that follows a log also has a state (streaming, copying, dropped or refused), its
lag, the size of the log that its source retains, and its last error. For those sizes,
status asks the source. If that does not answer, they are as of the last run.`,
		Example: `  rowdrift status warehouse.db
  rowdrift status postgres://dw/db#orders --format json
  rowdrift status warehouse.db --source postgres://user:password@shop/db`,
		Args: cobra.ArbitraryArgs,
	}
	spec := newSpec(cmd, job.CommandStatus)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("status takes one database or table, as in: rowdrift status warehouse.db")
		}
		spec.To.Address = args[0]
		return runStatus(cmd.Context(), messages, *spec)
	}
	return cmd
}

func runStatus(ctx context.Context, messages *console, spec job.Spec) error {
	spec.Notify = messages.note
	all, err := job.Status(ctx, spec)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		messages.note("no run into this database is on record")
	}
	if slices.ContainsFunc(all, func(s job.TargetStatus) bool { return s.Slot != "" }) {
		messages.note("the slot of an unfinished copy holds the source's log back; unless that sync is running, run it again, or rowdrift detach")
	}
	format := spec.Output.FormatName()
	if format != "text" {
		return printJSONList(all, format)
	}
	_, err = os.Stdout.WriteString(statusText(all))
	return err
}
