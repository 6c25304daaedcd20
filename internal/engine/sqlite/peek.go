package sqlite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/sqlite/vfs"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// peek reads without waiting for a writer. Outside WAL mode, a writer whose changes outgrow its cache locks out
// all readers until it commits. The last committed state can still be read, by overlaying the file with the old
// pages in its rollback journal.
func peek(ctx context.Context, database address.Database, read func(engine.Session) error) error {
	if err := checkExists(database.Path); err != nil {
		return err
	}
	return database.Wait.Retry(ctx, func() error {
		s, err := connectRecovering(ctx, database.Path, "ro", beginSnapshot)
		if _, busy := errors.AsType[*wait.BusyError](err); busy {
			return readCommitted(ctx, database.Path, read, err)
		}
		if err != nil {
			return err
		}
		defer s.Close()
		return read(s)
	})
}

// readCommitted reads the file through its journal. It returns the error busy if there is no journal, or if the
// writer's transaction ends meanwhile.
func readCommitted(ctx context.Context, path string, read func(engine.Session) error, busy error) error {
	// The journal lies beside the file itself.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	changes, err := openJournal(path)
	if err != nil {
		return busy
	}
	defer changes.file.Close() //nolint:errcheck // it was only read
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	name, registered, err := vfs.Register(committedFile{file, changes})
	if err != nil {
		return err
	}
	defer registered.Close() //nolint:errcheck // the session is closed by then

	s, err := connectOnce(ctx, path, "ro&immutable=1&vfs="+name, beginSnapshot)
	if err == nil {
		err = read(s)
		s.Close()
	}
	if err != nil && !changes.isCurrent() {
		return cmp.Or(ctx.Err(), busy)
	}
	return err
}

// committedFile is the database as it was last committed. It is both a read-only vfs.File, and the file system
// that holds that one file.
type committedFile struct {
	file    *os.File
	changes *journal
}

func (f committedFile) ReadAt(into []byte, offset int64) (int, error) {
	// A transaction may have shortened the file, in which case the journal has the page.
	if _, err := f.file.ReadAt(into, offset); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if err := f.changes.restore(into, offset); err != nil {
		return 0, err
	}
	return len(into), nil
}

func (f committedFile) Size() (int64, error) { return f.changes.pages * f.changes.pageSize, nil }

func (f committedFile) Open(_ string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OpenMainDB == 0 {
		return nil, 0, fs.ErrNotExist
	}
	return f, vfs.OpenReadOnly, nil
}

func (committedFile) FullPathname(name string) (string, error)    { return name, nil }
func (committedFile) Access(string, vfs.AccessFlag) (bool, error) { return false, nil }
func (committedFile) Delete(string, bool) error                   { return fs.ErrPermission }
func (committedFile) WriteAt([]byte, int64) (int, error)          { return 0, fs.ErrPermission }
func (committedFile) Truncate(int64) error                        { return fs.ErrPermission }
func (committedFile) Sync(vfs.SyncFlag) error                     { return nil }
func (committedFile) Close() error                                { return nil }
