package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
)

func newSync(messages *console) *cobra.Command {
	var options rowdrift.SyncOptions
	var repeated service
	cmd := &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Make a table follow another, as a mirror or as history",
		Long: `Find the changes from TARGET to SOURCE, and apply them in one transaction.

SOURCE is any table that diff can read. TARGET is a table in a database or, for a
mirror, a CSV file. It is created if it is missing.

With 'URL#schema.*' or 'shop.db#*' on both sides, every table is synced.`,
		Example: `  rowdrift sync today.csv warehouse.db#customers -k id --scd 2
  rowdrift sync postgres://shop/db#orders mysql://dw/db#orders --hash-column row_hash
  rowdrift sync postgres://shop/db#orders mysql://dw/db#orders --by rowversion --every 10s
  rowdrift sync 'postgres://shop/db#public.*' 'warehouse.db#*'
  rowdrift sync extract.csv warehouse.db#customers --scd 2 --as-of 2026-01-31 --dry-run`,
	}
	registerWriting(cmd, messages, &options.Diff, &options.Target, func(args []string) (rowdrift.Result, error) {
		return rowdrift.Sync(cmd.Context(), rowdrift.Address(args[0]), args[1], options)
	}, func() {
		flags := cmd.Flags()
		registerMethodFlags(cmd, &options.By, &options.Overlap)
		flags.StringVar(&options.Diff.Where, "where", "", "an SQL `condition` that scopes both tables")
		registerDeleteGuards(cmd, &options.MaxDeletes, &options.Whole)
		flags.BoolVar(&options.Reconcile, "reconcile", false, "compare all rows whole, whatever the stored digests and position say")
		flags.BoolVar(&options.Force, "force", false, "go on with a run that looks like a mistake, such as one with swapped arguments")
		registerPlaceFlags(cmd, &options.Moved, &options.Copied)
		repeated.register(flags)
	})
	syncOne := cmd.RunE
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		return cmp.Or(repeated.check(), checkSync(cmd, args, options))
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if repeated.every > 0 {
			return repeated.follow(cmd, messages, args, options)
		}
		if namesMany(args) {
			return syncMany(cmd, messages, args, options)
		}
		return syncOne(cmd, args)
	}
	return cmd
}

func registerMethodFlags(cmd *cobra.Command, by *rowdrift.By, overlap *string) {
	cmd.Flags().StringVar((*string)(by), "by", string(rowdrift.ByDiff), "the `way` to find changes: diff, rowversion, column:NAME or log")
	cmd.Flags().StringVar(overlap, "overlap", "", "the `span` that --by column reads again: a duration such as 5m, or a number")
}

func registerDeleteGuards(cmd *cobra.Command, limit *string, whole *bool) {
	byDefault := "a stricter one of an earlier run, else over 100 rows and half, from a file over 20 and a fifth, or all"
	if cmd.Name() == "apply" {
		byDefault = "that of an earlier run, else none"
	}
	cmd.Flags().StringVar(limit, "max-deletes", "", "refuse to delete more than this `limit`: 500, or 10% (default: "+byDefault+")")
	cmd.Flags().BoolVar(whole, "whole", false, "vouch for a CSV file that lacks its last line end")
}

// checkSync is checkDiff for sync.
func checkSync(cmd *cobra.Command, args []string, options rowdrift.SyncOptions) error {
	format := cmd.Flags().Lookup("format").Value.String()
	err := checkReportFormat(cmd, format)
	switch {
	case !cmd.Flags().Changed("every"):
	case format != "text":
		err = errors.New("--every writes a log and no report; leave out --format, and pass --log-format json")
	case !options.Target.AsOf.IsZero():
		err = errors.New("--as-of would give every pass the same time; leave it out, or leave out --every")
	}
	if err != nil {
		return err
	}
	if !namesMany(args) {
		return options.Check()
	}
	if err := checkBothMany(args); err != nil {
		return err
	}
	return rowdrift.SyncTablesOptions{Sync: options}.Check()
}
