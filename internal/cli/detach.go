package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job"
)

func newDetach(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "detach TARGET",
		Short: "Stop following a source, and drop the replication slot",
		Long: `Make TARGET stop following its source. This drops the replication slot, and the
publication if rowdrift made it, and forgets the position. It never reads or writes
a row of the table.

TARGET is one table or, as in 'warehouse.db#*', all those of a schema.`,
		Example: `  rowdrift detach warehouse.db#orders
  rowdrift detach 'postgres://dw/db#public.*' --dry-run
  rowdrift detach warehouse.db#orders --source postgres://user:password@shop/db`,
		Args: cobra.ArbitraryArgs,
	}
	spec := newSpec(cmd, job.CommandDetach)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("detach takes only the target, as in: rowdrift detach warehouse.db#orders")
		}
		spec.To.Address = args[0]
		return runDetach(cmd.Context(), messages, *spec)
	}
	return cmd
}

// runDetach prints the tables that were detached also if others failed.
func runDetach(ctx context.Context, messages *console, spec job.Spec) error {
	spec.Notify = messages.note
	results, err := job.Detach(ctx, spec)
	if len(results) == 0 && err == nil {
		messages.note("nothing to detach: no source is followed by a position")
	}
	for _, result := range results {
		for _, line := range describeDetached(result, spec.DryRun) {
			if printErr := printLine(line); printErr != nil {
				return errors.Join(err, printErr)
			}
		}
	}
	return err
}

func describeDetached(result job.DetachResult, dryRun bool) []string {
	detached := "detached"
	dropped := "dropped"
	if dryRun {
		detached = "would be detached"
		dropped = "would drop"
	}
	lines := []string{fmt.Sprintf("%s: %s from %s, which it followed --by %s", result.Target, detached, result.Source, result.By)}
	for _, name := range result.Slots {
		lines = append(lines, "  "+dropped+" replication slot "+name)
	}
	for _, name := range result.Publications {
		lines = append(lines, "  "+dropped+" publication "+name)
	}
	for _, sentence := range result.Left {
		lines = append(lines, "  "+sentence)
	}
	return lines
}
