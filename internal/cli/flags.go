package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/job/option"
)

// newSpec gives cmd the flags of a command, and returns the Spec that they fill.
func newSpec(cmd *cobra.Command, command job.Command) *job.Spec {
	spec := &job.Spec{Command: command}
	cmd.Flags().SortFlags = false
	addFlags(cmd, cmd.Flags(), option.Of(command, spec)...)
	return spec
}

func addFlags(cmd *cobra.Command, flags *pflag.FlagSet, options ...option.Option) {
	for _, o := range options {
		flag := flags.VarPF(optionValue{o}, o.Name, o.Short, o.Usage)
		if o.IsSwitch {
			flag.NoOptDefVal = "true"
		}
		if len(o.Choices) > 0 {
			// This fails only for a flag that does not exist, or that has its completion already.
			_ = cmd.RegisterFlagCompletionFunc(o.Name, cobra.FixedCompletions(o.Choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// listType is the pflag type of an option that may be repeated.
const listType = "list"

// optionValue makes an option a pflag.Value.
type optionValue struct{ option.Option }

// String never shows the value, which may hold a password. The help has each default in its text.
func (optionValue) String() string { return "" }

func (v optionValue) Type() string {
	switch {
	case v.IsSwitch:
		return "bool"
	case v.IsList():
		return listType
	}
	return "string"
}
