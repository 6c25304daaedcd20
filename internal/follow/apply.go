package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/database"
)

// A source that has no changes for the target costs it a write only so often: to let the source discard
// a log that has grown, or else to tell a quiet source from a sync that has stopped.
const (
	grownInterval = 3 * time.Second
	quietInterval = 10 * time.Second
)

// applyNext commits the next batch of the log, and reports whether more is waiting.
func (s *Stream) applyNext(ctx context.Context) (hasBacklog bool, err error) {
	began := time.Now()
	if s.reader == nil {
		s.openReader(ctx)
	}
	r := s.reader
	b, err := r.next(ctx, s.listedAt)
	if gap, isGap := errors.AsType[*engine.Gap](err); isGap {
		return false, s.loseLog(ctx, gap)
	}
	if err != nil {
		return false, s.readFailed(err)
	}
	defer b.close()
	s.acknowledge(ctx)
	if b.isLast && s.job.Every == 0 {
		// This figure stays on record until the next run.
		s.measuredAt = time.Time{}
	}
	if err := s.measure(ctx, b.end); err != nil {
		return false, err
	}
	callOff := s.readAhead(b, began)
	err = s.commit(ctx, b, r.members)
	callOff()
	if err != nil {
		return false, err
	}
	hasBacklog = !b.isLast || !r.isIdle()
	if b.isLast {
		for _, m := range r.members {
			m.deleted = 0
		}
	}
	if r.underWay == nil {
		s.acknowledge(ctx)
	}
	if b.restarts {
		s.closeReader()
	}
	if b.relists {
		return true, s.relist(ctx)
	}
	// A log that is not read does not tell of a new table.
	if len(r.members) == 0 && s.job.Every > 0 && time.Since(s.listedTime) >= grownInterval {
		return false, s.relist(ctx)
	}
	return hasBacklog, nil
}

// readAhead has the batch after one read while that is written: at once in a backlog, and else if the write outlasts the interval.
func (s *Stream) readAhead(b *batch, began time.Time) (callOff func()) {
	r := s.reader
	nothing := func() {}
	switch {
	case !r.isIdle() || b.relists || s.isDryRun():
		return nothing
	case !b.isLast:
		r.readAhead(s.listedAt, 0)
		return nothing
	case s.job.Every == 0 || s.snapshot != nil || len(b.parts) == 0 || s.copying == nil && s.needsSnapshot():
		return nothing
	}
	return r.readAhead(s.listedAt, s.job.Every-time.Since(began))
}

// loseLog has every table compared whose log is being read.
func (s *Stream) loseLog(ctx context.Context, gap *engine.Gap) error {
	s.closeReader()
	if s.snapshot != nil {
		s.snapshot.Close()
		s.snapshot = nil
	}
	// Another run may have had the log discarded, and rightly so.
	t, err := s.lockUnchanged(ctx, nil, database.Options{TakesNoTableLock: true})
	if err != nil {
		return err
	}
	t.Close()
	for _, m := range s.membersWhere((*member).isRead) {
		m.giveUpLog(gap.Reason)
	}
	s.offset = ""
	s.slotHolds = false
	s.hasSkippedLog = true
	return nil
}

// touched is a table's part in a batch.
type touched struct {
	*member
	part *part
}

// commit writes a batch. members are those of its reader.
func (s *Stream) commit(ctx context.Context, b *batch, members []*member) error {
	for index, p := range b.parts {
		if p.refusal != nil {
			return members[index].From.ErrorAt(p.refusal)
		}
	}
	tables := s.takeNotices(b, members)
	hasGrown := s.offset == "" || s.log.Compare(b.end, s.offset) > 0
	if len(b.parts) == 0 && !s.mustRecord(hasGrown) {
		s.progress.AsOf = cmp.Or(b.asOf, s.progress.AsOf)
		return nil
	}
	s.advance(b.end, b.asOf)
	if s.isOneTable() && len(tables) == 0 && members[0].isRead() {
		// Its position is stored with a plan, which also checks the options against the target.
		m := members[0]
		tables = []touched{{m, &part{before: m.definition, definition: m.definition, events: s.job.Options.Run.Limits.NewList(), areWhole: true}}}
		defer tables[0].part.events.Close()
	}
	for len(tables) > 0 {
		err := s.write(ctx, tables)
		if !s.setAside(tables, err) {
			return err
		}
		tables = slices.DeleteFunc(tables, func(t touched) bool { return !t.isRead() })
	}
	return s.writeState(ctx)
}

// takeNotices brings the members' definitions up to the end of a batch, and returns the parts that are to be written.
func (s *Stream) takeNotices(b *batch, members []*member) (tables []touched) {
	for _, index := range slices.Sorted(maps.Keys(b.parts)) {
		m := members[index]
		p := b.parts[index]
		isNew := p.before == nil && s.mayBeCreated(m)
		switch {
		case !m.isRead() && (!isNew || p.isBroken || p.definition == nil):
			continue
		case p.isBroken:
			s.giveUpLogs(m, p.staleReason)
			continue
		case isNew:
			m.offset = b.end
			m.failure = nil
			m.isRefused = false
		}
		m.definition = p.definition
		m.rules = p.definition.filter.Rules()
		if p.staleReason != "" {
			m.compareToo(p.staleReason)
		}
		m.noteGuesses(p)
		tables = append(tables, touched{m, p})
	}
	return slices.DeleteFunc(tables, func(t touched) bool { return !t.isRead() })
}

// compareToo is for a table whose log goes on, but has not told everything.
func (m *member) compareToo(reason string) {
	if m.due != state.DueComparison {
		m.reason = reason
	}
	m.due = state.DueComparison
}

// noteGuesses has a table compared if it is not known what its rows have got in a new column.
func (m *member) noteGuesses(p *part) {
	if p.before == nil || p.before == p.definition {
		return
	}
	for _, column := range p.definition.visible.Columns {
		if column.Fill.IsGuess && p.before.visible.IndexOf(column.ID) < 0 {
			m.unfilled = append(slices.Clip(m.unfilled), column.ID)
			m.compareToo(fmt.Sprintf("the log does not tell what its rows have got in the new column %q", column.Name))
		}
	}
}

// mustRecord reports whether a batch without any change is worth a write.
func (s *Stream) mustRecord(hasGrown bool) bool {
	interval := quietInterval
	if s.isLake {
		interval = target.LakeIdleInterval
	} else if hasGrown {
		interval = grownInterval
	}
	if s.job.Every == 0 || s.snapshot != nil || time.Since(s.writtenAt) >= interval {
		return true
	}
	return s.row != nil && (slices.ContainsFunc(s.members, (*member).isCatchingUp) || !slices.Equal(s.waiting(), s.row.Waiting))
}

// advance moves the tables that are read on to an offset, ahead of the commit that makes that true.
func (s *Stream) advance(end string, asOf time.Time) {
	reachesStream := s.offset == "" || s.log.Compare(end, s.offset) >= 0
	if reachesStream {
		s.offset = end
		s.progress.AsOf = cmp.Or(asOf, s.progress.AsOf)
	}
	s.progress.Error = ""
	s.progress.FailedAt = time.Time{}
	for _, m := range s.members {
		switch {
		case !m.isRead():
		case m.isInStep:
			m.offset = s.offset
		case s.log.Compare(end, m.offset) >= 0:
			m.offset = end
			m.isInStep = reachesStream && s.row != nil
		}
	}
}

// setAside reports whether a write has failed only because one table cannot take its part. That table is then compared.
func (s *Stream) setAside(tables []touched, failure error) bool {
	culprit := tables[0]
	if failed, isOfTable := errors.AsType[*target.TableError](failure); isOfTable {
		culprit = tables[failed.Index]
	} else if failure == nil || len(tables) > 1 {
		return false
	}
	gap, isGap := errors.AsType[*engine.Gap](failure)
	switch {
	case isGap:
		s.giveUpBatch(culprit.member, gap.Reason)
	case errors.Is(failure, rebuild.ErrUnsent):
		s.giveUpBatch(culprit.member, "the log has part of a row that the target lacks")
	case s.mayConflictWithStaleRows(culprit.member, failure):
		s.giveUpBatch(culprit.member, "a constraint in the target needs changes that the log lacks")
	case culprit.part.before == nil && !engine.IsTransient(failure) && !errors.Is(failure, errStale):
		// A new table must not hold up the others. Its copy will fail by itself.
		culprit.giveUpLog("")
	default:
		return false
	}
	return true
}

// giveUpBatch is giveUpLogs for a table that has been advanced past a batch which it does not get. The tables that are
// tied to it do not get that batch either, so their offsets must not be stored.
func (s *Stream) giveUpBatch(lost *member, reason string) {
	for _, m := range s.members {
		if m != lost && m.isTiedTo(lost) && m.definition != nil {
			m.giveUpLog(tiedReason(lost))
		}
	}
	lost.giveUpLog(reason)
}

// mayConflictWithStaleRows reports whether a constraint has rejected a mirror's row, while it or a table tied to it
// is known to be out of date. So is a parent that has yet to get its first copy.
func (s *Stream) mayConflictWithStaleRows(culprit *member, failure error) bool {
	isStale := func(m *member) bool {
		if m == culprit {
			return m.due == state.DueComparison
		}
		return m.isTiedTo(culprit) && m.needsCopy()
	}
	return engine.IsRejection(failure) && culprit.Options.Table.SCD != 2 && slices.ContainsFunc(s.members, isStale)
}

// acknowledge lets the source discard the log that no table needs any more. It comes between two commits,
// when the members' offsets are the stored ones, and the log must be free. If it fails, the next makes up for it.
func (s *Stream) acknowledge(ctx context.Context) {
	if !s.acknowledges {
		return
	}
	s.acknowledges = false
	least := s.offset
	if s.isOneTable() {
		least = s.members[0].offset
	}
	for _, m := range s.members {
		if m.offset != "" && !m.isInStep && least != "" && s.log.Compare(m.offset, least) < 0 {
			least = m.offset
		}
	}
	if least == "" || !s.slotHolds {
		return
	}
	if err := s.log.Acknowledge(ctx, s.slot, least); err != nil && ctx.Err() == nil {
		s.notify(fmt.Sprintf("the changes are committed, but the source keeps its log until the next run: %v", err))
	}
}
