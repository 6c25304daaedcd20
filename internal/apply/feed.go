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
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/feed/envelope"
	"github.com/rowdrift/rowdrift/internal/ledger"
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
	if envelopes, ok := events.(*envelope.Feed); ok && envelopes.IsEmpty() {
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
		result.Rejected = f.rebuilder.Rejects.Count()
	}
	return result, err
}

// feeder has a feed rebuilt against the target, and hands the whole rows to a fold's policy.
type feeder struct {
	*fold
	ahead     lookAhead
	rebuilder *rebuild.Rebuilder
	// ledger is nil for a log.
	ledger *ledger.Ledger
}

func (r *run) newFeeder(ctx context.Context, events feed.Feed) *feeder {
	memory := r.Limits.Memory
	f := &feeder{fold: r.newFold(memory / 4)}
	f.checks = true
	f.ahead = lookAhead{fold: f.fold, rows: r.Limits.NewList()}
	want := func(image []byte) error { return cmp.Or(f.policy.NoteKey(f.keys, image), f.ahead.poll(ctx)) }
	options := rebuild.Options{
		Plan: r.Plan, Converter: r.NewFeedConverter(), Limits: r.Limits.WithMemory(memory / 3 * 2), Want: want, Notify: r.Notify,
		// A log is never wrong about its own rows, so it has no conflicts.
		Force:        r.Force || !r.Stated,
		KeepsDeleted: true, Stale: r.Settings.Leaves, Rejects: rebuild.NewRejects(r.Rejects, events, r.Notify),
		Remedy: "check that no earlier window is missing, set the record aside with --rejects FILE, or pass --force",
	}
	if r.Stated && !r.Found.IsFile {
		options.Held = rebuild.NewHeld(r.Settings.SetAside)
	}
	for place, own := range r.Columns {
		if own.Missing && r.Found.Exists {
			options.Unchecked = append(options.Unchecked, place)
		}
	}
	f.rebuilder = rebuild.New(options)
	if r.Stated {
		f.ledger = ledger.New(r.Settings.Windows, r.Limits.WithMemory(memory/3))
		facts := feed.FactsOf(events)
		f.ledger.KeysArriveInOrder = facts.KeysArriveInOrder
		f.ledger.Table = facts.Table
	}
	return f
}

func (f *feeder) close() {
	f.ahead.close()
	f.fold.close()
	f.rebuilder.Close()
	if f.ledger != nil {
		f.ledger.Close()
	}
}

func (f *feeder) run(ctx context.Context, events feed.Feed) error {
	r := f.job
	pass := rebuild.Pass{Emit: f.newCollector()}
	retention, err := r.guardRetention(ctx, events)
	if err != nil {
		return err
	}
	if err := f.rebuilder.Spool(ctx, events, f.newObserver(events)); err != nil {
		return err
	}
	if f.ledger == nil {
		r.Settings.Capture = r.Captured()
	} else if err := r.settle(ctx, f.ledger); err != nil {
		return err
	} else {
		pass.Skips = f.ledger.Skips
		if err := retention.check(ctx, f.ledger.Skipped > 0); err != nil {
			return err
		}
	}
	if err := f.loadBase(ctx); err != nil {
		return err
	}
	err = f.rebuilder.Replay(ctx, pass)
	if _, conflicts := errors.AsType[*rebuild.Conflict](err); conflicts && f.policy.IsFile {
		// A file remembers no position, so only its rows can show a replay.
		if applied, checkErr := f.rebuilder.WereApplied(ctx); applied && checkErr == nil {
			r.Notify(r.Info.Name + ": it is already as the feed leaves it")
			r.Omitted = f.rebuilder.Keys()
			return nil
		}
	}
	if err != nil {
		return err
	}
	r.Omitted += f.rebuilder.Absent
	if f.ledger != nil {
		r.Settings.Windows = f.ledger.Windows(f.rebuilder.Rejects.Count())
	}
	if held := f.rebuilder.Held; held != nil {
		r.Settings.SetAside = held.Stored()
	}
	return f.decide(ctx)
}

// settle has a ledger find the records that were applied before, and counts them as unchanged.
func (r *run) settle(ctx context.Context, book *ledger.Ledger) error {
	info := r.source.Info()
	if err := book.Settle(ctx, r.Force, func(note string) { r.Notify(info.Name + ": " + note) }); err != nil {
		return info.ErrorAt(0, err)
	}
	r.Omitted += book.Skipped
	// Without windows on record, as after a sync, an old record cannot be told from a new one.
	r.Order = decide.Order{IsLog: true, Continues: book.Continues, KeysContinue: book.KeysArriveInOrder && len(r.Settings.Windows) > 0}
	return nil
}

// newObserver notes each event in the ledger.
func (f *feeder) newObserver(events feed.Feed) func(*feed.Event) error {
	if f.ledger == nil {
		return nil
	}
	digester := ledger.NewDigester(events.Info())
	var order []byte
	note := func(book *ledger.Ledger, e *feed.Event) error {
		// Which NULLs an insert or an old image has can depend on the other records of its window.
		digest := digester.Add(uint64(e.Op), e.Before.Record, func(column int, null bool) bool { return !null && e.Before.Has(column) })
		digest = digester.Add(digest, e.After.Record, func(column int, null bool) bool { return e.After.Has(column) && (!null || e.Op == feed.Update) })
		order = rebuild.AppendOrder(order[:0], e)
		return book.Note(order, e.Position, e.At, digest)
	}
	var former *ledger.Ledger
	if feed.FactsOf(events).HasFormer {
		former = f.ledger.Former(f.job.Limits.WithMemory(f.job.Limits.Memory / 8))
	}
	return func(e *feed.Event) error {
		if err := note(f.ledger, e); err != nil || former == nil {
			return err
		}
		return note(former, cmp.Or(e.Former, e))
	}
}

func (f *feeder) loadBase(ctx context.Context) error {
	r := f.job
	if err := f.ahead.wait(); err != nil {
		return err
	}
	if r.Found.Table != nil {
		if err := f.rebuilder.FetchExamples(ctx, r.Found.Table); err != nil {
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
