package follow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/slot"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target/database"
)

// openSchema is open for the tables of two schemas.
func (s *Stream) openSchema(ctx context.Context) error {
	if !s.job.To.HasTransactions() {
		return s.job.To.ErrorAt(errors.New("--by log needs a target with transactions; name another database, or use --by diff"))
	}
	session, err := open.Session(ctx, s.job.From)
	if err != nil {
		return err
	}
	defer session.Close()
	sourceSchema, err := open.SchemaName(ctx, session, s.job.From)
	if err != nil {
		return err
	}
	if err := s.openLog(ctx, session, sourceSchema); err != nil {
		return err
	}
	listing, err := s.list(ctx)
	if err != nil {
		return err
	}
	entries, err := s.findRow(ctx, listing, sourceSchema)
	if err != nil {
		return err
	}
	if err := s.addMembers(ctx, listing, entries); err != nil {
		return err
	}
	if len(s.members) == 0 {
		return s.job.From.ErrorAt(errors.New("it has none of the chosen tables, which follow another source; check the database, the schema and the user's rights"))
	}
	if s.row.Position == "" {
		if err := s.checkAllTables(ctx); err != nil {
			return err
		}
	}
	s.slotReader.Table = session.Dialect().Quote(sourceSchema) + ".*"
	return s.restoreAll(ctx, session)
}

// list asks for the end of the log first, so that the listing has every table that was created before that.
func (s *Stream) list(ctx context.Context) (listing Listing, err error) {
	if s.listedAt, err = s.log.End(ctx); err != nil {
		return listing, s.readFailed(err)
	}
	s.listedTime = time.Now()
	s.hasSkippedLog = false
	listing, err = s.job.List(ctx)
	s.keys = listing.Keys
	return listing, err
}

// findRow sets the stream's row, which need not be stored yet. It returns what the target has on record of each table.
func (s *Stream) findRow(ctx context.Context, listing Listing, sourceSchema string) (map[string]state.Entry, error) {
	// A dry run's lock waits for nobody.
	s.schema = s.job.To.Schema()
	t, err := s.lockGroup(ctx, open.Group{RunLock: s.runLock(state.TableName), DryRun: true})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if s.schema, err = open.SchemaName(ctx, t.writer, s.job.To); err != nil {
		return nil, err
	}
	home, err := t.writer.QualifyName(ctx, address.TableName{Schema: s.schema, Name: state.TableName})
	if err != nil {
		return nil, s.job.To.ErrorAt(err)
	}
	s.schema = home.Schema
	s.hasOneWriter = t.writer.Dialect().Traits().Embedded
	all, err := state.List(ctx, t.writer, s.schema)
	if err != nil {
		return nil, s.job.To.ErrorAt(err)
	}
	entries := map[string]state.Entry{}
	for _, entry := range all {
		if entry.Name.Schema == s.schema {
			entries[entry.Name.Name] = entry
		}
	}
	s.row = s.chooseRow(listing, entries)
	if s.row != nil {
		s.progress.AsOf = s.row.Progress.AsOf
		return entries, nil
	}
	if s.hasCommitted {
		return nil, s.job.To.ErrorAt(errDetached)
	}
	parts := []string{s.job.From.DatabaseName(), sourceSchema, s.schema}
	for entries[state.StreamName(parts...)].Stream != nil {
		parts = append(parts, strconv.Itoa(len(parts)))
	}
	s.row = &state.Stream{Name: state.StreamName(parts...)}
	return entries, nil
}

// chooseRow returns the stream that has a chosen table. Failing that, it returns one of this source that has no
// table which the run leaves out, or nil. So two jobs that choose different tables get a stream each.
func (s *Stream) chooseRow(listing Listing, entries map[string]state.Entry) *state.Stream {
	isOthers := map[*state.Stream]bool{}
	for _, t := range listing.Tables {
		stream := entries[t.Stored].Stream
		if stream != nil && !t.IsLeftOut && t.Source.Name != "" {
			return stream
		}
		isOthers[stream] = isOthers[stream] || t.IsLeftOut
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if stream := entries[name].Stream; stream != nil && !isOthers[stream] && stream.Source == s.job.From.Named().Name {
			return stream
		}
	}
	return nil
}

// addMembers takes the chosen tables that the stream lacks, and those of the stream that are no longer chosen or in the source.
func (s *Stream) addMembers(ctx context.Context, listing Listing, entries map[string]state.Entry) error {
	known := map[string]*member{}
	for _, m := range s.members {
		known[m.Name] = m
	}
	var added []*member
	for _, t := range listing.Tables {
		entry := entries[t.Stored]
		isInStream := entry.State != nil && entry.Capture.Stream == s.row.Name
		isWanted := !t.IsLeftOut && t.Source.Name != ""
		switch m := known[t.Name]; {
		case m != nil:
			m.relist(t)
			continue
		case !isWanted && !isInStream:
			continue
		case t.IsLeftOut && !t.IsExcluded && entry.SCD > 1 && entry.Capture.Due != state.DueSource:
			return t.To.ErrorAt(errors.New("it follows this log too, and would lose versions while the run leaves it out; " +
				"add it to --tables or, to stop following it, name it in --exclude-tables"))
		case entry.Stream != nil && entry.Stream.Name != s.row.Name && entry.Capture.Stream != "":
			return t.To.ErrorAt(fmt.Errorf("it follows %s with other tables, in another run; leave it out with --exclude-tables, or take it out of that run with rowdrift detach", entry.Stream.Source))
		}
		m := s.newMember(t)
		m.hasOwnSlots = len(entry.Slots) > 0
		added = append(added, m)
	}
	s.members = append(s.members, added...)
	if err := s.describeTargets(ctx, added); err != nil {
		return err
	}
	for _, m := range added {
		// A new first copy would undo all that was written to the table after a cutover.
		if s.wasStored[m.Name] && !m.isMissing && m.stored.By == "" {
			m.Refusal = m.To.ErrorAt(errDetached)
		}
	}
	return nil
}

// relist has a table that was dropped or refused looked at again.
func (m *member) relist(t Table) {
	m.Group = t.Group
	if !errors.Is(m.Refusal, errDetached) {
		m.Refusal = t.Refusal
	}
	if t.Source.Name == "" || m.definition != nil {
		return
	}
	m.Source = t.Source
	m.retryAt = time.Time{}
	if m.due == state.DueSource {
		m.due = state.DueComparison
	}
}

func (s *Stream) describeTargets(ctx context.Context, members []*member) error {
	// Even a look at a table takes one of the server's locks, of which there are only so many.
	const atOnce = 100
	for some := range slices.Chunk(members, atOnce) {
		if err := s.describeSome(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) describeSome(ctx context.Context, members []*member) error {
	t, err := s.lock(ctx, members, database.Options{TakesNoTableLock: true})
	if err != nil {
		return err
	}
	defer t.Close()
	for i, described := range t.Tables() {
		m := members[i]
		if err := m.describeTarget(ctx, described); err != nil {
			return err
		}
		m.followsAlone = m.stored.By == state.ByLog && m.stored.Stream == ""
		m.hasOwnSlots = m.hasOwnSlots || m.followsAlone
	}
	return nil
}

// restoreAll holds the stream's lock, so that no other run can move the slot past the position that it has read.
func (s *Stream) restoreAll(ctx context.Context, session engine.Session) error {
	t, err := s.lock(ctx, nil, database.Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	if s.row.Commits > 0 {
		if err := s.checkRow(ctx, t); err != nil {
			return err
		}
	}
	if err := s.checkNotOwnSource(ctx, session, t.writer); err != nil {
		return err
	}
	checked := map[string]*engine.Gap{}
	if err := s.restoreOffset(ctx, checked); err != nil {
		return err
	}
	for _, m := range s.members {
		if err := s.restoreMember(ctx, session, m, checked); err != nil {
			return err
		}
	}
	for _, m := range s.members {
		if m.definition == nil && m.stored.HasRows && m.due != state.DueSource && !m.IsLeftOut && !m.followsAlone {
			s.stopTied(m)
		}
	}
	s.row.Source = s.job.From.Named().Name
	return s.claimSlot(ctx, session, s.ledgerIn(t), *s.job.To.Named(), s.row.Capture())
}

// restoreOffset sets the stream's offset, unless the log cannot be read from there.
func (s *Stream) restoreOffset(ctx context.Context, checked map[string]*engine.Gap) error {
	s.lostReason = "the stored position is damaged"
	position, isWhole := slot.ParsePosition(s.row.Capture())
	if !isWhole {
		return nil
	}
	gap, err := engine.GapAfter(ctx, s.log, position)
	if err != nil {
		return s.job.From.ErrorAt(err)
	}
	checked[position.Offset] = gap
	if gap != nil {
		s.lostReason = gap.Reason
	} else {
		s.offset = position.Offset
	}
	return nil
}

func (s *Stream) restoreMember(ctx context.Context, session engine.Session, m *member, checked map[string]*engine.Gap) error {
	switch {
	case m.IsLeftOut:
		s.mustPublish = true
		m.Options.Run.Notify("the run leaves it out, so it no longer follows the log; its rows stay")
	case m.followsAlone:
	case m.stored.By == state.ByLog && m.stored.Stream != s.row.Name:
		m.giveUpLog("the stream that it followed is no longer on record")
	default:
		return s.restore(ctx, session, m, checked)
	}
	return nil
}

// checkAllTables comes before a new stream creates anything. Its error names each table that cannot be followed.
func (s *Stream) checkAllTables(ctx context.Context) error {
	var refusals []error
	var names []string
	err := s.checkEachTable(ctx, s.membersWhere((*member).needsCopy), func(m *member, refusal error) {
		refusals = append(refusals, refusal)
		names = append(names, m.Name)
	})
	if err != nil || len(refusals) == 0 {
		return err
	}
	summary := fmt.Errorf("%s cannot be followed, so nothing was created; correct that, or pass --exclude-tables %s",
		display.Counted(int64(len(names)), "table"), display.ShellWord(strings.Join(names, ",")))
	return errors.Join(append(refusals, summary)...)
}

// checkEachTable passes on each refusal. It fails only if the source is out of reach.
func (s *Stream) checkEachTable(ctx context.Context, members []*member, refuse func(*member, error)) error {
	// A session keeps a lock on each table that it has described, and DDL would wait for that.
	const perSession = 50
	all := len(members)
	for len(members) > 0 {
		session, err := open.Session(ctx, s.job.From)
		if err != nil {
			return err
		}
		var m *member
		for count := 0; count < perSession && len(members) > 0 && err == nil; count++ {
			s.observeCopies(CopyProgress{IsChecking: true, Tables: int64(all - len(members)), AllTables: int64(all)})
			m = members[0]
			members = members[1:]
			err = s.checkTable(ctx, session, m)
		}
		// A failure may also have ended its transaction.
		session.Close()
		switch {
		case err == nil:
		case ctx.Err() != nil || engine.IsOutage(err):
			return err
		case errors.Is(err, engine.ErrRebuilt) && m.rebuilds < mostRebuilds:
			m.rebuilds++
			members = append(members, m)
		default:
			refuse(m, err)
		}
	}
	return nil
}

// relist takes in the tables that the source has got since the last listing.
func (s *Stream) relist(ctx context.Context) error {
	if s.isOneTable() {
		return nil
	}
	listing, err := s.list(ctx)
	if err != nil {
		return err
	}
	before := len(s.members)
	if err := s.addMembers(ctx, listing, nil); err != nil {
		return err
	}
	for _, m := range s.members[before:] {
		switch {
		case m.stored.Stream != "" && m.stored.Stream != s.row.Name:
			return errStale
		case m.stored.By != "" && !m.followsAlone:
			m.giveUpLog(capture.WhyVoid(m.stored.Void(), state.ByLog, ""))
		}
		// The log may have the table's whole life.
		s.closeReader()
	}
	return nil
}
