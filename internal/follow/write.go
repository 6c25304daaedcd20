package follow

import (
	"context"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/capture/feeds"
	"github.com/rowdrift/rowdrift/internal/capture/redefine"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/replicate"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/database"
)

// write commits the tables' parts, together with all else that the stream has to store.
func (s *Stream) write(ctx context.Context, tables []touched) error {
	var members []*member
	job := replicate.Job{}
	for _, t := range tables {
		members = append(members, t.member)
		options := t.Options
		options.Run.Limits.Memory = s.batchMemory()
		options.Run.EarlierDeletes = t.deleted
		job.Tables = append(job.Tables, replicate.Table{From: t.From, Options: options})
	}
	options := database.Options{CascadesTo: reachedByDeletes(tables)}
	if s.row != nil {
		options.BeforeCommit = func(ctx context.Context, writer engine.Writer) error { return s.saveState(ctx, writer, members) }
	}
	job.Lock = func(ctx context.Context) (target.Target, error) {
		return unwrap(s.lockUnchanged(ctx, members, options))
	}
	parts := &fixedSource{next: func(ctx context.Context, locked []capture.Table) (*capture.Batch, error) {
		return s.changesOf(ctx, tables, locked)
	}}
	job.Source = parts
	outcome, err := replicate.New(job).Pass(ctx)
	if err != nil {
		return err
	}
	for i, t := range tables {
		outcome.Tables[i].ColumnsAdded = append(outcome.Tables[i].ColumnsAdded, t.part.added...)
		s.resultOf(t.member).AddBacklog(outcome.Tables[i])
		t.deleted += outcome.Tables[i].Deleted
		if !s.isDryRun() {
			t.noteCommitted(parts.committed[i])
		}
	}
	if outcome.NeedsRepair {
		s.voidAfterUpdateActions(members)
	}
	s.noteWritten()
	return nil
}

// reachedByDeletes names the tables in which the source's foreign keys have acted on a batch's deletes, without logging that.
func reachedByDeletes(tables []touched) (names []address.TableName) {
	for _, t := range tables {
		if t.part.staleReason != "" && !t.part.hasOtherGaps {
			names = append(names, t.target)
		}
	}
	return names
}

func unwrap(t *locked, err error) (target.Target, error) {
	if err != nil {
		return nil, err
	}
	return t.Target, nil
}

// batchMemory leaves a share to the batches that wait, and another to any copy.
func (s *Stream) batchMemory() int64 {
	memory := s.job.Options.Run.Limits.Memory
	if s.copying != nil {
		return memory * 3 / 8
	}
	return memory * 7 / 8
}

func (m *member) noteCommitted(checkpoint state.Checkpoint) {
	m.stored = checkpoint.Capture
	// Only the target knows this, and it is checked there.
	m.stored.HasRows = true
	m.isMissing = false
}

// voidAfterUpdateActions follows a commit that has voided its tables' positions. See target.Receipt.
func (s *Stream) voidAfterUpdateActions(members []*member) {
	for _, m := range members {
		m.stored = m.stored.Void()
		s.giveUpLogs(m, "an ON UPDATE action in the target may have changed more than the log has")
	}
}

// changesOf alters the locked tables as their sources were, and returns their changes.
func (s *Stream) changesOf(ctx context.Context, tables []touched, locked []capture.Table) (*capture.Batch, error) {
	return capture.FindEach(locked, func(i int) (_ capture.Changes, err error) {
		t := tables[i]
		if locked[i], err = locked[i].WithRules(ctx, t.part.definition.filter.Rules()); err != nil {
			return nil, err
		}
		if err := t.redefine(ctx, locked[i]); err != nil {
			return nil, err
		}
		if len(t.part.definition.logged.Key) == 0 && len(locked[i].Target.Stored().Key) > 0 {
			t.key = keyChoiceOf(t.Options, locked[i].Target)
			return nil, &engine.Gap{Reason: "it has lost the key that its target is kept by"}
		}
		from := t.part.definition.visible.Empty(*t.From.Named())
		return feeds.FromLog(partFeed{t.part, from.Info()}, from, locked[i].Target, s.captureOf(t.member)), nil
	})
}

func (t touched) redefine(ctx context.Context, locked capture.Table) error {
	p := t.part
	if p.before == nil || p.before == p.definition {
		return nil
	}
	if !haveSameColumns(p.before.visible, p.definition.visible) || !haveSameIDs(p.before.visible, p.definition.visible) {
		lacking := p.lackingIn(locked.Target)
		result, err := redefine.Apply(ctx, locked, p.before.visible, p.definition.visible)
		if err != nil {
			return err
		}
		p.added = slices.DeleteFunc(lacking, func(name string) bool { return !locked.Target.Has(name) })
		t.unfilled = slices.Concat(t.unfilled, result.Unfilled)
		if result.Reason != "" {
			t.compareToo(result.Reason)
		}
		t.unfilled = slices.DeleteFunc(slices.Clone(t.unfilled), func(id int) bool { return slices.Contains(result.Occupied, id) })
	}
	t.key = keyChoiceOf(t.Options, locked.Target)
	if t.key.differsFrom(p.definition.logged) {
		return &engine.Gap{Reason: "its key has other columns now"}
	}
	t.noteStaleDigests(locked.Target)
	return nil
}

// lackingIn names the part's new columns that a target does not have.
func (p *part) lackingIn(t *target.Table) (names []string) {
	for _, column := range p.definition.visible.Columns {
		if p.before.visible.IndexOf(column.ID) < 0 && !t.Has(column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// writeState commits what the stream has to store when no rows are written. One table has nothing: if its log is
// broken, the position stays before that until the comparison has committed.
func (s *Stream) writeState(ctx context.Context) error {
	if s.row == nil || s.isDryRun() {
		return nil
	}
	t, err := s.lockUnchanged(ctx, nil, database.Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	if err = s.saveState(ctx, t.writer, nil); err == nil {
		err = t.writer.Commit(context.WithoutCancel(ctx))
	}
	if err != nil {
		return s.job.To.ErrorAt(err)
	}
	s.noteWritten()
	return nil
}

// saveState writes the stream's row, and the state of each table that has changed without a plan.
func (s *Stream) saveState(ctx context.Context, writer engine.Writer, planned []*member) error {
	for _, m := range s.members {
		if s.isStoredAsItStands(m) || slices.Contains(planned, m) {
			continue
		}
		m.stored = s.captureOf(m)
		err := state.UpdateCapture(ctx, writer, m.target, func(stored *state.Capture) {
			hasRows := stored.HasRows
			*stored = m.stored
			stored.HasRows = hasRows && stored.By != ""
		})
		if err != nil {
			return err
		}
	}
	if s.offset != "" {
		s.row.Position = engine.Position{Offset: s.offset, Slot: s.slot}.String()
	}
	s.row.Progress = s.progress
	s.row.Waiting = s.waiting()
	return s.row.Save(ctx, writer, s.schema)
}

func (s *Stream) noteWritten() {
	s.hasCommitted = !s.isDryRun()
	s.writtenAt = time.Now()
	s.acknowledges = s.hasCommitted
}
