// Package follow is --by log: it keeps any number of tables in step with one log. A single table is a stream of one.
//
// It decides what is written next, and package replicate writes it. That is either a batch of the log, for all the
// tables that the batch touches, or a copy of one table or of a range of its keys.
//
// # Offsets
//
// Each table has an offset: the target has all its transactions before that, and none after. The log is read from the
// least of them, and the source may discard it up to there. Tables with the same offset agree with each other. They are
// "in step", and their offset is stored once, in the stream's row, so that a commit writes only the tables that changed.
//
// # Copies
//
// A copy is also how a table is compared again. It would skip the versions that are still in the log, so the log goes first:
//
//	apply the log to its end ──► take a snapshot ──► apply the log up to that ──► copy ──► apply the log …
//
// A table keeps the snapshot's offset while it is copied. If the others go on meanwhile, it then catches up, alone:
//
//	offset      100        200                 300
//	orders      streaming  streaming ────────► streaming ──►
//	invoices    -          copying   catches up, in step ──►
//
// # Failures
//
// Nothing counts but what the target has committed. After any failure the Stream forgets all, and starts from the stored state.
package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/database"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Job is a source's tables, and the target that follows them.
type Job struct {
	// From and To are one table each, or two schemas if List is set.
	From, To open.Request
	// Options are those of the one table. For schemas, only Run counts here.
	Options mapping.Options
	// List is called at the start, and whenever the source's schema has got a table.
	List func(context.Context) (Listing, error)
	// Lock, if set, stands in for the lock on the one table.
	Lock target.Locker
	// Moved and Copied say what has become of a target whose replication slot was made elsewhere.
	Moved, Copied bool
	// Every is the interval between passes, or 0 for a run that ends once it has caught up.
	Every time.Duration
	// Wait bounds the waits for locks.
	Wait wait.Limit
	// Observe, if set, is told how the stream stands: after each pass, and now and then during a copy. Calls never overlap.
	Observe func(Report)
}

// Listing is the tables of two schemas.
type Listing struct {
	Tables []Table
	// Keys are the target's foreign keys.
	Keys []engine.ForeignKey
}

// Table is one that the source has, or the target, or both.
type Table struct {
	// Name has no schema. Source is empty if only the target has the table.
	Name   string
	Source address.TableName
	// Stored is its name in the target.
	Stored   string
	From, To open.Request
	Options  mapping.Options
	// Group is the same for tables that Keys tie, and else 0.
	Group int
	// IsLeftOut is set if the run does not choose it, and IsExcluded if the run says so in as many words.
	IsLeftOut, IsExcluded bool
	// Refusal, if set, is why it cannot be written.
	Refusal error
}

// Stream runs the passes of a job. It must be closed.
type Stream struct {
	job Job
	// until, if set, is an offset at which a stream of one stops, without any copy.
	until string
	// connection is the target's, apart from copies.
	connection database.Connection
	// run is nil before the first pass, and after a failure.
	*run
	// caughtUp has the tables for which Reset, Reconcile and Force no longer hold.
	caughtUp map[string]bool
	// wasStored has those that an earlier run of this Stream knew to be in the stream.
	wasStored map[string]bool
	// hasCommitted is set once the stream is known to be on record in the target.
	hasCommitted bool
	// results are those of the present pass, by the table's name.
	results map[string]*Result
	// measured is where the log was last measured, and warnedAt is when that last gave a warning.
	measured engine.Position
	warnedAt time.Time
}

// run is all that a Stream knows of its source and its target.
type run struct {
	log engine.Log
	// slot is empty in an engine without slots. slotHolds is false until one has been created, or found in order.
	slot      string
	slotHolds bool
	// hasUnusedSlots is set if the target has slots on record that its position is not in, as during a first copy.
	hasUnusedSlots bool
	// lostReason says why the stream's stored position does not hold, if so.
	lostReason string
	// slotReader is how the slot was claimed.
	slotReader slot.Reader
	// schema is the target's. row is nil for one table, whose own state holds all.
	schema string
	row    *state.Stream
	// offset is that of the tables which are in step.
	offset  string
	members []*member
	keys    []engine.ForeignKey
	// hasOneWriter is set if the target takes one transaction at a time.
	hasOneWriter bool
	isLake       bool
	// listedAt is an offset before which every table of the source was in the last listing.
	listedAt   string
	listedTime time.Time
	// reader is nil until the log is next read.
	reader *reader
	// snapshot waits for the log to be applied up to it, and copying is what is then done with it.
	snapshot *snapshot
	copying  *copying
	// hasFailed is set while the run is cleaned up after.
	hasFailed bool
	// mustPublish is set if the publication has a table too many.
	mustPublish bool
	// hasSkippedLog is set if some of the log since the last listing was not read, or not to the end. It may have told of a new table.
	hasSkippedLog bool
	// copyLock is set while the run holds it. See holdCopyLock.
	copyLock *locked
	// acknowledges is set if the source has yet to be told of a commit.
	acknowledges bool
	progress     state.Progress
	// writtenAt is when the position was last stored, and measuredAt when the log was last measured.
	writtenAt, measuredAt time.Time
}

// New connects to nothing.
func New(job Job) *Stream {
	return &Stream{job: job, caughtUp: map[string]bool{}, wasStored: map[string]bool{}}
}

// Close stops any copy, and ends the connections.
func (s *Stream) Close() {
	s.forget()
	s.connection.Close()
}

// Reopen has the next pass start from the stored state and a new listing, as it must once the target has other foreign keys.
func (s *Stream) Reopen() { s.forget() }

func (s *Stream) forget() {
	if s.run == nil {
		return
	}
	if s.copying != nil {
		s.copying.stop()
	}
	if s.snapshot != nil {
		s.snapshot.Close()
	}
	s.releaseCopyLock()
	s.closeReader()
	if s.log != nil {
		s.log.Close()
	}
	for _, m := range s.members {
		s.wasStored[m.Name] = s.wasStored[m.Name] || isStored(m) && !m.IsLeftOut
	}
	s.run = nil
}

func (s *Stream) isOneTable() bool { return s.job.List == nil }

func (s *Stream) isDryRun() bool { return s.job.Options.Run.DryRun }

func (s *Stream) notify(note string) { s.job.Options.Run.Notify(note) }

// errStale has a pass start again from the stored state, which another run or program has changed.
var errStale = errors.New("the target keeps changing under this run; check that no other run writes the same tables")

// Pass commits one batch of the log, or makes the copies that are due. After an error it may be called again.
func (s *Stream) Pass(ctx context.Context) (Outcome, error) {
	s.results = map[string]*Result{}
	var more bool
	err := s.job.Wait.StartOver(ctx, func() (err error) {
		more, err = s.tryPass(ctx)
		return err
	})
	outcome := s.outcome(more)
	if err != nil {
		s.measureAfter(ctx, err)
		return outcome, err
	}
	s.observe()
	return outcome, nil
}

func (s *Stream) tryPass(ctx context.Context) (more bool, err error) {
	const mostTries = 5
	for try := 1; ; try++ {
		wasOpen := s.run != nil
		if more, err = s.step(ctx); err == nil {
			if s.run != nil && !s.needsCopyLock() {
				s.releaseCopyLock()
			}
			return more, nil
		}
		// A connection may have been ended since the last pass: by a restart, or by a detach.
		wasCut := wasOpen && errors.Is(err, errReading) && !wait.IsTransient(err)
		if try == mostTries || ctx.Err() != nil || !wasCut && !errors.Is(err, errStale) {
			s.cleanUpAfter(ctx, err)
			return false, err
		}
		s.forget()
	}
}

// step reports whether another is due at once.
func (s *Stream) step(ctx context.Context) (more bool, err error) {
	if s.run == nil {
		if err := s.open(ctx); err != nil {
			return false, err
		}
	}
	if s.isDryRun() {
		return false, s.dryRun(ctx)
	}
	if err := s.holdCopyLock(ctx); err != nil {
		return false, err
	}
	if s.copying != nil && s.copying.isDone() {
		if err := s.finishCopies(ctx); err != nil {
			return false, err
		}
	}
	if s.snapshot != nil && s.hasReachedSnapshot() {
		return s.copyTables(ctx)
	}
	if s.readsLog() {
		hasBacklog, err := s.applyNext(ctx)
		if err != nil || hasBacklog || s.snapshot != nil {
			return true, err
		}
	}
	if s.copying != nil || !s.needsSnapshot() {
		s.noteCaughtUp()
		if s.copying == nil && s.offset != "" {
			// An earlier run may have ended between its copies and this.
			s.dropUnusedSlots(ctx)
		}
		return false, nil
	}
	return s.beginCopies(ctx)
}

// beginCopies follows the end of the log. The pass ends before the copies if it has applied any of that log.
func (s *Stream) beginCopies(ctx context.Context) (more bool, err error) {
	if err := s.holdCopyLock(ctx); err != nil {
		return false, err
	}
	if err := s.takeSnapshot(ctx); err != nil || s.snapshot == nil {
		return s.needsSnapshot(), err
	}
	if !s.readsLog() {
		return s.copyTables(ctx)
	}
	_, err = s.applyNext(ctx)
	return true, err
}

// noteCaughtUp ends the options that hold only until a table has caught up once.
func (s *Stream) noteCaughtUp() {
	for _, m := range s.members {
		if !s.caughtUp[m.Name] && !m.needsCopy() {
			s.caughtUp[m.Name] = true
			m.dropOneTimeOptions()
		}
	}
}

// Run brings the target up to date, in as many passes as that takes, and adds them up.
func Run(ctx context.Context, job Job) (Outcome, error) {
	s := New(job)
	defer s.Close()
	return s.catchUp(ctx)
}

func (s *Stream) catchUp(ctx context.Context) (total Outcome, err error) {
	for more := true; more; more = total.More {
		next, err := s.Pass(ctx)
		if err != nil && len(total.Tables) > 0 {
			err = fmt.Errorf("%w (the changes before these are committed)", err)
		}
		total = total.followedBy(next)
		if err != nil {
			return total, err
		}
	}
	return total, nil
}
