package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/dedup"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Feed carries a feed, which it closes, into the target. Cells that were not sent
// are copied down from the target's rows.
//
// A feed with Options.Captured is a log. Nothing of it is skipped, and its events that
// share a position are one transaction, which makes at most one version of a key.
func Feed(ctx context.Context, events feed.Feed, target write.Target, options layout.Options) (Result, error) {
	const strategy = "feed"
	closeSource := sync.OnceValue(events.Close)
	defer closeSource() //nolint:errcheck // a run that gets that far reports it
	if events.Properties().IsEmpty {
		return NothingDone(target, strategy), nil
	}
	if len(events.Info().Columns) == 0 {
		rejects := rebuild.NewRejects(options.Rejects, events, options.Notify)
		if err := rebuild.RejectRowless(ctx, events, rejects); err != nil {
			return Result{}, err
		}
		result := NothingDone(target, strategy)
		result.Rejected = rejects.Count()
		return result, nil
	}
	var described source.Table = source.NewProduced(events.Info(), source.NoRows)
	if options.LoggedTable != nil {
		described = options.LoggedTable
	}
	options.Partial = true
	options.Stated = options.Captured == nil
	options.CopiesDown = options.Captured == nil
	r, err := newRun(ctx, described, closeSource, target, options)
	if err != nil {
		return Result{}, err
	}
	defer r.Close()
	if !r.Stated && r.Stored != nil && slices.ContainsFunc(r.Columns, func(own layout.Column) bool { return own.Missing && own.Fed != layout.None }) {
		return Result{}, &engine.Gap{Reason: "the target lacks a column, which the log would fill only in the rows that changed"}
	}
	f := r.newFeeder(ctx, events)
	defer f.close()
	if err := f.run(ctx, events); err != nil {
		return Result{}, err
	}
	result, err := r.finish(ctx, strategy)
	if err == nil {
		result.Rejected = f.rejects.Count()
	}
	return result, err
}

// feeder has a feed rebuilt against the target, and hands the whole rows to a fold's policy.
type feeder struct {
	*fold
	ahead     lookAhead
	rebuilder *rebuild.Rebuilder
	rejects   *rebuild.Rejects
	// detector is nil for a log.
	detector *dedup.FeedDetector
}

func (r *run) newFeeder(ctx context.Context, events feed.Feed) *feeder {
	memory := r.Limits.Memory
	f := &feeder{fold: r.newFold(memory / 4)}
	f.checks = true
	f.rejects = rebuild.NewRejects(r.Rejects, events, r.Notify)
	f.ahead = lookAhead{fold: f.fold, rows: r.Limits.NewList()}
	want := func(image []byte) error { return cmp.Or(f.policy.NoteKey(f.keys, image), f.ahead.poll(ctx)) }
	options := rebuild.Options{
		Plan: r.Plan, Converter: r.NewFeedConverter(), Limits: r.Limits.WithMemory(memory / 3 * 2), OnKey: want, Notify: r.Notify,
		// A log is never wrong about its own rows, so it has no conflicts.
		Force:        r.Force || !r.Stated,
		KeepsDeleted: true, DeletesUnmarked: r.Settings.Leaves, Rejects: f.rejects,
		Remedy: "check that no earlier window is missing, set the record aside with --rejects FILE, or pass --force",
	}
	if r.Stated && !r.Found.IsFile {
		options.SetAside = &r.Settings.SetAside
	}
	for place, own := range r.Columns {
		if own.Missing && r.Found.Exists {
			options.Unchecked = append(options.Unchecked, place)
		}
	}
	f.rebuilder = rebuild.New(options)
	if r.Stated {
		f.detector = dedup.NewForFeed(r.Settings.Windows, events, r.Limits.WithMemory(memory/3))
	}
	return f
}

func (f *feeder) close() {
	f.ahead.close()
	f.fold.close()
	f.rebuilder.Close()
	if f.detector != nil {
		f.detector.Close()
	}
}

func (f *feeder) run(ctx context.Context, events feed.Feed) error {
	r := f.job
	pass := rebuild.ReplayOptions{Emit: f.newCollector()}
	retention, err := r.guardRetention(ctx, events)
	if err != nil {
		return err
	}
	var observe func(*feed.Event) error
	if f.detector != nil {
		observe = f.detector.AddEvent
	}
	if err := f.rebuilder.ReadFeed(ctx, events, observe); err != nil {
		return err
	}
	var found *dedup.Result
	if f.detector == nil {
		r.Settings.Capture = r.Captured()
	} else {
		if found, err = r.detect(ctx, f.detector.Detector); err != nil {
			return err
		}
		// Without windows on record, as after a sync, an old record cannot be told from a new one.
		r.Order.KeysContinue = events.Properties().KeysArriveInOrder && len(r.Settings.Windows) > 0
		pass.Skip = found.IsDuplicate
		if err := retention.check(ctx, found.Duplicates > 0); err != nil {
			return err
		}
	}
	if err := f.loadBase(ctx); err != nil {
		return err
	}
	replayed, err := f.rebuilder.Replay(ctx, pass)
	if _, conflicts := errors.AsType[*rebuild.ConflictError](err); conflicts && f.policy.IsFile {
		// A file remembers no position, so only its rows can show a replay.
		if applied, checkErr := f.rebuilder.AlreadyApplied(ctx); applied && checkErr == nil {
			r.Notify(r.Info.Name + ": it is already as the feed leaves it")
			r.Omitted = f.rebuilder.KeyCount()
			return nil
		}
	}
	if err != nil {
		return err
	}
	r.Omitted += replayed.AbsentDeletes
	if found != nil {
		r.Settings.Windows = found.Windows(replayed.Rejected)
	}
	if r.Stated && !r.Found.IsFile {
		r.Settings.SetAside = replayed.SetAside
	}
	return f.decide(ctx)
}

// detect finds the records that were applied before, and counts them as unchanged.
func (r *run) detect(ctx context.Context, detector *dedup.Detector) (*dedup.Result, error) {
	info := r.source.Info()
	found, err := detector.Detect(ctx, r.Force, func(note string) { r.Notify(info.Name + ": " + note) })
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	r.Omitted += found.Duplicates
	r.Order = decide.Order{IsLog: true, Continues: found.Continues}
	return found, nil
}

func (f *feeder) loadBase(ctx context.Context) error {
	r := f.job
	if err := f.ahead.wait(); err != nil {
		return err
	}
	if r.Found.Table != nil {
		if err := f.rebuilder.SampleBase(ctx, r.Found.Table); err != nil {
			return r.Info.ErrorAt(0, err)
		}
	}
	current, err := f.ahead.read(ctx, f.rebuilder.Truncates())
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	base := rebuild.Base{Rows: current}
	if r.DeletedAt != layout.None {
		base.IsDeleted = func(row *record.Record) bool {
			_, isNull := row.Cell(r.DeletedAt)
			return !isNull
		}
	}
	if f.policy.IsFile {
		base.Untouched = func(row []byte, line int64) error {
			f.policy.Begin(row, true)
			return f.policy.Finish(line)
		}
	}
	return f.rebuilder.LoadBase(ctx, base)
}
