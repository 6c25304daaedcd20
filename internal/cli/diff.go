package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
)

func newDiff(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show the rows and columns that differ between two tables",
		Long: `Show the rows and columns that differ between two tables.

A table is a CSV, TSV or JSON file (also gzip or zstd), a Parquet file, a sheet as
in book.xlsx#Orders, a pipe, or - for standard input. One file can have its own
options: 'old.txt?delimiter=|&encoding=latin1'. A folder, a pattern such as
'parts/*.csv', a Delta table as in 'orders?version=12', or an Iceberg table as
in iceberg://host:8181#sales.orders is one table too. Files may lie in s3://,
az:// or gs://, and one may be read by https://.

A table in a database is shop.db#orders, postgres://user@host/db#schema.orders
(also mysql://, mariadb://, oracle://, sqlserver:// and trino://), or a query:
'URL#(select ...)'. With 'URL#schema.*' or 'shop.db#*' on both sides, every table
is compared, or those that --tables and --exclude-tables choose.

While a copy is being written, --recheck 10s tells drift from rows in flight.

Exits 0 when the tables are equal, 1 when they differ or rows stay unsettled, and
2 on an error. With --max-changes, it exits 0 while no more rows than that differ.`,
		Example: `  rowdrift diff yesterday.csv today.csv -k id
  rowdrift diff old.csv.gz new.csv.gz -k region,id --ignore loaded_at -o changes.csv
  rowdrift diff mysql://etl@erp/prod#orders postgres://dw/db#orders
  rowdrift diff 'mysql://etl@erp/prod#*' 'postgres://dw/db#public.*' -o report.html
  rowdrift diff old.csv new.csv -k id --max-changes 1% -o comment.md -o report.html
  export-orders | rowdrift diff orders.csv - -k id --format stats`,
		Args: twoArguments,
	}
	spec := newSpec(cmd, job.CommandDiff)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec.SetTables(args[0], args[1])
		return runDiff(cmd.Context(), messages, *spec)
	}
	return cmd
}

func runDiff(ctx context.Context, messages *console, spec job.Spec) error {
	if err := prepare(&spec, messages); err != nil {
		return err
	}
	if spec.AllTables {
		return diffTables(ctx, messages, spec)
	}
	if spec.Explain {
		return printExplanation(ctx, spec)
	}
	changes, err := writeChanges(ctx, messages, spec, addressesOf(spec), job.Diff)
	if err != nil {
		return err
	}
	stats, err := changes.Stats()
	if err != nil {
		return err
	}
	messages.keepStats(stats)
	if !stats.Equal() && !stats.WithinMaxChanges {
		return errDifferent
	}
	return nil
}

func printExplanation(ctx context.Context, spec job.Spec) error {
	changes, err := job.Diff(ctx, spec)
	if err != nil {
		return err
	}
	defer changes.Close()
	explanation := changes.Explain()
	text := fmt.Sprintf("strategy: %s\nreason: %s\n", explanation.Strategy, display.Escape(explanation.Reason))
	for _, statement := range explanation.SQL {
		text += "\n" + escapeLines(strings.ReplaceAll(statement, "\t", " ")) + ";\n"
	}
	_, err = os.Stdout.WriteString(text)
	return err
}
