// Package cli is the command line: flags fill a job.Spec, package job runs it, and the outcome becomes an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/job/option"
	"github.com/rowdrift/rowdrift/internal/machine"
)

const (
	exitOK          = 0
	exitDifferent   = 1
	exitError       = 2
	exitInterrupted = 130
	// exitClosedPipe is what a shell reports for a program that SIGPIPE ended.
	exitClosedPipe = 141
)

var (
	// errDifferent is how a command that worked asks for exitDifferent.
	errDifferent = errors.New("the tables differ")
	// errReported is how a command that has printed its errors asks for exitError.
	errReported = errors.New("the errors were reported")
)

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx := interruptible()
	messages := newConsole(os.Stderr)
	root := newRoot(messages)
	guardCommandLine(root)
	err := root.ExecuteContext(ctx)
	code := exitCodeOf(err, ctx.Err() != nil)
	if code == exitError && !errors.Is(err, errReported) {
		messages.fail(err)
	}
	return code
}

// exitCodeOf returns the code for the outcome of a command or a job.
func exitCodeOf(err error, isInterrupted bool) int {
	_, ranToItsEnd := errors.AsType[jobsFailed](err)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errDifferent):
		return exitDifferent
	case isInterrupted && !ranToItsEnd:
		return exitInterrupted
	case machine.IsClosedPipe(err):
		return exitClosedPipe
	}
	return exitError
}

// interruptible returns a context that a signal cancels. If that has not ended
// the run after a while, as when nothing reads its output, the process exits.
// Signals stay caught to the end, so that a late one cannot make a committed run look stopped.
func interruptible() context.Context {
	const patience = 5 * time.Second
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		time.Sleep(patience)
		os.Exit(exitInterrupted)
	})
	return ctx
}

func newRoot(messages *console) *cobra.Command {
	root := &cobra.Command{
		Use:           "rowdrift",
		Short:         "rowdrift finds what changed between two tables, and carries it to where it is needed.",
		Example:       "  rowdrift diff yesterday.csv today.csv -k id",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.ArbitraryArgs,
		RunE:          helpOrUnknown,
	}
	addFlags(root, root.PersistentFlags(), option.Quiet(&messages.quiet))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", withoutPassword(err), cmd.CommandPath())
	})
	root.AddCommand(
		newDiff(messages),
		newSync(messages),
		newApply(messages),
		newRebuild(messages),
		newShow(messages),
		newHistory(messages),
		newStatus(messages),
		newDetach(messages),
		newRun(messages),
		newSubscription(messages),
		newGitDiff(messages),
	)
	return root
}

// helpOrUnknown runs a command that only holds others. It repeats an unknown word
// only if that is near a command: it could be a URL with a password.
func helpOrUnknown(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
	}
	example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
	return fmt.Errorf("the first argument must be a command, as in: %s; see %s --help", example, cmd.CommandPath())
}

// twoArguments does not repeat the arguments, which may hold passwords.
func twoArguments(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("%s takes two tables but was given %d, as in: rowdrift %s -k KEY", cmd.Name(), len(args), cmd.Use)
	}
	return nil
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
