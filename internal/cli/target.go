package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/value"
)

// registerWriting completes a command that writes to a target. registerOwn adds the flags that only it has.
func registerWriting(cmd *cobra.Command, messages *console, diff *rowdrift.DiffOptions, target *rowdrift.TargetOptions,
	run func(args []string) (rowdrift.Result, error), registerOwn func(),
) {
	var format string
	cmd.Args = twoArguments
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := checkReportFormat(cmd, format); err != nil {
			return err
		}
		limitRuntime(diff.Resources)
		diff.Notify = messages.note
		stop := messages.showClock(cmd.Name())
		result, err := run(args)
		stop()
		if err != nil && !errors.Is(err, errDifferent) {
			return err
		}
		return cmp.Or(printResult(result, format, target.DryRun), err)
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	registerColumnFlags(flags, diff, "the stored key, else a primary key", "source=target")
	flags.IntVar(&target.SCD, "scd", 1, "the `type` of target: 1 a mirror, 2 a row for each version, 3 previous values")
	flags.Var(&namesValue{&target.Track}, "track", "keep the history of only these `columns`")
	flags.StringVar((*string)(&target.Deletes), "deletes", "", "the `policy` for deleted rows: apply, ignore or flag (default: that of the last run, else apply)")
	flags.Func("as-of", "the `time` when the changes took effect, in UTC unless it has an offset (default: their commit time, else now)", timeSetter(&target.AsOf))
	flags.Func("open-end", "the `time` that ends a current version, such as 9999-12-31 (default: NULL)", timeSetter(&target.OpenEnd))
	flags.Func("history-columns", "the `names` in an existing history: from=a,to=b,current=c,version=d", func(text string) error {
		return eachSetting(text, func(part, name string) error { return nameHistoryColumn(&target.HistoryColumns, part, name) })
	})
	flags.StringVar(&target.SurrogateKey, "surrogate-key", "", "number all versions in this `column`")
	flags.StringVar(&target.HashColumn, "hash-column", "", "keep row digests in this `column`, so that later runs read less")
	flags.BoolVar(&target.AddColumns, "add-columns", false, "add the columns that are new in the source")
	registerOwn()
	flags.BoolVar(&target.Reset, "reset", false, "forget what earlier runs stored about the target")
	flags.BoolVar(&target.DryRun, "dry-run", false, "say what would change, and write nothing")
	flags.StringVarP(&format, "format", "f", "text", "the report's `format`: text or stats")
	registerEqualityFlags(flags, diff)
	registerFileFlags(flags, &diff.Files)
	registerResourceFlags(flags, &diff.Resources)
}

func timeSetter(into *time.Time) func(string) error {
	return func(text string) (err error) {
		if *into, err = value.ParseTime([]byte(text)); err != nil || into.IsZero() {
			return errors.New("give a time such as 2026-01-31 or 2026-01-31T18:00:00+01:00")
		}
		return nil
	}
}

func nameHistoryColumn(names *rowdrift.HistoryColumns, part, name string) error {
	into, known := map[string]*string{"from": &names.From, "to": &names.To, "current": &names.Current, "version": &names.Version}[part]
	if !known {
		return errors.New("give pairs for from, to, current and version, as in from=dbt_valid_from,to=dbt_valid_to")
	}
	if *into != "" && *into != name {
		return fmt.Errorf("%q is named twice; name it once", part)
	}
	*into = name
	return nil
}
