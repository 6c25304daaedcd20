package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/output"
)

// outputs are the destinations of one run. They must be discarded, also after a commit.
type outputs struct {
	opened []*destination
	// all has the same destinations, with their formats.
	all []job.Destination
}

// openOutput refuses a file that holds one of the inputs.
func openOutput(ctx context.Context, messages *console, how job.Output, inputs []string, timeout time.Duration) (*destination, error) {
	if how.ToStdout() {
		return standardOutput(messages, how.FormatName() == "text"), nil
	}
	return createOutput(ctx, how.Path, "-o", inputs, timeout)
}

func openOutputs(ctx context.Context, messages *console, spec job.Spec, inputs []string) (*outputs, error) {
	o := &outputs{}
	for _, one := range spec.Output.Each() {
		if err := o.open(ctx, messages, one, inputs, spec.Resources.Timeout); err != nil {
			o.discard()
			return nil, err
		}
	}
	return o, nil
}

func (o *outputs) open(ctx context.Context, messages *console, how job.Output, inputs []string, timeout time.Duration) error {
	out, err := openOutput(ctx, messages, how, inputs, timeout)
	if err != nil {
		return err
	}
	format := how.FormatName()
	if how.ToStdout() {
		how.Width = terminalWidth(os.Stdout)
		how.Color = wantsColor(os.Stdout)
	}
	earlier := o.opened
	o.opened = append(o.opened, out)
	o.all = append(o.all, job.Destination{To: out, Output: how})
	for _, other := range earlier {
		if out.file != nil && other.file != nil && isSamePlace(out.name, other.name) {
			return out.explain(errors.New("it is the same file as " + other.name))
		}
	}
	if output.IsBinary(format) && out.isTerminal() {
		return fmt.Errorf("the format %s is binary and would garble the terminal; write it to a file with -o changes.%[1]s", format)
	}
	return nil
}

// commit puts the files in place, once all are complete on disk. Uploads go first, as the likeliest to fail.
func (o *outputs) commit() error {
	for _, out := range o.opened {
		if err := out.finish(); err != nil {
			return err
		}
	}
	for _, uploads := range []bool{true, false} {
		for _, out := range o.opened {
			if (out.upload != nil) != uploads {
				continue
			}
			if err := out.commit(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *outputs) discard() {
	for _, out := range o.opened {
		out.discard()
	}
}

// startFunc is job.Diff, job.Rebuild or job.ReadSubscription.
type startFunc func(context.Context, job.Spec) (*job.Changes, error)

// writeChanges writes the changes that start returns where the Spec says. It returns them
// closed, for their totals, once the output is in place.
func writeChanges(ctx context.Context, messages *console, spec job.Spec, inputs []string, start startFunc) (*job.Changes, error) {
	out, err := openOutputs(ctx, messages, spec, inputs)
	if err != nil {
		return nil, err
	}
	defer out.discard()
	changes, err := start(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	stop := messages.showProgress(changes.Progress)
	err = changes.WriteAll(out.all...)
	stop()
	if err != nil {
		return nil, err
	}
	return changes, out.commit()
}

func addressesOf(spec job.Spec) []string { return []string{spec.From.Address, spec.To.Address} }
