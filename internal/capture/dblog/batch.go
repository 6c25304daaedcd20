package dblog

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/compare"
	"github.com/rowdrift/rowdrift/internal/capture/feeds"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/source"
)

// comparison is a batch that compares the table as the reader's session sees it, which is at a position.
func (s *Source) comparison(a *attempt, at engine.Position, reconcile bool) *capture.Batch {
	changes := &compare.Changes{Table: s.reader.table, Target: a.Target, Reconcile: reconcile, Position: s.reader.captureAt(at)}
	return &capture.Batch{Changes: []capture.Changes{changes}}
}

// logUntil is a batch of the log from the stored position to another, after which a step is due.
func (s *Source) logUntil(a *attempt, end engine.Position, then step) *capture.Batch {
	then.after = end.String()
	s.afterCommit = then
	changes := logChanges{
		Changes: feeds.FromLog(logFeed{s.reader, end}, s.reader.table, a.Target, s.reader.captureAt(end)),
		onGap:   func(gap *engine.Gap) { s.meetGap(a, gap) },
	}
	return &capture.Batch{Changes: []capture.Changes{changes}, More: then.phase != streaming}
}

// logChanges starts the pass again if the log turns out to have a gap.
type logChanges struct {
	capture.Changes
	onGap func(*engine.Gap)
}

func (c logChanges) Read(ctx context.Context, planner *plan.Planner) (capture.Summary, error) {
	summary, err := c.Changes.Read(ctx, planner)
	if gap := gapIn(err); gap != nil {
		c.onGap(gap)
		return summary, capture.ErrAgain
	}
	return summary, err
}

func gapIn(err error) *engine.Gap {
	if errors.Is(err, rebuild.ErrUnsent) {
		return &engine.Gap{Reason: "the log has part of a row that the target lacks"}
	}
	gap, _ := errors.AsType[*engine.Gap](err)
	return gap
}

// logFeed is the changes from the stored position to another.
type logFeed struct {
	reader *reader
	end    engine.Position
}

func (f logFeed) Info() *source.Info          { return f.reader.table.Info() }
func (f logFeed) Properties() feed.Properties { return feed.Properties{} }
func (f logFeed) Close() error                { return f.reader.table.Close() }

func (f logFeed) Read(ctx context.Context, emit func(*feed.Event) error) error {
	var stopped error
	err := f.reader.log.Read(ctx, f.reader.from, f.end, func(e *feed.Event) error {
		stopped = emit(e)
		return stopped
	})
	if err != nil && stopped == nil {
		return f.reader.failed(err)
	}
	return err
}
