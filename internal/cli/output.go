package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
)

// defaultTextLimit leaves the totals on the same screen as the changes.
const defaultTextLimit = 20

// outputFlags are the flags of a command that writes changes.
type outputFlags struct {
	path, format string
	options      rowdrift.WriteOptions
}

func (r *outputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&r.path, "output", "o", "", "write to this `file`, whole or not at all; its extension picks the format")
	flags.StringVarP(&r.format, "format", "f", "", "the output's `format`: "+strings.Join(output.Formats(), ", ")+" (default: text)")
	flags.BoolVar(&r.options.OldValues, "old-values", false, "in csv and parquet, put an O row with the old values before each U row")
	flags.Int64Var(&r.options.Limit, "limit", 0, fmt.Sprintf("write at most this `number` of rows, 0 for all (default: %d in text, else all)", defaultTextLimit))
	flags.StringVar(&r.options.Dialect, "dialect", "", "in sql, the `engine`: "+strings.Join(open.Dialects().Flags(), ", ")+" (default: the old table's)")
	flags.StringVar(&r.options.Table, "table", "", "in sql and debezium, the table's `name` (default: the old table's)")
	_ = cmd.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions(open.Dialects().Flags(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(output.Formats(), cobra.ShellCompDirectiveNoFileComp))
}

func (r *outputFlags) resolve(cmd *cobra.Command) error {
	if r.format == "" {
		var known bool
		r.format, known = output.ForExtension(address.Extension(r.path))
		if !known {
			return fmt.Errorf("the extension of %s names no format; add --format, with one of %s", r.path, strings.Join(output.Formats(), ", "))
		}
	}
	r.options.Format = rowdrift.Format(r.format)
	if r.options.Format == rowdrift.FormatText && !cmd.Flags().Changed("limit") {
		r.options.Limit = defaultTextLimit
	}
	if r.toStdout() {
		r.options.Width = terminalWidth(os.Stdout)
		r.options.Color = wantsColor(os.Stdout)
	}
	return output.Options{Format: r.format, Limit: r.options.Limit, Dialect: r.options.Dialect, Dialects: open.Dialects(), Table: r.options.Table}.Check()
}

func (r *outputFlags) toStdout() bool { return r.path == "" || r.path == "-" }

func (r *outputFlags) open(messages *console, inputs []string) (*destination, error) {
	if r.toStdout() {
		return standardOutput(messages, r.options.Format == rowdrift.FormatText), nil
	}
	return createOutput(r.path, inputs)
}

// write sends the changes that start returns where the flags say. It returns
// errDifferent if there are any.
func (r *outputFlags) write(cmd *cobra.Command, messages *console, inputs []string, start func(context.Context) (*rowdrift.Changes, error)) error {
	if err := r.resolve(cmd); err != nil {
		return err
	}
	out, err := r.open(messages, inputs)
	if err != nil {
		return err
	}
	defer out.discard()
	if output.IsBinary(r.format) && out.isTerminal() {
		return fmt.Errorf("the format %s is binary and would garble the terminal; write it to a file with -o changes.%[1]s", r.format)
	}
	changes, err := start(cmd.Context())
	if err != nil {
		return err
	}
	defer changes.Close()
	if err := writeWithProgress(changes, out, r.options, messages); err != nil {
		return err
	}
	if err := out.commit(); err != nil {
		return err
	}
	stats, err := changes.Stats()
	if err == nil && !stats.Equal() {
		return errDifferent
	}
	return err
}

func writeWithProgress(changes *rowdrift.Changes, out io.Writer, options rowdrift.WriteOptions, messages *console) error {
	defer messages.showProgress(changes.Progress)()
	return changes.Write(out, options)
}
