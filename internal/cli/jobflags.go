package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rowdrift/rowdrift/internal/jobfile"
)

// newJobCommand returns a fresh command, whose flags are the keys that its jobs may have.
func newJobCommand(name string, messages *console) *cobra.Command {
	cmd, _, _ := newRoot(messages).Find([]string{name})
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	guardFlags(cmd.Flags())
	return cmd
}

func flagNames(cmd *cobra.Command) (names []string) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// checkDefaults fails for a default that no command takes, whether or not a job uses it.
func checkDefaults(defaults []jobfile.Setting) error {
	for _, setting := range defaults {
		var choices []string
		for _, name := range jobfile.Commands() {
			cmd := newJobCommand(name, &console{})
			choices = append(choices, flagNames(cmd)...)
			if cmd.Flags().Lookup(setting.Key) != nil {
				if err := set(cmd, setting); err != nil {
					return err
				}
			}
		}
		if !slices.Contains(choices, setting.Key) {
			return jobfile.UnknownKey(setting.Line, setting.Key, choices)
		}
	}
	return nil
}

func set(cmd *cobra.Command, setting jobfile.Setting) error {
	flag := cmd.Flags().Lookup(setting.Key)
	switch {
	case flag == nil:
		return unknownFlag(cmd, setting)
	case setting.Cancels():
		return nil
	case setting.IsList && slices.Contains([]string{"string", "bool", "int", "int64", "duration", "size"}, flag.Value.Type()):
		return &jobfile.Error{Line: setting.Line, Message: setting.Key + " takes one value, and not a list or keys"}
	}
	err := flag.Value.Set(setting.Value)
	flag.Changed = true
	if err == nil {
		return nil
	}
	if remedy, found := map[string]string{
		"bool": "give true or false", "int": "give a whole number", "int64": "give a whole number", "duration": "give a duration such as 10s",
	}[flag.Value.Type()]; found {
		err = errors.New(remedy)
	}
	return badValue(cmd, setting, setting.Key+": "+err.Error())
}

func unknownFlag(cmd *cobra.Command, setting jobfile.Setting) error {
	for _, name := range jobfile.Commands() {
		if newJobCommand(name, &console{}).Flags().Lookup(setting.Key) != nil {
			return &jobfile.Error{Line: setting.Line, Message: fmt.Sprintf("%s is for %s, and this job is a %s; leave it out", setting.Key, name, cmd.Name())}
		}
	}
	if len(setting.Key) == 1 {
		if flag := cmd.Flags().ShorthandLookup(setting.Key); flag != nil {
			return &jobfile.Error{Line: setting.Line, Message: fmt.Sprintf("unknown key %q; use the flag's long name, %s", setting.Key, flag.Name)}
		}
	}
	return jobfile.UnknownKey(setting.Line, setting.Key, append(flagNames(cmd), "name"))
}

// badValue withholds a message that may repeat a secret, or a part of one.
func badValue(cmd *cobra.Command, setting jobfile.Setting, message string) error {
	if setting.Secret {
		_, usage := pflag.UnquoteUsage(cmd.Flags().Lookup(setting.Key))
		message = fmt.Sprintf("%s cannot take this value here, which is not shown since it may be a secret; it is for: %s", setting.Key, usage)
	}
	return &jobfile.Error{Line: setting.Line, Message: message}
}

// blame puts a command's error on the line of the setting that it is about, as far as its words tell.
func (j *job) blame(err error) error {
	message := err.Error()
	clues := []func(jobfile.Setting) bool{
		func(s jobfile.Setting) bool {
			return s.Key == "output" && s.Value != "" && strings.Contains(message, s.Value+" ")
		},
		func(s jobfile.Setting) bool { return s.Secret && strings.Contains(message, strconv.Quote(s.Value)) },
	}
	for _, flag := range flagsIn(message) {
		clues = append(clues, func(s jobfile.Setting) bool { return s.Key == flag })
	}
	clues = append(clues, func(s jobfile.Setting) bool { return strings.Contains(message, s.Key) })
	for _, clue := range clues {
		if i := slices.IndexFunc(j.Settings, clue); i >= 0 {
			return badValue(j.cmd, j.Settings[i], message)
		}
	}
	return &jobfile.Error{Line: j.Line, Message: message}
}
