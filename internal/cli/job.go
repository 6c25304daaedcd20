package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/jobfile"
	"github.com/rowdrift/rowdrift/internal/open"
)

// job is a command whose flags are set and checked.
type job struct {
	jobfile.Job
	cmd      *cobra.Command
	messages *console
}

func newJob(entry jobfile.Job, defaults []jobfile.Setting, messages *console) (*job, error) {
	j := &job{Job: entry, messages: messages.forJob(entry.Name)}
	j.cmd = newJobCommand(entry.Command, j.messages)
	j.Settings = j.withDefaults(defaults)
	for _, setting := range j.Settings {
		if err := set(j.cmd, setting); err != nil {
			return nil, err
		}
	}
	j.messages.quiet = j.messages.quiet || messages.quiet
	for _, table := range j.Tables {
		if err := open.CheckEngine(table); err != nil {
			return nil, &jobfile.Error{Line: j.Line, Message: err.Error()}
		}
	}
	if err := j.cmd.PreRunE(j.cmd, j.Tables[:]); err != nil {
		return nil, j.blame(err)
	}
	return j, nil
}

// withDefaults adds those that the job neither overrides nor has to refuse for its kind.
func (j *job) withDefaults(defaults []jobfile.Setting) []jobfile.Setting {
	all := slices.Concat(j.Settings, defaults)
	first := func(key string) int {
		return slices.IndexFunc(all, func(s jobfile.Setting) bool { return s.Key == key })
	}
	var unfit []string
	if namesMany(j.Tables[:]) {
		unfit = []string{"key", "columns", "rename", "track"}
	}
	if every := first("every"); every < 0 || all[every].Cancels() {
		unfit = append(unfit, "metrics", "log-format")
	}
	settings := slices.Clone(j.Settings)
	for _, shared := range defaults {
		if first(shared.Key) >= len(j.Settings) && j.cmd.Flags().Lookup(shared.Key) != nil && !slices.Contains(unfit, shared.Key) {
			settings = append(settings, shared)
		}
	}
	return settings
}

// value returns that of a flag which was set, or "".
func (j *job) value(name string) string {
	if flag := j.cmd.Flags().Lookup(name); flag != nil && flag.Changed {
		return flag.Value.String()
	}
	return ""
}

func (j *job) keepsRunning() bool { return j.cmd.Flags().Changed("every") }

// rehearsal is the job for a dry run: one that ends, and that prints what it would have written to a file.
func (j *job) rehearsal() jobfile.Job {
	entry := j.Job
	dropped := []string{"every", "metrics", "log-format", "dry-run"}
	if path := j.value("output"); path != "" && path != "-" {
		dropped = []string{"output", "format", "dialect", "table", "old-values", "limit", "sort", "unchanged"}
	}
	entry.Settings = slices.DeleteFunc(slices.Clone(j.Settings), func(s jobfile.Setting) bool { return slices.Contains(dropped, s.Key) })
	if j.cmd.Flags().Lookup("dry-run") != nil {
		entry.Settings = append(entry.Settings, jobfile.Setting{Key: "dry-run", Value: "true", Line: j.Line})
	}
	return entry
}

// run prints the job's error, and returns it.
func (j *job) run(ctx context.Context) error {
	j.messages.announce(j.Command)
	j.cmd.SetContext(ctx)
	err := j.cmd.RunE(j.cmd, j.Tables[:])
	if err != nil && ctx.Err() == nil && !errors.Is(err, errDifferent) && !errors.Is(err, errReported) && !errors.Is(err, syscall.EPIPE) {
		j.messages.fail(err)
	}
	return err
}

// checkOutputs fails for a job that would replace the file of an earlier one.
func checkOutputs(jobs []*job) error {
	writers := map[string]string{}
	for _, j := range jobs {
		if path := j.value("output"); path != "" && path != "-" {
			if earlier, found := writers[filepath.Clean(path)]; found {
				return &jobfile.Error{Line: j.Line, Message: fmt.Sprintf("this job would replace the output of job %s; give each its own", earlier)}
			}
			writers[filepath.Clean(path)] = j.Name
		}
	}
	return nil
}
