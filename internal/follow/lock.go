package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/database"
)

// locked is the target, held for one transaction. It must be closed.
type locked struct {
	target.Target
	// writer is nil outside a database, where a stream has only one table.
	writer engine.Writer
}

// ledgerIn returns that of the stream, or of its one table.
func (s *Stream) ledgerIn(t *locked) state.Ledger {
	if s.isOneTable() {
		return t.Tables()[0].Ledger
	}
	return state.TableLedger{Writer: t.writer, Table: s.rowName(), HasState: s.row.Commits > 0}
}

// lock takes the stream's run lock, and describes some of its tables. One table is always described, since its lock is the stream's.
func (s *Stream) lock(ctx context.Context, members []*member, options database.Options) (*locked, error) {
	options.Connection = &s.connection
	if s.isOneTable() {
		return s.lockGroup(ctx, open.Group{Tables: []open.Request{s.job.To}, Options: options})
	}
	group := open.Group{RunLock: s.runLock(s.row.Name), Options: options}
	for _, m := range members {
		group.Tables = append(group.Tables, m.To)
		if m.Group != 0 {
			group.Keys = s.keys
		}
	}
	return s.lockGroup(ctx, group)
}

// runLock returns the request for a lock that has a name in the target's schema, but no table.
func (s *Stream) runLock(name string) open.Request {
	request := s.job.To
	request.Address = address.WithTable(request.Address, address.TableName{Schema: s.schema, Name: name})
	return request
}

// holdCopyLock keeps other runs off the tables that this one copies, and this one off theirs.
//
// A copy does not hold the stream's lock, nor a range its table's. Another run could otherwise apply the log to a table
// whose copy is under way, and the copy would then commit older rows over that, or it could replace the copy's slot.
// Such a run finds the table due for a copy, or not in step, and so waits here. The lock has a connection of its own.
func (s *Stream) holdCopyLock(ctx context.Context) (err error) {
	if s.copyLock != nil || !s.needsCopyLock() {
		return nil
	}
	name := s.members[0].target.Name
	if s.row != nil {
		name = s.row.Name
	}
	s.copyLock, err = s.lockGroup(ctx, open.Group{RunLock: s.runLock("rowdrift copies " + engine.Fingerprint([]string{s.schema, name}))})
	return err
}

// needsCopyLock is false for a target with one writer, in which each transaction finds out whether another run has come before it.
func (s *Stream) needsCopyLock() bool {
	if s.hasOneWriter || s.job.Lock != nil {
		return false
	}
	isCatchingUp := s.row != nil && slices.ContainsFunc(s.members, (*member).isCatchingUp)
	return isCatchingUp || s.snapshot != nil || s.copying != nil || s.until == "" && slices.ContainsFunc(s.members, s.isReady)
}

func (s *Stream) releaseCopyLock() {
	if s.copyLock != nil {
		s.copyLock.Close()
		s.copyLock = nil
	}
}

// lockGroup waits for other runs and programs. Any goroutine may call it.
func (s *Stream) lockGroup(ctx context.Context, group open.Group) (*locked, error) {
	if s.job.Lock != nil {
		return withWriter(s.job.Lock(ctx))
	}
	if !s.job.To.HasTransactions() && s.isOneTable() {
		// If it cannot follow a log, it is refused in its own words.
		return withWriter(open.Target(ctx, s.job.To, s.isDryRun()))
	}
	group.DryRun = group.DryRun || s.isDryRun()
	var opened *database.Target
	err := s.job.Wait.Retry(ctx, func() (err error) {
		opened, err = open.Targets(ctx, group)
		return err
	})
	if failed, isOfTable := errors.AsType[*target.TableError](err); isOfTable && len(group.Tables) == 1 {
		err = failed.Err
	}
	if err != nil {
		return nil, err
	}
	return &locked{Target: opened, writer: opened.Writer()}, nil
}

func withWriter(one target.Target, err error) (*locked, error) {
	if err != nil {
		return nil, err
	}
	t := &locked{Target: one}
	if inDatabase := one.Tables()[0].Database; inDatabase != nil {
		t.writer = inDatabase.Writer()
	}
	return t, nil
}

// lockUnchanged is lock, but fails with errStale unless the target stands where this run has left it.
func (s *Stream) lockUnchanged(ctx context.Context, members []*member, options database.Options) (*locked, error) {
	if s.isOneTable() {
		members = s.members
	}
	t, err := s.lock(ctx, members, options)
	if err != nil {
		return nil, err
	}
	if err = s.checkRow(ctx, t); err == nil {
		err = checkPositions(ctx, t, members)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (s *Stream) checkRow(ctx context.Context, t *locked) error {
	if s.row == nil || s.isDryRun() {
		return nil
	}
	stored, err := state.LoadStream(ctx, t.writer, s.rowName())
	if err != nil {
		return s.job.To.ErrorAt(err)
	}
	if cmp.Or(stored, &state.Stream{}).Commits != s.row.Commits {
		return errStale
	}
	return nil
}

func (s *Stream) rowName() address.TableName {
	return address.TableName{Schema: s.schema, Name: s.row.Name}
}

// checkPositions takes the members in the order in which they were locked.
func checkPositions(ctx context.Context, t target.Target, members []*member) error {
	for i, described := range t.Tables() {
		stored, err := described.Position(ctx)
		if err != nil {
			return err
		}
		if !standsAlike(stored, members[i].stored) {
			return errStale
		}
	}
	return nil
}

// fixedSource is a capture.Source whose one batch is known, and whose positions the stream sees to.
type fixedSource struct {
	next func(context.Context, []capture.Table) (*capture.Batch, error)
	// committed is set by Ack.
	committed []state.Checkpoint
}

func (f *fixedSource) Next(ctx context.Context, tables []capture.Table) (*capture.Batch, error) {
	return f.next(ctx, tables)
}

func (f *fixedSource) Ack(_ context.Context, committed []state.Checkpoint) { f.committed = committed }
func (*fixedSource) Cleanup(context.Context, target.Locker, error) error   { return nil }
func (*fixedSource) Close()                                                {}
