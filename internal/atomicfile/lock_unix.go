//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Lock waits until no other run is replacing a file in the directory of path. It locks the
// directory, because a rename would swap a locked file away, and a lock file would be left behind.
//
// On a file system without locks it succeeds at once, so the caller must still check
// that the file is unchanged before replacing it.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(directoryOf(path), flock.SetFlag(os.O_RDONLY))
	_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	if err != nil && !lacksLocks(ctx, err) {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// lacksLocks reports whether the directory could be opened, but flock(2) failed on it.
// After some such failures the library tries to open it for writing, which gives EISDIR.
func lacksLocks(ctx context.Context, err error) bool {
	_, openFailed := errors.AsType[*fs.PathError](err)
	return ctx.Err() == nil && (!openFailed || errors.Is(err, unix.EISDIR))
}
