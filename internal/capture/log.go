package capture

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/state"
)

const byLog = state.ByLog

// logFollower is --by log. A comparison would skip the versions that are still in the
// log, so where one is due, a pass first applies what it can and leaves the rest to the next.
type logFollower struct {
	// next is that rest. It holds only while the stored position is after.
	next  func(context.Context, *pass) (Result, error)
	after string
	// held is a snapshot that next compares with.
	held *logged
}

func newLog(job *Job) (method, error) {
	if job.Where != "" {
		return nil, errors.New("--where cannot be applied to a log; leave it out, or use --by rowversion or --by column:NAME")
	}
	return &logFollower{}, nil
}

func (f *logFollower) close() {
	if f.held != nil {
		f.held.close()
	}
	*f = logFollower{}
}

func (f *logFollower) run(ctx context.Context, p *pass) (Result, error) {
	if next := f.next; next != nil && f.after == p.stored.Position {
		f.next = nil
		return next(ctx, p)
	}
	f.close()
	return withLog(ctx, p, func(source *logged) (Result, error) { return f.follow(ctx, p, source) })
}

// then leaves some work to the next pass, given the position that this one leaves stored.
func (f *logFollower) then(done Result, position string, next func(context.Context, *pass) (Result, error)) (Result, error) {
	f.next = next
	f.after = position
	done.Backlog = true
	return done, nil
}

func (f *logFollower) follow(ctx context.Context, p *pass, source *logged) (Result, error) {
	if !source.resumes {
		return source.restart(ctx, p, nil)
	}
	end, err := source.log.End(ctx, source.from)
	if gap, isGap := errors.AsType[*engine.Gap](err); isGap {
		return source.restart(ctx, p, gap)
	} else if err != nil {
		return Result{}, source.failed(err)
	}
	if end.Definition != source.from.Definition {
		p.fallBack("the table's definition or its partitions have changed")
	} else if !p.Options.Reconcile && (p.Options.HashColumn == "" || write.Stored(p.target).Hash.Version != 0) {
		result, err := source.apply(ctx, p, end)
		return f.bridge(ctx, p, result, err)
	}
	if p.Options.DryRun {
		return source.restart(ctx, p, nil)
	}
	return f.reconcile(ctx, p, source)
}

// reconcile takes a snapshot and applies the log up to it. The next pass compares.
func (f *logFollower) reconcile(ctx context.Context, p *pass, source *logged) (_ Result, err error) {
	if f.held, err = openLog(ctx, p); err != nil {
		return Result{}, err
	}
	joined, err := f.held.log.BeginSnapshot(ctx, source.from.Slot, true)
	if err != nil {
		return Result{}, source.failed(err)
	}
	// The stored form stays as it is until the comparison has committed.
	end := source.from
	end.Offset = joined.Offset
	result, err := source.apply(ctx, p, end)
	if err != nil {
		f.close()
		return f.bridge(ctx, p, result, err)
	}
	captured := p.Options.Capture
	return f.then(result, end.String(), func(ctx context.Context, p *pass) (Result, error) {
		defer f.close()
		p.Options.Capture = captured
		p.Options.Reconcile = true
		return f.held.compare(ctx, p, joined)
	})
}

// bridge takes the outcome of applying the log. At a gap, the next pass applies what lies
// before it, and the one after that compares.
func (f *logFollower) bridge(ctx context.Context, p *pass, result Result, err error) (Result, error) {
	gap := gapIn(err)
	if gap == nil {
		return result, err
	}
	reconciles := p.Options.Reconcile
	restart := func(ctx context.Context, p *pass) (Result, error) {
		p.Options.Reconcile = reconciles
		return withLog(ctx, p, func(source *logged) (Result, error) { return source.restart(ctx, p, gap) })
	}
	if p.Options.DryRun {
		return restart(ctx, p)
	}
	if gap.ReadableUntil == "" {
		return f.then(result, p.stored.Position, restart)
	}
	return f.then(result, p.stored.Position, func(ctx context.Context, p *pass) (Result, error) {
		return withLog(ctx, p, func(source *logged) (Result, error) {
			end := source.from
			end.Offset = gap.ReadableUntil
			if !source.resumes {
				return source.restart(ctx, p, nil)
			}
			result, err := source.apply(ctx, p, end)
			if gapIn(err) != nil {
				return f.then(result, p.stored.Position, restart)
			} else if err != nil {
				return Result{}, err
			}
			return f.then(result, end.String(), restart)
		})
	})
}

func gapIn(err error) *engine.Gap {
	if errors.Is(err, rebuild.ErrUnsent) {
		return &engine.Gap{Reason: "the log has part of a row that the target lacks"}
	}
	gap, _ := errors.AsType[*engine.Gap](err)
	return gap
}
