// Package capture keeps a target in step with a source, a pass at a time, by one
// of the methods of --by.
package capture

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Job is a source, a target and the way to carry changes between them.
type Job struct {
	// By and Overlap are the values of those flags.
	By, Overlap string
	// OpenTarget locks the target, and OpenSource takes a new snapshot of the source.
	OpenTarget func(context.Context) (write.Target, error)
	OpenSource func(context.Context) (source.Table, error)
	// StartOver, if set, makes each pass, and may repeat one that fails with a *wait.BusyError.
	StartOver func(ctx context.Context, pass func() error) error
	// Hold is what OpenTarget must tell of its lock, so that the source's connections can give way.
	Hold *wait.Target
	// Connect, for a source in a database, opens a session that needs no table.
	Connect func(context.Context) (engine.Session, error)
	// Address is the source's, with any password, for a method that needs a connection of its own.
	Address string
	// Where is the filter that both are opened with.
	Where string
	// Moved and Copied say what a target is whose replication slot was made for a target in another place.
	Moved, Copied bool
	// Options has Reset and Reconcile for the first pass that succeeds, and not for later ones.
	Options layout.Options
}

// Result is what a pass did.
type Result struct {
	apply.Result
	// Lag is how old the source's state was when the target had taken it on. A
	// method that leaves it 0 has read a snapshot, so it is the length of the pass.
	Lag time.Duration
	// Backlog asks for another pass at once.
	Backlog bool
}

// Follower runs the passes of a job. It must be closed.
type Follower struct {
	job    Job
	method method
	// followsLog is set once a pass by log has committed.
	followsLog bool
}

// New checks a job, and connects to nothing.
func New(job Job) (*Follower, error) {
	if job.Options.Notify == nil {
		job.Options.Notify = func(string) {}
	}
	job.Options.WritesReplica = job.Options.Force
	if job.Moved && job.Copied {
		return nil, errMovedAndCopied
	}
	chosen, err := newMethod(&job)
	if err = errors.Join(err, job.Options.Check()); err != nil {
		return nil, err
	}
	return &Follower{job: job, method: chosen}, nil
}

// Close ends what the method keeps between passes.
func (f *Follower) Close() { f.method.close() }

// Pass commits the changes since the last pass, or some of them, with the position after them.
// After an error it may be called again.
func (f *Follower) Pass(ctx context.Context) (result Result, err error) {
	// last is the latest try that got as far as the target's slots.
	last := &pass{}
	try := func() (err error) {
		var p *pass
		result, p, err = f.pass(ctx)
		if p.slots != nil {
			last = p
		}
		return err
	}
	if f.job.StartOver == nil {
		err = try()
	} else {
		err = f.job.StartOver(ctx, try)
	}
	if !engine.IsOutage(err) && !wait.GaveWayToSilence(err) {
		last.dropUnusedSlots(ctx)
	}
	return result, err
}

// pass also returns its last attempt.
func (f *Follower) pass(ctx context.Context) (Result, *pass, error) {
	const mostAttempts = 4
	for attempt := range mostAttempts {
		p := &pass{Job: f.job, relocked: attempt > 0}
		result, err := f.attempt(ctx, p)
		if !errors.Is(err, errRelock) {
			return result, p, err
		}
	}
	return Result{}, &pass{}, errors.New("the target's record of its replication slot keeps changing; check that its address always reaches the same server")
}

// attempt makes a pass under one lock on the target.
func (f *Follower) attempt(ctx context.Context, p *pass) (Result, error) {
	// The lock comes first, so that a run which had to wait does not apply a stale source.
	target, err := f.job.OpenTarget(ctx)
	if err != nil {
		return Result{}, err
	}
	defer target.Close()
	start := time.Now()
	// A slot that is dropped cannot be had back, so a run that is bound to be refused must not get that far.
	if f.job.Options.Reset {
		if err := write.CheckSettings(target, f.job.Options); err != nil {
			return Result{}, err
		}
	}
	p.Options.Recall(target.Describe())
	// A new first copy would undo all that was written to the target after a cutover.
	if found := target.Describe(); f.followsLog && found.State != nil && found.State.Capture.By == "" {
		return Result{}, found.Info.ErrorAt(0, errors.New("it was detached while this sync was running; stop the sync, or start it again to follow anew"))
	}
	if err := p.begin(ctx, target); err != nil {
		return Result{}, err
	}
	result, err := f.method.run(ctx, p)
	if err != nil {
		f.method.close()
		return Result{}, err
	}
	if !f.job.Options.DryRun {
		f.followsLog = f.job.By == byLog
		f.job.Options.Force = f.job.Options.Force && result.Backlog
		// A backlog may hold the comparison, which a failure of the next pass would otherwise call off.
		f.job.Options.Reset = false
		f.job.Options.Reconcile = f.job.Options.Reconcile && result.Backlog
	}
	if result.Lag == 0 {
		result.Lag = time.Since(start)
	}
	return result, nil
}

// Run brings the target up to date, in as many passes as its backlog takes, and adds them up.
func Run(ctx context.Context, job Job) (Result, error) {
	f, err := New(job)
	if err != nil {
		return Result{}, err
	}
	defer f.Close()
	total, err := f.Pass(ctx)
	for err == nil && total.Backlog && !job.Options.DryRun {
		var next Result
		if next, err = f.Pass(ctx); err != nil {
			return Result{}, fmt.Errorf("%w (the changes before these are committed)", err)
		}
		total.add(next)
	}
	return total, err
}

func (r *Result) add(next Result) {
	if next.Strategy != byLog {
		// A comparison counts every row, and finds those unchanged that the log has just written.
		next.Unchanged = max(next.Unchanged-r.Inserted-r.Updated, 0)
		r.Unchanged = 0
	}
	r.Inserted += next.Inserted
	r.Updated += next.Updated
	r.Deleted += next.Deleted
	r.Unchanged += next.Unchanged
	r.ColumnsAdded = append(r.ColumnsAdded, next.ColumnsAdded...)
	for name, count := range next.Columns {
		r.Columns[name] += count
	}
	for name, count := range next.Cascaded {
		if r.Cascaded == nil {
			r.Cascaded = map[string]int64{}
		}
		r.Cascaded[name] += count
	}
	r.Strategy = next.Strategy
	r.Lag = next.Lag
	r.Backlog = next.Backlog
}
