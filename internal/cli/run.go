package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/job/jobfile"
	"github.com/rowdrift/rowdrift/internal/job/option"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/open"
)

func newRun(messages *console) *cobra.Command {
	var (
		only   []string
		dryRun bool
		format string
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
      tables:
        events: {key: event_id, ignore: payload}

A job's other keys are the long flags of its command. With *, a list under "tables"
chooses tables, and a mapping gives some their own options.

The whole file is checked before anything runs. Jobs with "every" start last, and
keep running together.

A job that fails does not stop the others. Exits with the jobs' highest code.
--format stats prints one JSON document at the end, with each job's name, exit code
and totals.`,
		Example: `  rowdrift run warehouse.yaml
  rowdrift run warehouse.yaml --only customers --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.Contains(args[0], "://") && !address.IsRemote(args[0]) {
				return errors.New("run takes the path of one file, as in: rowdrift run JOBS.yaml")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "" && format != "text" && format != "stats" {
				return fmt.Errorf("run cannot write --format %q; give text or stats", format)
			}
			jobs, err := loadJobs(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			jobs, err = pickJobs(jobs, only)
			if err != nil {
				return err
			}
			runs := make([]jobRun, len(jobs))
			for i, j := range jobs {
				if dryRun {
					j = j.DryRun()
				}
				runs[i].Job = j
			}
			if format == "stats" {
				return runJobsForStats(cmd.Context(), messages, runs)
			}
			return runJobs(cmd.Context(), messages, runs)
		},
	}
	addFlags(cmd, cmd.Flags(), option.Names("only", &only, "run only the jobs of these `names`, joined by commas"), option.ReportFormat(&format))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "run each job once, say what would change, and write no table and no file")
	return cmd
}

// readJobFile reads one byte more than Parse takes, so that it can refuse a longer file.
func readJobFile(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(io.LimitReader(os.Stdin, jobfile.MaxSize+1))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return io.ReadAll(io.LimitReader(file, jobfile.MaxSize+1))
}

func loadJobs(ctx context.Context, path string) ([]jobfile.Job, error) {
	if address.IsRemote(path) {
		text, err := open.ReadRemote(ctx, path, "jobs", jobfile.MaxSize+1)
		if err != nil {
			return nil, err
		}
		return parseJobs(open.NameOf(path), text)
	}
	text, err := readJobFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the jobs: %w; check the path", err)
	}
	return parseJobs(path, text)
}

func parseJobs(path string, text []byte) ([]jobfile.Job, error) {
	jobs, err := jobfile.Parse(text, os.LookupEnv)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	return jobs, nil
}

func pickJobs(jobs []jobfile.Job, only []string) ([]jobfile.Job, error) {
	var names []string
	for _, j := range jobs {
		names = append(names, j.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--only: no job is named %q; %s", name, display.Suggest(name, names))
		}
	}
	return slices.DeleteFunc(jobs, func(j jobfile.Job) bool { return len(only) > 0 && !slices.Contains(only, j.Name) }), nil
}

func keepsRunning(j jobfile.Job) bool { return j.Spec.Every > 0 }

// runJob prints the job's error, and keeps it as its outcome.
func runJob(ctx context.Context, parent *console, j *jobRun) {
	messages := parent.forJob(j.Name)
	messages.quiet = parent.quiet || j.Quiet
	messages.stats = j.stats
	messages.announce(string(j.Spec.Command))
	run := runSync
	if j.Spec.Command == job.CommandDiff {
		run = runDiff
	}
	j.hasStarted = true
	err := run(ctx, messages, j.Spec)
	needsNoMessage := errors.Is(err, errDifferent) || errors.Is(err, errReported) || machine.IsClosedPipe(err)
	if err != nil && ctx.Err() == nil && !needsNoMessage {
		messages.fail(err)
	}
	j.outcome = err
}

// runJobsForStats prints the document also after an interrupt, since some jobs may have committed.
func runJobsForStats(ctx context.Context, messages *console, jobs []jobRun) error {
	if err := collectStats(jobs); err != nil {
		return err
	}
	outcome := runJobs(ctx, messages, jobs)
	return cmp.Or(printRunStats(jobs, exitCodeOf(outcome, ctx.Err() != nil)), outcome)
}

// runJobs runs the jobs that end, one after another, and then those that keep running, together.
func runJobs(ctx context.Context, messages *console, jobs []jobRun) error {
	cores := runtime.GOMAXPROCS(0)
	for i := range jobs {
		j := &jobs[i]
		if keepsRunning(j.Job) {
			continue
		}
		runJob(ctx, messages, j)
		// The job's -j may have lowered it.
		runtime.GOMAXPROCS(cores)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if machine.IsClosedPipe(j.outcome) {
			return j.outcome
		}
	}
	if !runServices(ctx, messages, jobs) {
		return ctx.Err()
	}
	var failed []string
	var differ error
	for _, j := range jobs {
		switch {
		case errors.Is(j.outcome, errDifferent):
			differ = j.outcome
		case j.outcome != nil:
			failed = append(failed, j.Name)
		}
	}
	if len(failed) > 0 {
		return jobsFailed(fmt.Sprintf("%d of %s failed: %s", len(failed), display.Counted(int64(len(jobs)), "job"), strings.Join(failed, ", ")))
	}
	return differ
}

// jobsFailed says which jobs failed. It decides the exit code also if SIGTERM ended the run.
type jobsFailed string

func (e jobsFailed) Error() string { return string(e) }

// runServices runs the jobs that keep running, and reports false if Ctrl-C ended them.
// Once one has ended for good, it ends the others, so that whatever supervises the process sees it.
func runServices(ctx context.Context, messages *console, jobs []jobRun) bool {
	together, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pooledMemory.start()
	for _, j := range jobs {
		if keepsRunning(j.Job) {
			services.working.Add(1)
		}
	}
	var running sync.WaitGroup
	for i, j := range jobs {
		if keepsRunning(j.Job) {
			running.Go(func() {
				runJob(together, messages, &jobs[i])
				if ctx.Err() == nil {
					stop(errReported)
				}
			})
		}
	}
	running.Wait()
	return !slices.ContainsFunc(jobs, func(j jobRun) bool { return isInterruption(j.outcome) })
}
