package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/feed"
)

// feedFlags are the flags of a command that reads a feed. path is that of --rejects.
type feedFlags struct{ path string }

func (f *feedFlags) register(cmd *cobra.Command, options *rowdrift.FeedOptions) {
	cmd.Flags().StringVar((*string)(&options.Format), "feed", "", "the feed's `format`: "+strings.Join(feed.Formats, ", ")+" (default: detected)")
	cmd.Flags().StringVar(&options.Table, "feed-table", "", "take only the records of this `table` from a feed of several")
	cmd.Flags().Var(&pairsValue{&options.Encodings}, "feed-encoding", "how Debezium wrote a column without its schema, as `column=encoding`: "+strings.Join(feed.EncodingNames, ", "))
	cmd.Flags().StringVar(&options.UnavailableValue, "unavailable-value", "", "the connector's `placeholder` for a value that it does not send, if not the default")
	cmd.Flags().StringVar(&f.path, "rejects", "", "set records that cannot be used aside in this `file`, go on, and exit 1")
	_ = cmd.RegisterFlagCompletionFunc("feed", cobra.FixedCompletions(feed.Formats, cobra.ShellCompDirectiveNoFileComp))
}

// rejectsFile appears once it is whole, and only if it has a record.
type rejectsFile struct {
	*destination
	dryRun bool
}

func (r rejectsFile) Sync() error {
	if r.dryRun {
		return nil
	}
	return r.commit()
}

// around gives a run its file of rejects. It returns errDifferent if the run set any record aside.
func (f *feedFlags) around(messages *console, options *rowdrift.FeedOptions, inputs []string, dryRun bool, run func() (rejected int64, err error)) error {
	if f.path != "" {
		out, err := createOutput(f.path, inputs)
		if err != nil {
			return errors.New(strings.Replace(err.Error(), "with -o", "with --rejects", 1))
		}
		defer out.discard()
		options.Rejects = rejectsFile{out, dryRun}
	}
	rejected, err := run()
	if err != nil || rejected == 0 {
		return err
	}
	if !dryRun {
		messages.note(fmt.Sprintf("set %s aside in %s", display.Counted(rejected, "record"), f.path))
	}
	return errDifferent
}
