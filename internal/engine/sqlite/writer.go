package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/machine"
)

const beginWriting = "BEGIN IMMEDIATE"

type writer struct {
	*session
	// file is what path led to when it was opened, or nil.
	path string
	file fs.FileInfo
	// stages and hasCommitted are of the present transaction.
	stages       []string
	hasCommitted bool
	// createdPath is set if this writer created the file, until its first commit.
	createdPath string
	// runContext ends the wait for readers in Commit, whose own context cannot be cancelled.
	runContext context.Context
}

func connectWriter(ctx context.Context, database address.Database, dryRun bool) (engine.Writer, error) {
	_, err := os.Stat(database.Path)
	missing := errors.Is(err, fs.ErrNotExist)
	w := &writer{path: database.Path, runContext: ctx}
	mode := "rwc"
	begin := beginWriting
	switch {
	case dryRun && missing:
		mode = "memory"
	case dryRun:
		mode = "ro"
		begin = beginSnapshot
	case missing:
		w.createdPath = database.Path
	}
	// The cache is outside the heap, and building an index takes as much again.
	mode += fmt.Sprintf("&_pragma=cache_size(-%d)", machine.Affordable(256<<20)/8>>10)
	if w.session, err = connect(ctx, database, mode, begin); err != nil {
		return nil, err
	}
	if !dryRun {
		w.wait.Target.HoldFile()
		w.file, _ = os.Stat(w.path) // without it the writer is not reused
	}
	return w, nil
}

func (w *writer) Close() {
	if w.createdPath != "" {
		w.removeIfEmpty()
	}
	w.session.Close()
	if w.createdPath != "" && machine.PinsOpenFiles {
		machine.RemoveIfEmpty(w.createdPath)
	}
	w.wait.Target.Release()
}

// removeIfEmpty removes a file that was created but never committed to. Only a rollback empties the file. The
// lock is then taken again, so as not to remove a file that another run has begun to write.
func (w *writer) removeIfEmpty() {
	_ = w.Exec(context.Background(), "ROLLBACK")
	if w.Exec(context.Background(), "PRAGMA busy_timeout = 0; BEGIN IMMEDIATE") != nil {
		return
	}
	machine.RemoveIfEmpty(w.createdPath)
}

func (*writer) QualifyName(_ context.Context, name address.TableName) (address.TableName, error) {
	if name.Schema != "" && !strings.EqualFold(name.Schema, "main") {
		name.Name = name.Schema + "." + name.Name
	}
	return address.TableName{Schema: "main", Name: name.Name}, nil
}

// AcquireRunLock has nothing to add: the transaction locks the whole file.
func (*writer) AcquireRunLock(context.Context, address.TableName) error { return nil }

// LockTable has nothing to add: the transaction locks the whole file.
func (*writer) LockTable(context.Context, *engine.Table) error { return nil }

func (w *writer) Alter(ctx context.Context, _, statement string) error { return w.Exec(ctx, statement) }

func (*writer) CreateTableSQL(table string, definitions []string) string {
	return "CREATE TABLE IF NOT EXISTS " + table + " (" + strings.Join(definitions, ", ") + ")"
}

func (w *writer) CreateStage(ctx context.Context, name string, columns, key []*engine.Column) (string, error) {
	definitions := engine.Definitions(dialect{}, columns)
	for i, column := range columns {
		if column.Type == "ANY" {
			// The stage is not STRICT, so that type would convert text to numbers.
			definitions[i] = dialect{}.Quote(column.Name)
		}
	}
	w.stages = append(w.stages, name)
	return name, engine.ExecAll(ctx, w,
		"CREATE TEMPORARY TABLE "+name+" ("+strings.Join(definitions, ", ")+")",
		"CREATE INDEX temp."+name+"_key ON "+name+" ("+strings.Join(engine.Quoted(dialect{}, key), ", ")+")",
	)
}

func (*writer) AfterLoad(context.Context, string, []*engine.Column, bool) error { return nil }

// KeyMatch compares in both directions, so that either table's index can be used: = takes the collation of its
// left operand.
func (*writer) KeyMatch(a, b engine.Operand) string {
	return dialect{}.Match(b, a, a.Kind) + " AND " + a.SQL + " = " + b.SQL
}

func (*writer) UpdateSQL(table, stage string, columns []string, condition string) string {
	return "UPDATE OR ABORT " + table + " AS t SET " + engine.Assignments("", columns) + " FROM " + stage + " s WHERE " + condition
}

func (*writer) DeleteSQL(table, stage, condition string) string {
	return "DELETE FROM " + table + " AS t WHERE EXISTS (SELECT 1 FROM " + stage + " s WHERE " + condition + ")"
}

func (w *writer) ExecCount(ctx context.Context, statement string) (int64, error) {
	rows, err := w.conn.Affected(ctx, statement)
	return rows, explain(ctx, err)
}

// Commit waits for the file's readers without giving up its lock. They would block any other writer too.
func (w *writer) Commit(ctx context.Context) error {
	err := w.wait.Retry(w.runContext, func() error { return w.Exec(ctx, "COMMIT") })
	if err == nil {
		w.createdPath = ""
		w.hasCommitted = true
		w.wait.Target.Release()
	}
	return err
}
