package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job"
)

func newSync(messages *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Make a table follow another, as a mirror or as history",
		Long: `Find the changes from TARGET to SOURCE, and apply them in one transaction.

SOURCE is any table that diff can read. TARGET is a table in a database, a Delta
table as in 's3://lake/dim?format=delta' or, for a mirror, a CSV or Parquet file. It is
created if it is missing.

With 'URL#schema.*' or 'shop.db#*' on both sides, every table is synced, or those
that --tables and --exclude-tables choose.

--recheck 10s repairs a table that is being written, such as a replica. It writes only
confirmed drift, in short transactions, and exits 1 if rows stay unsettled.

--by log follows the replication log of PostgreSQL, MySQL or MariaDB, and sees every
version of a row. With *, all tables come from one log and stay consistent with each
other. The first copy resumes if it is killed, and DDL and new tables are followed.
"rowdrift status" shows the lag and each table's state. PostgreSQL keeps its log for
the target until "rowdrift detach".

--ddl also carries over the definitions, so that an application can run on the copy.
Indexes and constraints follow the load, and what cannot be carried over is listed.`,
		Example: `  rowdrift sync today.csv warehouse.db#customers -k id --scd 2
  rowdrift sync postgres://shop/db#orders mysql://dw/db#orders --hash-column row_hash
  rowdrift sync postgres://shop/db#orders mysql://dw/db#orders --by rowversion --every 10s
  rowdrift sync 'postgres://shop/db#public.*' 'warehouse.db#*' --exclude-tables 'tmp_*'
  rowdrift sync 'postgres://shop/db#public.*' 'postgres://dw/db#shop.*' --by log --scd 2 --add-columns --every 100ms
  rowdrift sync 'mariadb://old/shop#*' 'postgres://new/shop#*' --ddl
  rowdrift sync extract.csv warehouse.db#customers --scd 2 --as-of 2026-01-31 --dry-run`,
		Args: twoArguments,
	}
	spec := newSpec(cmd, job.CommandSync)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec.SetTables(args[0], args[1])
		return runSync(cmd.Context(), messages, *spec)
	}
	return cmd
}

func runSync(ctx context.Context, messages *console, spec job.Spec) error {
	if err := prepare(&spec, messages); err != nil {
		return err
	}
	if spec.Every > 0 {
		return runService(ctx, messages, spec)
	}
	if spec.AllTables {
		return syncTables(ctx, messages, spec)
	}
	stop := messages.showSync(&spec)
	result, err := job.Sync(ctx, spec)
	stop()
	// The rows of a table that has not got all its constraints are committed, and so reported.
	if err != nil && (!spec.DDL || result.Stats.Strategy == "") {
		return err
	}
	if err := errors.Join(err, printResult(messages, result, spec)); err != nil || result.Stats.Unsettled == 0 {
		return err
	}
	return errDifferent
}
