package dblog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/difftest/memtarget"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/replicate"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// gapEntry stands in a scriptedLog for a change that was not logged.
const gapEntry = "(gap)"

// scriptedLog is the log of a table with one row. Each entry is a transaction that sets its name, and an offset counts them.
type scriptedLog struct {
	entries    []string
	definition string
	// endErr fails End.
	endErr error
	calls  []string
}

func (l *scriptedLog) end() engine.Position {
	return engine.Position{Offset: strconv.Itoa(len(l.entries)), Definition: l.definition}
}

func (l *scriptedLog) OpenLog(context.Context, address.Database, *engine.Table, []int) (engine.Log, error) {
	return l, nil
}

func (l *scriptedLog) BeginSnapshot(context.Context, string, bool) (engine.Position, error) {
	l.calls = append(l.calls, "snapshot")
	return l.end(), nil
}

func (l *scriptedLog) End(context.Context, engine.Position) (engine.Position, error) {
	return l.end(), l.endErr
}

func (l *scriptedLog) Read(_ context.Context, from, to engine.Position, emit func(*feed.Event) error) error {
	l.calls = append(l.calls, "read "+from.Offset+"-"+to.Offset)
	for i := engine.Number(from.Offset); i < engine.Number(to.Offset); i++ {
		if l.entries[i] == gapEntry {
			return &engine.Gap{Reason: "a gap", ReadableUntil: fmt.Sprint(i)}
		}
		event := feed.NewEvent()
		event.Op = table.Update
		event.After = l.row(l.entries[i])
		event.Meta.Position = fmt.Append(nil, i)
		if err := emit(&event); err != nil {
			return err
		}
	}
	return nil
}

func (*scriptedLog) row(name string) []byte {
	return source.AppendMixed([]byte("1,"), table.Text, []byte(name))
}

func (l *scriptedLog) Acknowledge(_ context.Context, at engine.Position) error {
	l.calls = append(l.calls, "ack "+at.Offset)
	return nil
}

func (*scriptedLog) Close() {}

// loggedSession gives a SQLite file a log.
type loggedSession struct {
	engine.Session
	log *scriptedLog
}

func (s loggedSession) Abilities() engine.Abilities {
	abilities := s.Session.Abilities()
	abilities.LogReader = s.log
	return abilities
}

// follower keeps a history of that table in another SQLite file.
type follower struct {
	log      *scriptedLog
	options  mapping.Options
	from, to string
}

// follow makes the first copy, in which the name is a.
func follow(t *testing.T) *follower {
	t.Helper()
	folder := t.TempDir()
	f := &follower{log: &scriptedLog{}, options: memtarget.Options(), from: filepath.Join(folder, "source.db"), to: filepath.Join(folder, "target.db")}
	f.options.Table.SCD = 2
	query(t, f.from, "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO t VALUES (1, 'a') RETURNING name")
	f.expect(t, "snapshot, ack 0", "a")
	return f
}

func query(t *testing.T, path, statement string) (result string) {
	t.Helper()
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.QueryRowContext(t.Context(), statement).Scan(&result), db.Close()); err != nil {
		t.Fatal(err)
	}
	return result
}

// write logs some names, and leaves the table with the last.
func (f *follower) write(t *testing.T, names ...string) {
	t.Helper()
	f.log.entries = append(f.log.entries, names...)
	query(t, f.from, "UPDATE t SET name = '"+names[len(names)-1]+"' RETURNING name")
}

func (f *follower) sync(ctx context.Context) error {
	f.log.calls = nil
	from := open.Request{Address: f.from + "#t", Limits: f.options.Run.Limits}
	session, err := open.Session(ctx, from)
	if err != nil {
		return err
	}
	defer session.Close()
	from.Session = loggedSession{session, f.log}
	_, err = replicate.Run(ctx, replicate.Job{
		Source: New(false, false),
		Tables: []replicate.Table{{From: from, Options: f.options}},
		Lock: func(ctx context.Context) (target.Target, error) {
			return open.Target(ctx, open.Request{Address: f.to + "#t", Limits: from.Limits}, f.options.Run.DryRun)
		},
	})
	return err
}

// expect syncs, and checks the calls that the log got and the names of all versions.
func (f *follower) expect(t *testing.T, calls, versions string) {
	t.Helper()
	if err := f.sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(f.log.calls, ", "); got != calls {
		t.Errorf("the log got the calls %s, want %s", got, calls)
	}
	if got := query(t, f.to, "SELECT group_concat(name, ' ' ORDER BY row_version) FROM t"); got != versions {
		t.Errorf("the versions are %s, want %s", got, versions)
	}
}

func TestStreamingResumesFromTheCommittedPosition(t *testing.T) {
	f := follow(t)
	f.write(t, "b", "c")
	f.options.Run.DryRun = true
	f.expect(t, "read 0-2", "a")
	f.options.Run.DryRun = false
	f.expect(t, "read 0-2, ack 2", "a b c")
	f.write(t, "d")
	f.expect(t, "read 2-3, ack 3", "a b c d")
}

func TestLogIsDrainedUpToAGap(t *testing.T) {
	f := follow(t)
	f.write(t, "b", "c", gapEntry, "d", "e")
	f.expect(t, "read 0-5, read 0-2, ack 2, snapshot, ack 5", "a b c e")
	f.write(t, "f")
	f.expect(t, "read 5-6, ack 6", "a b c e f")
}

func TestOnlyALostLogIsReplacedByAComparison(t *testing.T) {
	f := follow(t)
	f.write(t, "b", "c")
	f.log.endErr = errors.New("connection reset")
	memtarget.CheckError(t, f.sync(t.Context()), "connection reset")
	f.log.endErr = &engine.Gap{Reason: "the log was purged"}
	f.expect(t, "snapshot, ack 2", "a c")
}

func TestLogIsAppliedBeforeAReconcile(t *testing.T) {
	for name, cause := range map[string]func(*follower){
		"asked for":        func(f *follower) { f.options.Reconcile = true },
		"a new definition": func(f *follower) { f.log.definition = "altered" },
	} {
		t.Run(name, func(t *testing.T) {
			f := follow(t)
			f.write(t, "b", "c")
			query(t, f.from, "UPDATE t SET name = 'unlogged' RETURNING name")
			cause(f)
			f.expect(t, "snapshot, read 0-2, ack 2, ack 2", "a b c unlogged")
			f.options.Reconcile = false
			f.expect(t, "read 2-2, ack 2", "a b c unlogged")
		})
	}
}

func TestOtherOptionsVoidThePosition(t *testing.T) {
	f := follow(t)
	f.write(t, "b", "c")
	f.options.Equality.Trim = true
	f.expect(t, "snapshot, ack 2", "a c")
}
