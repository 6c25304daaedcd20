package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/output"
)

// openOutput refuses a file that holds one of the inputs.
func openOutput(messages *console, how job.Output, inputs []string) (*destination, error) {
	if how.ToStdout() {
		return standardOutput(messages, how.FormatName() == "text"), nil
	}
	return createOutput(how.Path, "-o", inputs)
}

// startFunc is job.Diff, job.Rebuild or job.ReadSubscription.
type startFunc func(context.Context, job.Spec) (*job.Changes, error)

// writeChanges writes the changes that start returns where the Spec says. It returns them
// closed, for their totals, once the output is in place.
func writeChanges(ctx context.Context, messages *console, spec job.Spec, inputs []string, start startFunc) (*job.Changes, error) {
	how := spec.Output
	if how.ToStdout() {
		how.Width = terminalWidth(os.Stdout)
		how.Color = wantsColor(os.Stdout)
	}
	out, err := openOutput(messages, how, inputs)
	if err != nil {
		return nil, err
	}
	defer out.discard()
	if output.IsBinary(how.FormatName()) && out.isTerminal() {
		return nil, fmt.Errorf("the format %s is binary and would garble the terminal; write it to a file with -o changes.%[1]s", how.FormatName())
	}
	changes, err := start(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	stop := messages.showProgress(changes.Progress)
	err = changes.Write(out, how)
	stop()
	if err != nil {
		return nil, err
	}
	return changes, out.commit()
}

func addressesOf(spec job.Spec) []string { return []string{spec.From.Address, spec.To.Address} }
