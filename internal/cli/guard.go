package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/job/option"
)

// nameArguments are the words of a command's Use that stand for something other than an address.
var nameArguments = []string{"NAME", "JOBS.yaml", "[command]", "[COLUMN=VALUE...]"}

// guardCommandLine makes every command, also those that cobra adds, refuse an address with a
// password in a flag or an argument where no table belongs. option.CheckNoPassword has the reason.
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
			takesAddress := i < len(words) && (!slices.Contains(nameArguments, words[i]) || words[i] == "JOBS.yaml" && address.IsRemote(arg))
			if !takesAddress && address.ShowsPassword(arg) {
				return fmt.Errorf("%w; write the command as: %s", option.ErrMisplacedAddress, cmd.UseLine())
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
	case isOfFlag && (errors.Is(err, option.ErrMisplacedAddress) || option.TakesAddress(invalid.GetFlag().Name)):
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	// The name of an unknown flag ends at an '=', which may be in the middle of a password.
	case address.ShowsPassword(err.Error()), isUnknown && strings.Contains(unknown.GetSpecifiedName(), "://"):
		return option.ErrMisplacedAddress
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
	name     string
	previous *string
}

func (v *guardedValue) Set(text string) error {
	if err := option.CheckNoPassword(v.name, text); err != nil {
		return err
	}
	if v.previous != nil && *v.previous != text && v.Type() != listType {
		return errors.New("it is given twice, and takes one value; leave one out")
	}
	v.previous = &text
	return v.Value.Set(text)
}
