package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
)

func newDetach(messages *console) *cobra.Command {
	options := rowdrift.DetachOptions{Notify: messages.note}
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("detach takes only the target, as in: rowdrift detach warehouse.db#orders")
			}
			results, err := rowdrift.Detach(cmd.Context(), args[0], options)
			if len(results) == 0 && err == nil {
				messages.note("nothing to detach: no source is followed by a position")
			}
			for _, result := range results {
				for _, line := range describeDetached(result, options.DryRun) {
					if sayErr := say(line); sayErr != nil {
						return errors.Join(err, sayErr)
					}
				}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Source, "source", "", "the source's `URL`, with the password that the target does not store")
	flags.BoolVar(&options.Force, "force", false, "forget a slot that cannot be dropped, and print how to drop it by hand")
	registerPlaceFlags(cmd, &options.Moved, &options.Copied)
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be dropped, and change nothing")
	registerTimeout(flags, &options.Timeout)
	return cmd
}

func describeDetached(result rowdrift.DetachResult, dryRun bool) []string {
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

// registerPlaceFlags is for a command that reads or drops a replication slot.
func registerPlaceFlags(cmd *cobra.Command, moved, copied *bool) {
	cmd.Flags().BoolVar(moved, "moved", false, "this was moved here, so the replication slot on record is its own")
	cmd.Flags().BoolVar(copied, "copied", false, "this is a copy, so the replication slot on record stays the original's")
}
