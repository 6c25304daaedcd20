package subscription

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Create stores a subscription with its source as it is now, and returns the number
// of rows. The job says how to read the source, and is given its target here.
func (s Store) Create(ctx context.Context, fresh *Subscription, job capture.Job) (int64, error) {
	if fresh.Name == "" || !utf8.ValidString(fresh.Name) || strings.ContainsFunc(fresh.Name, unicode.IsControl) || strings.Contains(fresh.Name, "://") {
		return 0, errors.New("a subscription needs a plain name, such as orders, before its source")
	}
	fresh.ID = strings.ToLower(rand.Text()[:8])
	e := &extension{store: s, Subscription: fresh, creates: true}
	result, err := capture.Run(ctx, e.complete(job))
	return result.Inserted - result.Deleted, err
}

// Extend adds the changes since the last extension to the window, and stores the amendment with them.
func (s Store) Extend(ctx context.Context, known *Subscription, amendment Amendment, job capture.Job) (capture.Result, error) {
	e := &extension{store: s, Subscription: known, amendment: amendment, exists: true}
	return capture.Run(ctx, e.complete(job))
}

// extension is a run of a capture job into the mirror.
type extension struct {
	*Subscription
	store     Store
	amendment Amendment
	// creates is set for the first run, whose changes are not kept. exists is set once it is stored.
	creates, exists bool
	// writer is that of the pass which is under way.
	writer engine.Writer
	notify func(string)
}

func (e *extension) complete(job capture.Job) capture.Job {
	job.By = e.By
	job.Overlap = e.Overlap
	job.OpenTarget = e.openMirror
	job.Options.AddColumns = true
	job.Options.Record = e.record
	e.notify = job.Options.Notify
	e.store.Wait.Target = job.Hold
	open := job.OpenSource
	job.OpenSource = func(ctx context.Context) (source.Table, error) {
		from, err := open(ctx)
		if err == nil && len(from.Info().Columns) == 0 {
			e.lend(from.Info())
		}
		return from, err
	}
	return job
}

func (e *extension) openMirror(ctx context.Context) (write.Target, error) {
	watched := e.store.Engine
	watched.ConnectWriter = func(ctx context.Context, at address.Database, dryRun bool) (_ engine.Writer, err error) {
		if e.writer, err = e.store.Engine.ConnectWriter(ctx, at, dryRun); err != nil {
			return nil, err
		}
		if err := e.begin(ctx); err != nil {
			e.writer.Close()
			return nil, err
		}
		return e.writer, nil
	}
	target, err := write.OpenDatabase(ctx, watched, e.store.at(e.mirrorTable()), "", source.Info{Name: e.Name, Side: "subscription"}, false)
	if err == nil && e.exists && write.Stored(target).Key == nil {
		target.Close()
		return nil, e.store.fail(fmt.Errorf("the copy of the rows of %q is gone; restore the file, or drop the subscription with --force and create it again", e.Name))
	}
	return target, err
}

// begin looks at the catalog under the lock.
func (e *extension) begin(ctx context.Context) (err error) {
	if e.exists {
		e.Subscription, err = reload(ctx, e.writer, e.Subscription)
		return err
	}
	all, err := listWithUnfinished(ctx, e.writer)
	if err != nil {
		return err
	}
	for _, other := range all {
		switch {
		case other.Name != e.Name:
		case other.Slot == "":
			return fmt.Errorf("it exists already in %s; extend it, drop it, or choose another name", e.store.Path)
		case e.By != state.ByLog:
			return fmt.Errorf("an unfinished creation has left replication slot %s; pass --by log, or drop the subscription first", other.Slot)
		}
	}
	return nil
}

// record runs in the transaction that writes the mirror.
func (e *extension) record(ctx context.Context, journal *stream.Journal) error {
	if !e.exists {
		err := e.writer.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+catalog+" (name TEXT NOT NULL PRIMARY KEY, version INTEGER NOT NULL, settings TEXT NOT NULL); "+
			"CREATE TABLE "+e.windowTable()+" "+windowDefinition)
		e.exists = true
		if err != nil {
			return err
		}
	}
	if err := e.follow(journal, e.notify); err != nil {
		return err
	}
	if !e.creates {
		if err := e.append(ctx, e.writer, journal); err != nil {
			return err
		}
	}
	e.Amend(e.amendment)
	return e.save(ctx, e.writer)
}
