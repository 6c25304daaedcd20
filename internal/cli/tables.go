package cli

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/open"
)

func namesMany(args []string) bool { return slices.ContainsFunc(args, address.NamesEveryTable) }

func checkBothMany(args []string) error {
	if address.NamesEveryTable(args[0]) != address.NamesEveryTable(args[1]) {
		return errors.New("one side is every table and the other is not; end both in #* or #schema.*, as in 'shop.db#*'")
	}
	return nil
}

func isInterruption(err error) bool { return errors.Is(err, context.Canceled) }

func (r *outputFlags) forMany(cmd *cobra.Command, options rowdrift.DiffOptions, out io.Writer) rowdrift.DiffTablesOptions {
	many := rowdrift.DiffTablesOptions{Diff: options}
	if cmd.Flags().Changed("limit") {
		many.Limit = r.options.Limit
	}
	if r.options.Format == rowdrift.FormatHTML {
		many.HTML = out
	}
	return many
}

func (r *outputFlags) diffMany(cmd *cobra.Command, messages *console, args []string, options rowdrift.DiffOptions) error {
	out, err := r.open(messages, args)
	if err != nil {
		return err
	}
	defer out.discard()
	many := r.forMany(cmd, options, out)
	stop := messages.showClock("comparing")
	results, err := rowdrift.DiffTables(cmd.Context(), args[0], args[1], many)
	stop()
	if results == nil || cmd.Context().Err() != nil {
		return errors.Join(err, cmd.Context().Err())
	}
	report := tableReport{results: results, terms: termsForMany(options)}
	if many.HTML == nil {
		if err := report.write(out, r.format); err != nil {
			return err
		}
	}
	if err := out.commit(); err != nil {
		return err
	}
	return report.outcome(messages)
}

// syncMany reports an interrupted run too, since some tables may be committed.
func syncMany(cmd *cobra.Command, messages *console, args []string, options rowdrift.SyncOptions) error {
	limitRuntime(options.Diff.Resources)
	options.Diff.Notify = messages.note
	stop := messages.showClock(cmd.Name())
	results, err := rowdrift.SyncTables(cmd.Context(), args[0], args[1], rowdrift.SyncTablesOptions{Sync: options})
	stop()
	if results == nil {
		return err
	}
	report := tableReport{results: results, isSync: true, dryRun: options.Target.DryRun}
	if err := report.write(os.Stdout, cmd.Flags().Lookup("format").Value.String()); err != nil {
		return err
	}
	return report.outcome(messages)
}

// followMany yields each table's part in each pass.
func followMany(ctx context.Context, args []string, every time.Duration, options rowdrift.SyncOptions) iter.Seq2[rowdrift.Result, error] {
	return func(yield func(rowdrift.Result, error) bool) {
		for results, err := range rowdrift.FollowTables(ctx, args[0], args[1], every, rowdrift.SyncTablesOptions{Sync: options}) {
			if results == nil && !yield(rowdrift.Result{Target: open.NameOf(args[1])}, err) {
				return
			}
			for _, result := range results {
				if result.Status != rowdrift.TableOnlyTarget && !isInterruption(result.Err) && !yield(result.Result, result.Err) {
					return
				}
			}
		}
	}
}
