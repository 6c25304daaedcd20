package cli

import (
	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
)

func newApply(messages *console) *cobra.Command {
	var options rowdrift.ApplyOptions
	var feeding feedFlags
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
	}
	registerWriting(cmd, messages, &options.Diff, &options.Target, func(args []string) (result rowdrift.Result, err error) {
		err = feeding.around(messages, &options.Feed, args, options.Target.DryRun, func() (_ int64, err error) {
			result, err = rowdrift.Apply(cmd.Context(), rowdrift.Address(args[0]), args[1], options)
			return result.Rejected, err
		})
		return result, err
	}, func() {
		feeding.register(cmd, &options.Feed)
		registerDeleteGuards(cmd, &options.MaxDeletes, &options.Whole)
		cmd.Flags().StringVar(&options.OracleSubscription, "oracle-subscription", "", "extend the window of the Oracle CDC subscription of this `name` first, and purge it after the commit")
		cmd.Flags().BoolVar(&options.Force, "force", false, "apply a change also where it conflicts with the target, or stands at a position or a time that it has passed")
	})
	return cmd
}
