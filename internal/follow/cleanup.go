package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target/database"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// cleanUpTimeout bounds what is done after a pass, even one that was interrupted.
const cleanUpTimeout = 15 * time.Second

// cleanUpAfter forgets the run. Unless a server is known not to answer, it puts the failure on record, and drops the slots that are of no use.
func (s *Stream) cleanUpAfter(ctx context.Context, failure error) {
	failed := s.run
	s.forget()
	if failed == nil || s.isDryRun() || wait.GaveWayToSilence(failure) || failed.schema == "" && len(failed.members) == 0 {
		return
	}
	// The sessions are closed, but the names are still needed.
	s.run = failed
	s.hasFailed = true
	defer func() { s.run = nil }()
	isInterrupted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if !engine.IsOutage(failure) {
		s.dropUnusedSlots(ctx)
	}
	if !isInterrupted && !errors.Is(failure, errStale) && !wait.IsTransient(failure) {
		// It is in the run's own log as well, and the target may be what has failed.
		_ = s.recordFailure(ctx, failure)
	}
}

// recordFailure is for status. It leaves a target alone that follows nothing.
func (s *Stream) recordFailure(ctx context.Context, failure error) error {
	const longest = 1000
	if s.job.Lock != nil || s.row == nil && (!s.isOneTable() || s.members[0].stored.By != state.ByLog || s.members[0].stored.Stream != "") {
		return nil
	}
	note := func(progress *state.Progress) {
		progress.Error = display.Cut(strings.ToValidUTF8(failure.Error(), "?"), longest)
		progress.FailedAt = time.Now().UTC()
	}
	t, err := s.lock(ctx, nil, database.Options{TakesNoTableLock: true})
	if err != nil {
		return err
	}
	defer t.Close()
	ledger := s.ledgerIn(t)
	if s.row == nil {
		err = ledger.UpdateCapture(ctx, func(stored *state.Capture) {
			if stored.By == state.ByLog {
				note(&stored.Progress)
			}
		})
	} else {
		err = state.UpdateStream(ctx, t.writer, s.rowName(), func(stored *state.Stream) { note(&stored.Progress) })
	}
	if err != nil {
		return err
	}
	return ledger.Commit(ctx)
}

// dropUnusedSlots goes by what the target has committed, whatever the run believes.
func (s *Stream) dropUnusedSlots(ctx context.Context) {
	if s.isOneTable() && !s.hasFailed && s.members[0].definition == nil {
		// Its copy is tried again, and the slot for that must stay on record.
		return
	}
	var err error
	for _, m := range s.members {
		if m.hasOwnSlots && !m.followsAlone && m.stored.Stream != "" || s.isOneTable() && s.hasUnusedSlots {
			m.hasOwnSlots = false
			err = errors.Join(err, s.dropTableSlots(ctx, m))
		}
	}
	hasUnusedSlots := s.hasUnusedSlots
	s.hasUnusedSlots = false
	if s.row != nil && (hasUnusedSlots || s.hasFailed && s.row.Commits > 0 && !slices.ContainsFunc(s.members, isStored)) {
		err = errors.Join(err, s.dropStreamSlots(ctx))
	}
	if err != nil {
		s.notify(fmt.Sprintf("an unused replication slot may be left on the source, and stays on record for the next run: %v", err))
	}
}

func (s *Stream) dropTableSlots(ctx context.Context, m *member) error {
	t, err := s.lockGroup(ctx, open.Group{Tables: []open.Request{m.To}, Options: database.Options{TakesNoTableLock: true}})
	if err != nil {
		return err
	}
	defer t.Close()
	described := t.Tables()[0]
	stored, err := described.Position(ctx)
	if err != nil {
		return err
	}
	record, err := slot.Load(ctx, described.Ledger, described.Info, stored)
	if err != nil {
		return err
	}
	reader := s.slotReader
	reader.From = m.From
	return record.DropUnused(ctx, reader)
}

// dropStreamSlots also deletes a stream that no table has got into.
func (s *Stream) dropStreamSlots(ctx context.Context) error {
	t, err := s.lock(ctx, nil, database.Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	entries, err := state.List(ctx, t.writer, s.schema)
	if err != nil {
		return err
	}
	var followed state.Capture
	i := slices.IndexFunc(entries, func(entry state.Entry) bool { return entry.Capture.Stream == s.row.Name && entry.Stream != nil })
	switch {
	case i >= 0:
		followed = entries[i].Stream.Capture()
	case !s.hasFailed:
		// The copies are still to come.
		s.hasUnusedSlots = true
		return nil
	default:
		s.hasCommitted = false
		if err := s.row.Delete(ctx, t.writer, s.schema); err != nil {
			return err
		}
	}
	record, err := slot.Load(ctx, state.TableLedger{Writer: t.writer, Table: s.rowName(), HasState: true}, *s.job.To.Named(), followed)
	if err != nil {
		return err
	}
	if !record.HasUnused() {
		return t.writer.Commit(ctx)
	}
	return record.DropUnused(ctx, s.slotReader)
}

func isStored(m *member) bool { return m.stored.Stream != "" }
