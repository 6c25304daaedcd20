package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Any message, report or stored state may repeat a flag's value or a name. Only the address of
// a table is known to be shown without its password. So an address with a password is refused
// everywhere else, here, before any code can see it.

var (
	// addressFlags take the address of a table.
	addressFlags = []string{"base", "source"}
	// nameArguments are the words of a command's Use that stand for something other than an address.
	nameArguments = []string{"NAME", "JOBS.yaml", "[command]"}
	// listFlags add up when they are repeated, as do those of the types in listTypes.
	listFlags = []string{"type", "tolerance", "history-columns"}
	listTypes = []string{"columns", "pairs"}
)

var errMisplacedAddress = errors.New("an address with a password stands where no table belongs, and is not shown")

// guardCommandLine checks the flags and the arguments of every command, also of those that cobra adds.
func guardCommandLine(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	guardCommand(root)
}

func guardCommand(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	guardFlags(cmd.Flags())
	guardFlags(cmd.PersistentFlags())
	// Left to itself, a command that only holds others repeats no argument.
	if !cmd.HasSubCommands() || !cmd.Runnable() {
		cmd.Args = guardArguments(cmd.Args)
	}
	for _, sub := range cmd.Commands() {
		guardCommand(sub)
	}
}

func guardArguments(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check != nil {
			if err := check(cmd, args); err != nil {
				return withoutPassword(err)
			}
		}
		words := strings.Fields(cmd.Use)[1:]
		for i, arg := range args {
			if (i >= len(words) || slices.Contains(nameArguments, words[i])) && address.ShowsPassword(arg) {
				return fmt.Errorf("%w; write the command as: %s", errMisplacedAddress, cmd.UseLine())
			}
		}
		return nil
	}
}

// withoutPassword replaces an error of the parser that quotes a password.
func withoutPassword(err error) error {
	invalid, isOfFlag := errors.AsType[*pflag.InvalidValueError](err)
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	switch {
	case isOfFlag && (errors.Is(err, errMisplacedAddress) || slices.Contains(addressFlags, invalid.GetFlag().Name)):
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	// The name of an unknown flag ends at an '=', which may be in the middle of a password.
	case address.ShowsPassword(err.Error()), isUnknown && strings.Contains(unknown.GetSpecifiedName(), "://"):
		return errMisplacedAddress
	}
	return err
}

func guardFlags(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, isGuarded := flag.Value.(*guardedValue); !isGuarded {
			flag.Value = &guardedValue{Value: flag.Value, name: flag.Name}
		}
	})
}

// guardedValue refuses a misplaced address, and a second value that would silently replace the first.
// It does not pass on IsBoolFlag, for which the help would print [=true|false] after a switch.
type guardedValue struct {
	pflag.Value
	name  string
	first *string
}

func (v *guardedValue) Set(text string) error {
	// A condition may well compare a column with a URL, which is then in quotes.
	isCondition := v.name == "where" && isQuotedURL(text)
	if !slices.Contains(addressFlags, v.name) && !isCondition && address.ShowsPassword(text) {
		return errMisplacedAddress
	}
	isList := slices.Contains(listFlags, v.name) || slices.Contains(listTypes, v.Type())
	if v.first != nil && *v.first != text && !isList {
		return errors.New("it is given twice, and takes one value; leave one out")
	}
	v.first = &text
	return v.Value.Set(text)
}

// isQuotedURL reports whether a quote comes before the first "://", as it does in SQL and in no address.
func isQuotedURL(text string) bool {
	before, _, _ := strings.Cut(text, "://")
	return strings.Contains(before, "'")
}
