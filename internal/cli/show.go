package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/output"
)

func newShow(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show TABLE",
		Short: "Print a table, or write it in another format",
		Long: `Print the rows of TABLE, which is any file, table or query that diff can read.

Rows come in the table's own order, and reading stops at --limit. A history is shown
whole, with all its versions and columns.`,
		Example: `  rowdrift show orders.parquet
  rowdrift show warehouse.db#customers --columns id,city --where "plan = 'pro'"
  rowdrift show postgres://dw/db#orders -o orders.csv.gz`,
		Args: cobra.ArbitraryArgs,
	}
	spec := newSpec(cmd, job.CommandShow)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("show takes one table, as in: rowdrift show warehouse.db#customers")
		}
		spec.From.Address = args[0]
		return writeReading(cmd.Context(), messages, *spec, job.Show, (*job.Listing).Write)
	}
	return cmd
}

// readTable is what show or a history command has opened.
type readTable interface {
	io.Closer
	Progress() (done, total int64)
}

// writeReading opens the Spec's one table, and has write put what it finds there where the Spec says.
func writeReading[T readTable](ctx context.Context, messages *console, spec job.Spec,
	open func(context.Context, job.Spec) (T, error), write func(T, io.Writer, job.Output) error,
) error {
	if err := prepare(&spec, messages); err != nil {
		return err
	}
	how := spec.ReadingOutput()
	if how.ToStdout() {
		how.Width = terminalWidth(os.Stdout)
		how.Color = wantsColor(os.Stdout)
	}
	out, err := openOutput(ctx, messages, how, []string{spec.From.Address}, spec.Resources.Timeout)
	if err != nil {
		return err
	}
	defer out.discard()
	if output.IsBinary(how.Format) && out.isTerminal() {
		return fmt.Errorf("the format %s is binary and would garble the terminal; write it to a file with -o rows.%[1]s", how.Format)
	}
	opened, err := open(ctx, spec)
	if err != nil {
		return err
	}
	defer opened.Close() //nolint:errcheck // it was only read
	stop := messages.showProgress(opened.Progress)
	err = write(opened, out, how)
	stop()
	if err != nil {
		return err
	}
	return out.commit()
}
