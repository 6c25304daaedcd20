// Package dblog is --by log: a source that follows a table through its database's log.
//
// It also owns what that keeps on the source, a replication slot, from the first copy to a detach.
package dblog

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// phase is what the next batch is.
//
// A comparison would skip the versions that are still in the log. So where one is due,
// the log is first applied as far as it can be read, and the comparison is the batch after that:
//
//	streaming ──the log has a gap──────────► draining ──► resyncing ──► streaming
//	streaming ──--reconcile, or DDL────────► reconciling ──► streaming
//	streaming ──no position, or a void one─► (a first copy) ──► streaming
type phase uint8

const (
	// streaming applies the log from the stored position to its end.
	streaming phase = iota
	// draining applies the log up to a gap.
	draining
	// resyncing gives up the log so far, and compares the table at a new position.
	resyncing
	// reconciling compares with a snapshot that the last batch has applied the log up to.
	reconciling
)

// step is a phase with what it needs. It holds only while the target's position is still after.
type step struct {
	phase phase
	after string
	// gap is set for draining and resyncing.
	gap *engine.Gap
	// snapshot, which sees the table at snapshotAt, is set for reconciling.
	snapshot   *reader
	snapshotAt engine.Position
}

func (s step) close() {
	if s.snapshot != nil {
		s.snapshot.close()
	}
}

// Source is a capture.Source for one table.
type Source struct {
	moved, copied bool
	// due is the step of the next batch, and afterCommit the one that is due once the present batch has committed.
	due, afterCommit step
	// reader is that of the present batch.
	reader *reader
	// last is the latest attempt of the present pass, and relocks counts those that ended in errRelock.
	last    *attempt
	relocks int
	// hasCommitted is set by the first Ack.
	hasCommitted bool
}

// New takes --moved and --copied, which say what has become of a target whose replication slot was made elsewhere. See slotRecord.
func New(moved, copied bool) *Source { return &Source{moved: moved, copied: copied} }

// attempt is a pass under one lock on the target.
type attempt struct {
	capture.Table
	moved, copied bool
	// stored is what the last pass committed. It is empty after --reset.
	stored state.Capture
	// slots is nil for a target that is not in a database, and is then refused.
	slots *slotRecord
	// relocked is set if the pass has started over after errRelock.
	relocked bool
}

// Next fulfils capture.Source.
func (s *Source) Next(ctx context.Context, tables []capture.Table) (*capture.Batch, error) {
	const mostRelocks = 3
	a, err := s.begin(ctx, tables[0])
	if err != nil {
		return nil, err
	}
	batch, err := s.takeStep(ctx, a)
	if !errors.Is(err, errRelock) {
		return batch, err
	}
	s.Close()
	s.relocks++
	if s.relocks > mostRelocks {
		return nil, errors.New("the target's record of its replication slot keeps changing; check that its address always reaches the same server")
	}
	return nil, capture.ErrAgain
}

// begin reads what the locked target has on record.
func (s *Source) begin(ctx context.Context, t capture.Table) (_ *attempt, err error) {
	if err := t.CheckReset(); err != nil {
		return nil, err
	}
	// A new first copy would undo all that was written to the target after a cutover.
	if s.hasCommitted && t.Target.State != nil && t.Target.State.Capture.By == "" {
		return nil, t.Target.Info.ErrorAt(0, errors.New("it was detached while this sync was running; stop the sync, or start it again to follow anew"))
	}
	a := &attempt{Table: t, moved: s.moved, copied: s.copied, relocked: s.relocks > 0}
	if a.stored, a.slots, err = loadRecord(ctx, t.Target); err != nil {
		return nil, err
	}
	if t.Options.Table.Reset {
		a.stored = state.Capture{}
	}
	s.last = a
	return a, nil
}

func (s *Source) takeStep(ctx context.Context, a *attempt) (_ *capture.Batch, err error) {
	due := s.due
	s.due = step{}
	if due.after != a.stored.Position {
		due.close()
		due = step{}
	}
	if due.phase == reconciling {
		s.reader = due.snapshot
		return s.comparison(a, due.snapshotAt, true), nil
	}
	if s.reader, err = openReader(ctx, a); err != nil {
		return nil, err
	}
	switch {
	case due.phase == resyncing:
		return s.resync(ctx, a, due.gap)
	case !s.reader.resumes:
		return s.resync(ctx, a, nil)
	case due.phase == draining:
		return s.drain(a, due.gap), nil
	}
	return s.stream(ctx, a)
}

func (s *Source) stream(ctx context.Context, a *attempt) (*capture.Batch, error) {
	end, err := s.reader.log.End(ctx, s.reader.from)
	if gap, isGap := errors.AsType[*engine.Gap](err); isGap {
		return s.resync(ctx, a, gap)
	}
	if err != nil {
		return nil, s.reader.failed(err)
	}
	digestsAreStale := a.Options.Table.HashColumn != "" && a.Target.Stored().Hash.Version == 0
	switch {
	case end.Definition != s.reader.from.Definition:
		a.FallBack("the table's definition or its partitions have changed")
	case !a.Options.Reconcile && !digestsAreStale:
		return s.logUntil(a, end, step{}), nil
	}
	if a.Options.Run.DryRun {
		return s.resync(ctx, a, nil)
	}
	return s.prepareReconcile(ctx, a)
}

// prepareReconcile takes a snapshot and applies the log up to it.
func (s *Source) prepareReconcile(ctx context.Context, a *attempt) (*capture.Batch, error) {
	snapshot, err := openReader(ctx, a)
	if err != nil {
		return nil, err
	}
	at, err := snapshot.log.BeginSnapshot(ctx, s.reader.from.Slot, true)
	if err != nil {
		snapshot.close()
		return nil, s.reader.failed(err)
	}
	// The stored definition stays as it is until the comparison has committed.
	end := s.reader.from
	end.Offset = at.Offset
	return s.logUntil(a, end, step{phase: reconciling, snapshot: snapshot, snapshotAt: at}), nil
}

func (s *Source) drain(a *attempt, gap *engine.Gap) *capture.Batch {
	end := s.reader.from
	end.Offset = gap.ReadableUntil
	return s.logUntil(a, end, step{phase: resyncing, gap: gap})
}

// meetGap decides what follows a batch that could not be read to its end.
func (s *Source) meetGap(a *attempt, gap *engine.Gap) {
	next := step{phase: draining, after: a.stored.Position, gap: gap}
	switch {
	case s.afterCommit.phase == resyncing:
		// Not even the log before an earlier gap can be applied.
		next.phase = resyncing
		next.gap = s.afterCommit.gap
	case gap.ReadableUntil == "" || a.Options.Run.DryRun:
		next.phase = resyncing
	}
	s.Close()
	s.due = next
}

// resync is also the first copy. gap is nil unless one is the reason for it.
func (s *Source) resync(ctx context.Context, a *attempt, gap *engine.Gap) (*capture.Batch, error) {
	if gap != nil {
		a.FallBack(gap.Reason)
	}
	if a.Options.Run.DryRun {
		return s.comparison(a, engine.Position{}, a.Options.Reconcile), nil
	}
	// The comparison may yet be refused, as for a forgotten --scd. A slot that is still good
	// stays as it is until the commit, so that a corrected run finds every version in it.
	r := s.reader
	keepsSlot := false
	if gap == nil && r.slot != "" && r.slot == r.from.Slot {
		found, err := r.gapAfter(ctx, r.from)
		if err != nil {
			return nil, err
		}
		keepsSlot = found == nil
	}
	at, err := r.log.BeginSnapshot(ctx, r.slot, keepsSlot)
	if err != nil {
		return nil, r.failed(err)
	}
	return s.comparison(a, at, a.Options.Reconcile), nil
}

// Ack lets the source's server discard its log. If that fails, the next pass makes up for it.
func (s *Source) Ack(ctx context.Context, committed []state.Checkpoint) {
	at, _ := engine.ParsePosition(committed[0].Capture.Position) // a batch has made it
	s.hasCommitted = true
	s.last.slots.inUse = at.Slot
	if err := s.reader.log.Acknowledge(ctx, at); err != nil && ctx.Err() == nil {
		s.last.Options.Run.Notify(fmt.Sprintf("the changes are committed, but the source keeps its log until the next run: %v", err))
	}
	s.due = s.afterCommit
	s.afterCommit = step{}
	s.closeReader()
}

// Cleanup drops the slots that are not in use, unless a server is known not to answer.
func (s *Source) Cleanup(ctx context.Context, lock target.Locker, failure error) error {
	s.closeReader()
	if s.last != nil && !engine.IsOutage(failure) && !wait.GaveWayToSilence(failure) {
		s.last.dropUnusedSlots(ctx, lock)
	}
	s.last = nil
	s.relocks = 0
	return nil
}

// Close leaves the source streaming. Whatever made another step due is then found again.
func (s *Source) Close() {
	s.closeReader()
	s.due.close()
	s.afterCommit.close()
	s.due = step{}
	s.afterCommit = step{}
}

func (s *Source) closeReader() {
	if s.reader != nil {
		s.reader.close()
		s.reader = nil
	}
}
