package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/rowdrift/rowdrift/internal/atomicfile"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Place is where a file is kept, and what keeps two runs from losing each other's changes to it.
type Place interface {
	exists() bool
	loadPrivate(ctx context.Context) (state.Private, error)
	savePrivate(ctx context.Context, rules state.Private) error
	// create starts the next version of the file, compressed if its name says so.
	create(ctx context.Context) (storage.Upload, error)
	// sweep removes what killed runs have left.
	sweep()
	close()
}

// onDisk holds the lock of the file's directory.
type onDisk struct {
	path   string
	unlock func()
	// found is the file as it was once the lock was held, or nil. isMissing tells that from a failure to look.
	found     fs.FileInfo
	isMissing bool
}

// OnDisk waits for other runs that write in a file's directory.
func OnDisk(ctx context.Context, path string, limit wait.Limit) (Place, error) {
	d := &onDisk{path: path}
	err := limit.Await(ctx, "another rowdrift run that writes a file in its directory", func(ctx context.Context) (err error) {
		d.unlock, err = atomicfile.Lock(ctx, path)
		return err
	})
	if wait.IsTransient(err) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use its directory: %w; check the path", err)
	}
	d.found, err = os.Stat(path)
	d.isMissing = errors.Is(err, fs.ErrNotExist)
	return d, nil
}

func (d *onDisk) exists() bool { return !d.isMissing }

// isReplaced reports whether a program that takes no lock has since put another file under the name, or removed it.
// The rows' Verify cannot see that, since it looks at the file that was opened.
func (d *onDisk) isReplaced() bool {
	now, err := os.Stat(d.path)
	if d.isMissing {
		return err == nil
	}
	return err != nil || !os.SameFile(d.found, now)
}

func (d *onDisk) loadPrivate(ctx context.Context) (state.Private, error) {
	rules, _, err := state.LoadBeside(ctx, storage.Local{}, filepath.ToSlash(d.path))
	return rules, err
}

func (d *onDisk) savePrivate(ctx context.Context, rules state.Private) error {
	return rules.SaveBeside(ctx, storage.Local{}, filepath.ToSlash(d.path), storage.Condition{})
}

func (d *onDisk) create(context.Context) (storage.Upload, error) {
	file, err := atomicfile.Create(d.path)
	if err != nil {
		return nil, err
	}
	return fileOnDisk{File: file, place: d}, nil
}

type fileOnDisk struct {
	*atomicfile.File
	place *onDisk
}

// Commit looks at the name only once the slow part is done.
func (f fileOnDisk) Commit() error {
	if err := f.Finish(); err != nil {
		return err
	}
	if f.place.isReplaced() {
		return storage.ErrChanged
	}
	return f.File.Commit()
}

func (d *onDisk) sweep() { atomicfile.Sweep(d.path) }

func (d *onDisk) close() { d.unlock() }

// inBucket takes no lock. Each write has the condition that what it replaces is what the run has read.
type inBucket struct {
	store         storage.Store
	name          string
	file, private storage.Condition
	isChecked     bool
}

// InBucket is for a file that the run reads in one version, which is "" if there is none. If another run writes first,
// this one fails with storage.ErrChanged.
func InBucket(store storage.Store, name, version string) Place {
	return &inBucket{store: store, name: name, file: storage.Condition{IsAbsent: version == "", Version: version}}
}

func (b *inBucket) exists() bool { return !b.file.IsAbsent }

// loadPrivate comes after the file's version is known, and a writer saves the rules before the file. So the rules are
// never older than the file.
func (b *inBucket) loadPrivate(ctx context.Context) (rules state.Private, err error) {
	rules, b.private, err = state.LoadBeside(ctx, b.store, b.name)
	return rules, err
}

func (b *inBucket) savePrivate(ctx context.Context, rules state.Private) error {
	if err := b.checkStore(ctx); err != nil {
		return err
	}
	return asChanged(rules.SaveBeside(ctx, b.store, b.name, b.private))
}

func (b *inBucket) checkStore(ctx context.Context) error {
	if b.isChecked {
		return nil
	}
	b.isChecked = true
	return storage.CheckConditions(ctx, b.store, path.Dir(b.name))
}

func (b *inBucket) create(ctx context.Context) (storage.Upload, error) {
	if err := b.checkStore(ctx); err != nil {
		return nil, err
	}
	upload, err := b.store.Create(ctx, b.name, b.file)
	if err != nil {
		return nil, err
	}
	return replacement{storage.Compressed(upload, b.name)}, nil
}

type replacement struct{ storage.Upload }

func (r replacement) Commit() error { return asChanged(r.Upload.Commit()) }

// asChanged counts a file that another run has created as one that it has changed.
func asChanged(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return storage.ErrChanged
	}
	return err
}

func (b *inBucket) sweep() {}

func (b *inBucket) close() {}
