package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/display"
)

// subscriber is what the subscription commands share.
type subscriber struct {
	rowdrift.Subscriptions
	messages *console
}

func newSubscription(messages *console) *cobra.Command {
	s := &subscriber{messages: messages, Subscriptions: rowdrift.Subscriptions{Notify: messages.note}}
	cmd := &cobra.Command{
		Use:   "subscription",
		Short: "Keep a window of changes on any table or file",
		Long: `Keep a window of changes on any table or file.

extend moves the window's upper end to now, read prints the window, and purge
takes out what was read, once the reader has stored it. Each takes effect whole or
not at all.`,
		Example: `  rowdrift subscription create orders postgres://shop/db#orders --by rowversion
  rowdrift subscription extend orders
  rowdrift subscription read orders -o changes.jsonl && rowdrift subscription purge orders`,
		Args:             cobra.ArbitraryArgs,
		RunE:             helpOrUnknown,
		PersistentPreRun: func(*cobra.Command, []string) { limitRuntime(s.Resources) },
	}
	cmd.PersistentFlags().StringVar(&s.State, "state", "rowdrift.db", "the SQLite `file` that holds the subscriptions")
	registerResourceFlags(cmd.PersistentFlags(), &s.Resources)
	cmd.AddCommand(s.create(), s.extend(), s.read(), s.purge(), s.list(), s.drop())
	return cmd
}

// command makes one whose arguments are the words of use after the first.
func (s *subscriber) command(use, short, example string, run func(cmd *cobra.Command, args []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: "  rowdrift subscription " + example, RunE: run}
	cmd.Flags().SortFlags = false
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != strings.Count(use, " ") {
			return fmt.Errorf("%s was given %s; write it as: rowdrift subscription %s", cmd.Name(), display.Counted(int64(len(args)), "argument"), use)
		}
		return nil
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) > 0 || cmd.Name() == "create" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		all, _ := s.List(cmd.Context())
		for _, one := range all {
			names = append(names, one.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func say(line string) error {
	_, err := fmt.Println(display.Escape(line))
	return err
}

func (s *subscriber) create() *cobra.Command {
	var options rowdrift.SubscribeOptions
	cmd := s.command("create NAME SOURCE", "Record a table as it is now, with an empty window", "create customers export.csv -k id",
		func(cmd *cobra.Command, args []string) error {
			stop := s.messages.showClock("create")
			rows, err := s.Create(cmd.Context(), args[0], rowdrift.Address(args[1]), options)
			stop()
			if err != nil {
				return err
			}
			return say(args[0] + ": created, " + display.Counted(rows, "row"))
		})
	flags := cmd.Flags()
	registerColumnFlags(flags, &options.Diff, "the primary key", "source=new")
	registerMethodFlags(cmd, &options.By, &options.Overlap)
	registerEqualityFlags(flags, &options.Diff)
	registerFileFlags(flags, &options.Diff.Files)
	return cmd
}

func registerSourceFlag(cmd *cobra.Command, source *rowdrift.Source) {
	// The value is kept out of the flag, since it may hold a password.
	cmd.Flags().Func("source", "read this `table` in place of the stored one, this once", func(address string) error {
		*source = rowdrift.Address(address)
		return nil
	})
}

func (s *subscriber) extend() *cobra.Command {
	var options rowdrift.ExtendOptions
	var format string
	cmd := s.command("extend NAME", "Add the changes up to now to the window", "extend customers --source export-0131.csv",
		func(cmd *cobra.Command, args []string) error {
			if err := checkReportFormat(cmd, format); err != nil {
				return err
			}
			s.Notify = func(note string) { s.messages.note(note + s.whereToGive(note, cmd)) }
			stop := s.messages.showClock("extend")
			result, err := s.Extend(cmd.Context(), args[0], options)
			stop()
			if err != nil {
				return fmt.Errorf("%w%s", err, s.whereToGive(err.Error(), cmd))
			}
			return printResult(result, format, false)
		})
	registerSourceFlag(cmd, &options.Source)
	flags := cmd.Flags()
	flags.BoolVar(&options.KeepSource, "keep-source", false, "store the file that --source names, with its sheet and options, for later runs")
	flags.StringVar(&options.Encoding, "encoding", "", "the `name` of the source's encoding, such as windows-1252")
	registerStyleFlags(flags, &options.DateOrder, &options.DecimalComma)
	for _, name := range keptFlags {
		flags.Lookup(name).Usage += "; kept for later runs"
	}
	registerDeleteGuards(cmd, &options.MaxDeletes, &options.Whole)
	flags.BoolVar(&options.Reconcile, "reconcile", false, "also compare the whole table")
	flags.BoolVar(&options.Force, "force", false, "go on although the source's row security has changed")
	registerPlaceFlags(cmd, &options.Moved, &options.Copied)
	flags.StringVarP(&format, "format", "f", "text", "the report's `format`: text or stats")
	return cmd
}

// keptFlags are the flags of create that extend can change.
var keptFlags = []string{"encoding", "date-order", "decimal-comma"}

// whereToGive completes a message of extend whose remedy is a setting that the subscription stores.
func (s *subscriber) whereToGive(message string, extend *cobra.Command) string {
	create := s.create()
	for _, flag := range flagsIn(message) {
		if slices.Contains(keptFlags, flag) {
			return fmt.Sprintf(" (give --%s to extend once, and the subscription keeps it)", flag)
		}
		if create.Flags().Lookup(flag) != nil && extend.Flags().Lookup(flag) == nil {
			return fmt.Sprintf(" (only create takes --%s: read the window, drop the subscription and create it again)", flag)
		}
	}
	if strings.Contains(message, "to its name") || strings.Contains(message, "to the file's name") {
		return " (give that name to extend once with --source and --keep-source, and the subscription keeps it)"
	}
	return ""
}

func (s *subscriber) read() *cobra.Command {
	var options rowdrift.ReadOptions
	var result outputFlags
	cmd := s.command("read NAME", "Print the window's changes, the same each time", "read customers -o changes.jsonl",
		func(cmd *cobra.Command, args []string) error {
			var window *rowdrift.Changes
			err := result.write(cmd, s.messages, s.inputsOf(cmd.Context(), args[0]), func(ctx context.Context) (_ *rowdrift.Changes, err error) {
				// The changes count as read only once the output file is in place.
				window, err = s.Read(ctx, args[0], rowdrift.ReadOptions{Sort: options.Sort, Peek: true})
				return window, err
			})
			if err != nil && !errors.Is(err, errDifferent) {
				return err
			}
			if options.Peek {
				return nil
			}
			return window.MarkRead()
		})
	result.register(cmd)
	cmd.Flags().BoolVar(&options.Sort, "sort", false, "order the changes by key")
	cmd.Flags().BoolVar(&options.Peek, "peek", false, "only look: do not let purge take these changes")
	return cmd
}

// inputsOf returns what the output must not replace. It leaves errors for Read to report.
func (s *subscriber) inputsOf(ctx context.Context, name string) []string {
	all, _ := s.List(ctx)
	for _, one := range all {
		if one.Name == name {
			return []string{s.State, one.Source}
		}
	}
	return []string{s.State}
}

func (s *subscriber) purge() *cobra.Command {
	var options rowdrift.PurgeOptions
	cmd := s.command("purge NAME", "Take what the last read covered out of the window", "purge customers",
		func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("through") && options.Through == "" {
				return errors.New("--through is empty; give the position of the last change that was stored, or leave it out to purge what was read")
			}
			purged, err := s.Purge(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			return say(args[0] + ": " + display.Counted(purged, "change") + " purged")
		})
	cmd.Flags().StringVar(&options.Through, "through", "", "purge up to the change at this `position`, whatever was read")
	return cmd
}

func (s *subscriber) list() *cobra.Command {
	list := listing[rowdrift.Subscription]{
		header: []string{"name", "pending", "by", "key", "source"},
		cells: func(one rowdrift.Subscription) []string {
			pending := display.Count(one.Pending)
			if one.Slot != "" {
				pending = "(unfinished, slot " + one.Slot + ")"
			}
			return []string{one.Name, pending, string(one.By), strings.Join(one.Key, ","), one.Source}
		},
	}
	cmd := s.command("list", "Show the subscriptions and the size of each window", "list --format json",
		func(cmd *cobra.Command, _ []string) error {
			all, err := s.List(cmd.Context())
			if err != nil {
				return err
			}
			if len(all) == 0 {
				s.messages.note(s.State + " holds no subscription")
			}
			return list.print(all)
		})
	list.register(cmd)
	return cmd
}

func (s *subscriber) drop() *cobra.Command {
	var options rowdrift.DropOptions
	cmd := s.command("drop NAME", "Remove a subscription, its window and any replication slot", "drop customers",
		func(cmd *cobra.Command, args []string) error {
			if err := s.Drop(cmd.Context(), args[0], options); err != nil {
				return err
			}
			return say(args[0] + ": dropped")
		})
	registerSourceFlag(cmd, &options.Source)
	cmd.Flags().BoolVar(&options.Force, "force", false, "drop it also if its replication slot cannot be dropped")
	registerPlaceFlags(cmd, &options.Moved, &options.Copied)
	return cmd
}
