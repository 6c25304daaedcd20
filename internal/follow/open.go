package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/database"
)

// open finds out where the source and the target stand. It creates nothing on the source.
func (s *Stream) open(ctx context.Context) error {
	s.run = &run{}
	var err error
	if s.isOneTable() {
		err = s.openTable(ctx)
	} else {
		err = s.openSchema(ctx)
	}
	if err != nil {
		return err
	}
	s.slotHolds = s.slotHolds && s.offset != ""
	return s.measure(ctx, s.offset)
}

var errDetached = errors.New("it was detached while this sync was running; stop the sync, or start it again to follow anew")

// openTable holds the table's lock throughout, so that no other run can move the slot past the position that it has read.
func (s *Stream) openTable(ctx context.Context) error {
	t, err := s.lock(ctx, nil, database.Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	described := t.Tables()[0]
	m := s.newMember(Table{From: s.job.From, To: s.job.To, Options: s.job.Options})
	if err := m.describeTarget(ctx, described); err != nil {
		return err
	}
	// A new first copy would undo all that was written to the target after a cutover.
	if s.hasCommitted && described.State != nil && described.State.Capture.By == "" {
		return described.Info.ErrorAt(0, errDetached)
	}
	if m.stored.Stream != "" {
		return described.Info.ErrorAt(0, errors.New("it follows its source together with other tables; sync them all, with * in both addresses, or take it out with rowdrift detach"))
	}
	from, err := capture.Table{From: m.From, Target: described}.OpenInDatabase(ctx, state.ByLog)
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // it was only described
	if from.Name.Name == "" && from.Session.Abilities().LogReader != nil {
		return m.From.ErrorAt(errors.New("a query has no log; name a table, or use --by diff"))
	}
	m.Source = from.Name
	s.members = []*member{m}
	s.schema = m.target.Schema
	s.isLake = described.Lake != nil
	s.hasOneWriter = s.isLake || t.writer.Dialect().Traits().Embedded
	if err := s.openLog(ctx, from.Session, from.Name.Schema); err != nil {
		return err
	}
	if err := s.checkNotOwnSource(ctx, from.Session, t.writer); err != nil {
		return err
	}
	if err := s.restore(ctx, from.Session, m, map[string]*engine.Gap{}); err != nil {
		return err
	}
	if m.definition == nil && s.until == "" {
		if err := s.checkTable(ctx, from.Session, m); err != nil {
			return err
		}
	}
	s.offset = m.offset
	s.progress.AsOf = m.stored.Progress.AsOf
	s.slotReader.Table = from.From
	return s.claimSlot(ctx, from.Session, described.Ledger, described.Info, m.stored)
}

func (s *Stream) newMember(t Table) *member {
	m := &member{Table: t}
	m.Options.Run.WritesReplica = m.Options.Run.Force
	if s.caughtUp[m.Name] {
		m.dropOneTimeOptions()
	}
	return m
}

// describeTarget takes what the stream needs to know of a table, and fails for options that contradict it.
func (m *member) describeTarget(ctx context.Context, t *target.Table) (err error) {
	m.Options = m.Options.WithStoredDeletes(t.Target)
	if m.stored, err = t.Position(ctx); err != nil {
		return err
	}
	m.target = t.Name
	m.targetName = t.Info.Name
	m.isMissing = !t.Exists
	m.hasSurrogate = m.Options.Table.History.Surrogate != "" || t.Stored().History.Surrogate != ""
	m.key = keyChoiceOf(m.Options, t)
	if m.IsLeftOut {
		return nil
	}
	withRules, err := capture.Table{Target: t, Options: m.Options}.WithPrivate(ctx)
	m.rules = withRules.From.Private
	m.storedRules = t.Stored().Private
	if err != nil || m.stored.By != state.ByLog {
		return err
	}
	// Such a run must not get as far as to give up a position.
	if _, err := m.Options.Table.Resolve(t.Target); err != nil {
		return t.Info.ErrorAt(0, err)
	}
	m.noteStaleDigests(t)
	return nil
}

// noteStaleDigests has a table compared if only that can give all its rows a digest.
func (m *member) noteStaleDigests(t *target.Table) {
	if m.Options.Table.HashColumn != "" && t.Exists && t.Stored().Hash.Version == 0 {
		m.Options.Reconcile = true
	}
}

func (s *Stream) openLog(ctx context.Context, session engine.Session, schema string) (err error) {
	logs := session.Abilities().LogReader
	if logs == nil {
		return s.job.From.ErrorAt(fmt.Errorf("--by log cannot read the log of %s; use another --by", session.Dialect().Traits().Name))
	}
	opened, err := logs.OpenLog(ctx, schema)
	if err != nil {
		return s.job.From.ErrorAt(err)
	}
	s.log = opened
	s.slotReader = slot.Reader{From: s.job.From, Moved: s.job.Moved, Copied: s.job.Copied, DryRun: s.isDryRun(), Notify: s.notify}
	return nil
}

// checkNotOwnSource refuses a table that would follow its own writes.
func (s *Stream) checkNotOwnSource(ctx context.Context, from, to engine.Session) error {
	i := slices.IndexFunc(s.members, func(m *member) bool { return m.Source == m.target })
	if i < 0 || from.Dialect().Traits().Name != to.Dialect().Traits().Name {
		return nil
	}
	m := s.members[i]
	inSource, err := engine.Locate(ctx, from, m.Source)
	if err != nil {
		return m.From.ErrorAt(err)
	}
	inTarget, err := engine.Locate(ctx, to, m.target)
	if err != nil {
		return m.To.ErrorAt(err)
	}
	isShared := func(identifier string) bool { return slices.Contains(inTarget.Identifiers, identifier) }
	if inSource.Database == inTarget.Database && slices.ContainsFunc(inSource.Identifiers, isShared) {
		return m.To.ErrorAt(errors.New("it is its own source; check that the target is another table"))
	}
	return nil
}

// claimSlot comes last under its lock, which it may give up. It follows restore, whose offsets count only if the slot is the target's own.
func (s *Stream) claimSlot(ctx context.Context, session engine.Session, ledger state.Ledger, named source.Info, followed state.Capture) error {
	record, err := slot.Load(ctx, ledger, named, followed)
	if err != nil {
		return named.ErrorAt(0, err)
	}
	s.slotReader.Continues = s.offset != ""
	if s.slot, err = record.Claim(ctx, s.slotReader, session, s.log); err != nil {
		return err
	}
	s.hasUnusedSlots = record.HasUnused()
	position, _ := slot.ParsePosition(followed)
	s.slotHolds = position.Slot == s.slot
	if s.slotHolds {
		return nil
	}
	s.offset = ""
	for _, m := range s.members {
		if !record.Owns(position.Slot) && !m.isMissing {
			m.giveUpLog("the target gets a replication slot of its own")
		} else if m.offset != "" {
			m.giveUpLog(capture.WhyVoid(m.stored, state.ByLog, m.From.Named().Name))
		}
	}
	return nil
}

// restore finds out whether the log can go on for a table from its stored position. checked has what is known of the log after some offsets.
func (s *Stream) restore(ctx context.Context, session engine.Session, m *member, checked map[string]*engine.Gap) error {
	stored := m.stored
	name := m.From.Named().Name
	position, isWhole := slot.ParsePosition(stored)
	if stored.InStep {
		position.Offset = s.offset
	}
	switch {
	case stored.By == "":
		return nil
	case stored.Due == state.DueSource && m.Source.Name == "":
		m.due = stored.Due
		return nil
	case stored.By != state.ByLog || stored.Shape == "":
		m.giveUpLog(capture.WhyVoid(stored, state.ByLog, name))
		m.unfilled = stored.Unfilled
		return nil
	case !isWhole:
		m.giveUpLog("the stored position is damaged")
		return nil
	case position.Offset == "":
		m.giveUpLog(s.lostReason)
		return nil
	}
	logged, gap, err := s.definitionAt(ctx, session, m, position, checked)
	switch {
	case err != nil:
		return err
	case gap != nil && (stored.Source == name || m.Source.Name == ""):
		m.giveUpLog(gap.Reason)
	case gap != nil || m.Source.Name != "" && logged.Name != m.Source:
		m.giveUpLog(capture.WhyVoid(stored, state.ByLog, name))
	default:
		return m.resume(ctx, session, logged, position.Offset)
	}
	return nil
}

// definitionAt returns either a table's definition at its stored position, or why the log cannot go on from there.
func (s *Stream) definitionAt(ctx context.Context, session engine.Session, m *member, at engine.Position, checked map[string]*engine.Gap) (*engine.LoggedTable, *engine.Gap, error) {
	gap, isChecked := checked[at.Offset]
	if !isChecked {
		var err error
		if gap, err = engine.GapAfter(ctx, s.log, at); err != nil {
			return nil, nil, s.job.From.ErrorAt(err)
		}
		checked[at.Offset] = gap
	}
	if gap != nil {
		return nil, gap, nil
	}
	var current *engine.LoggedTable
	if m.stored.Definition == "" {
		t, logged, err := m.inspect(ctx, session, engine.Position{Slot: at.Slot})
		if err != nil {
			return nil, nil, err
		}
		current = logged
		_ = t.Close() // it was only described
	}
	logged, err := s.log.Restore(ctx, at, m.stored.Definition, current)
	if gap, isGap := errors.AsType[*engine.Gap](err); isGap {
		return nil, gap, nil
	}
	if err != nil {
		return nil, nil, m.From.ErrorAt(err)
	}
	return logged, nil, nil
}

// resume keeps a table's log from an offset, and has it read unless the options are new.
func (m *member) resume(ctx context.Context, session engine.Session, logged *engine.LoggedTable, offset string) error {
	m.offset = offset
	m.due = m.stored.Due
	m.reason = m.stored.Reason
	m.unfilled = m.stored.Unfilled
	switch {
	case m.Options.Table.Reset:
		m.stopReading("")
	case m.stored.Shape != capture.LogShape(logged, &m.Options) || m.key.differsFrom(logged):
		m.stopReading(capture.WhyVoid(m.stored, state.ByLog, m.stored.Source))
	default:
		m.isInStep = m.stored.InStep
		return m.resumePrivately(ctx, session, logged)
	}
	return nil
}

// resumePrivately sets the definition from which the log is read.
func (m *member) resumePrivately(ctx context.Context, session engine.Session, logged *engine.LoggedTable) (err error) {
	if m.definition, err = define(m.rules, logged); err != nil {
		// The user may name a private column as it is called further on in the log.
		t, ahead, inspectErr := m.inspect(ctx, session, engine.Position{})
		if inspectErr != nil {
			return m.From.ErrorAt(err)
		}
		_ = t.Close() // it was only described
		if m.definition, err = defineBehind(m.rules, logged, ahead); err != nil {
			return m.From.ErrorAt(err)
		}
	}
	if !m.definition.filter.Rules().Stored().Equal(m.storedRules) {
		m.compareToo("other columns are private than in the last run")
	}
	return nil
}

// checkTable fails unless a table may be published.
func (s *Stream) checkTable(ctx context.Context, session engine.Session, m *member) error {
	if m.Refusal != nil {
		return m.Refusal
	}
	t, logged, err := m.inspect(ctx, session, engine.Position{Slot: s.slot})
	if err != nil {
		return err
	}
	m.Source = t.Name
	_ = t.Close() // it was only described
	if _, err := m.redefined(logged); err != nil {
		return m.From.ErrorAt(err)
	}
	m.isInspected = true
	return nil
}
