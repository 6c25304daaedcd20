package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/jobfile"
)

func newRun(messages *console) *cobra.Command {
	var (
		only   []string
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "run JOBS.yaml",
		Short: "Run the diff and sync jobs that a file lists",
		Long: `Run the diff and sync jobs that a file lists, in order.

  connections:
    shop: postgres://etl:${SHOP_PASSWORD}@shop/db
    dw: warehouse.db
  defaults:
    ignore: loaded_at
  jobs:
    - name: customers
      sync:
        source: shop#customers
        target: dw#customers
      scd: 2
    - name: verify
      diff:
        old: shop#public.*
        new: dw#*
      output: report.html

A job's other keys are the long flags of its command. The whole file is checked
before anything runs. Jobs with "every" start last, and keep running together.

A job that fails does not stop the others. Exits with the jobs' highest code.`,
		Example: `  rowdrift run warehouse.yaml
  rowdrift run warehouse.yaml --only customers --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.Contains(args[0], "://") {
				return errors.New("run takes the path of one file, as in: rowdrift run JOBS.yaml")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			jobs, err := loadJobs(args[0], messages, dryRun)
			if _, onLine := errors.AsType[*jobfile.Error](err); onLine {
				return fmt.Errorf("%s, %w", args[0], err)
			} else if err != nil {
				return err
			}
			if jobs, err = pickJobs(jobs, only); err != nil {
				return err
			}
			return runJobs(cmd.Context(), jobs)
		},
	}
	cmd.Flags().Var(&namesValue{&only}, "only", "run only the jobs of these `names`, joined by commas")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "run each job once, say what would change, and write no table and no file")
	return cmd
}

func readJobFile(path string) (_ []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close() //nolint:errcheck // it was only read
	}
	return io.ReadAll(io.LimitReader(file, jobfile.Largest+1))
}

func loadJobs(path string, messages *console, dryRun bool) ([]*job, error) {
	text, err := readJobFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the jobs: %w; check the path", err)
	}
	file, err := jobfile.Parse(text, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	return newJobs(file, messages, dryRun)
}

// newJobs checks the jobs as they are written also for a dry run, which changes them.
func newJobs(file *jobfile.File, messages *console, dryRun bool) (jobs []*job, err error) {
	if err := checkDefaults(file.Defaults); err != nil {
		return nil, err
	}
	jobs = make([]*job, len(file.Jobs))
	for i, entry := range file.Jobs {
		if jobs[i], err = newJob(entry, file.Defaults, messages); err != nil {
			return nil, err
		}
	}
	err = checkOutputs(jobs)
	for i := 0; i < len(jobs) && dryRun && err == nil; i++ {
		jobs[i], err = newJob(jobs[i].rehearsal(), nil, messages)
	}
	return jobs, err
}

func pickJobs(jobs []*job, only []string) ([]*job, error) {
	var names []string
	for _, j := range jobs {
		names = append(names, j.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--only: no job is named %q; %s", name, display.Suggest(name, names))
		}
	}
	return slices.DeleteFunc(jobs, func(j *job) bool { return len(only) > 0 && !slices.Contains(only, j.Name) }), nil
}

// runJobs runs those that end one after another, and then the others together.
func runJobs(ctx context.Context, jobs []*job) error {
	outcomes := make([]error, len(jobs))
	cores := runtime.GOMAXPROCS(0)
	for i, j := range jobs {
		if j.keepsRunning() {
			continue
		}
		outcomes[i] = j.run(ctx)
		runtime.GOMAXPROCS(cores)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if errors.Is(outcomes[i], syscall.EPIPE) {
			return outcomes[i]
		}
	}
	if !runServices(ctx, jobs, outcomes) {
		return ctx.Err()
	}
	var failed []string
	var differ error
	for i, outcome := range outcomes {
		switch {
		case errors.Is(outcome, errDifferent):
			differ = outcome
		case outcome != nil:
			failed = append(failed, jobs[i].Name)
		}
	}
	if len(failed) > 0 {
		return jobsFailed(fmt.Sprintf("%d of %s failed: %s", len(failed), display.Counted(int64(len(jobs)), "job"), strings.Join(failed, ", ")))
	}
	return differ
}

// jobsFailed is the outcome of a run that came to its end, be that by SIGTERM.
type jobsFailed string

func (e jobsFailed) Error() string { return string(e) }

// runServices runs the jobs that keep running, and reports false if Ctrl-C ended them.
// Once one has ended for good, it ends the others, so that whatever supervises the process sees it.
func runServices(ctx context.Context, jobs []*job, outcomes []error) bool {
	together, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pooledMemory.start()
	for _, j := range jobs {
		if j.keepsRunning() {
			services.working.Add(1)
		}
	}
	var running sync.WaitGroup
	for i, j := range jobs {
		if j.keepsRunning() {
			running.Go(func() {
				outcomes[i] = j.run(together)
				if ctx.Err() == nil {
					stop(errReported)
				}
			})
		}
	}
	running.Wait()
	return !slices.ContainsFunc(outcomes, isInterruption)
}
