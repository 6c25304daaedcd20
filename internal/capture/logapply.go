package capture

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// apply commits the changes up to a mark.
func (l *logged) apply(ctx context.Context, p *pass, end engine.Position) (Result, error) {
	options := p.Options
	options.Capture.Position = end.String()
	options.Captured = func() state.Capture { return options.Capture }
	options.LoggedTable = l.table
	options.Reconcile = false
	result, err := apply.Feed(ctx, logFeed{l, end}, p.target, options)
	if err != nil {
		return Result{Result: apply.NothingDone(p.target, byLog)}, err
	}
	result.Strategy = byLog
	l.acknowledge(ctx, p, end)
	return Result{Result: result}, nil
}

// compare commits the table as its session sees it, which is at a mark.
func (l *logged) compare(ctx context.Context, p *pass, at engine.Position) (Result, error) {
	p.Options.Capture.Position = at.String()
	result, err := apply.Sync(ctx, l.table, p.target, p.Options)
	if err == nil {
		p.slots.inUse = at.Slot
		l.acknowledge(ctx, p, at)
	}
	return Result{Result: result}, err
}

// acknowledge follows the target's commit. If it fails, the next pass makes up for it.
func (l *logged) acknowledge(ctx context.Context, p *pass, mark engine.Position) {
	if p.Options.DryRun {
		return
	}
	if err := l.log.Acknowledge(ctx, mark); err != nil && ctx.Err() == nil {
		p.Options.Notify(fmt.Sprintf("the changes are committed, but the source keeps its log until the next run: %v", err))
	}
}

// logFeed is the changes from the stored mark to another.
type logFeed struct {
	source *logged
	end    engine.Position
}

func (f logFeed) Info() *source.Info { return f.source.table.Info() }
func (f logFeed) Close() error       { return f.source.table.Close() }

func (f logFeed) Properties() feed.Properties { return feed.Properties{} }

func (f logFeed) Read(ctx context.Context, emit func(*feed.Event) error) error {
	var stopped error
	err := f.source.log.Read(ctx, f.source.from, f.end, func(e *feed.Event) error {
		stopped = emit(e)
		return stopped
	})
	if err != nil && stopped == nil {
		return f.source.failed(err)
	}
	return err
}
