//go:build unix

package atomicfile

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A run holds a lock on its partial file, which the system releases however the run ends.

// claim locks a partial file that was just created. It fails if a sweep got there first.
func claim(partial *os.File) bool {
	// Where a file system has no locks, nothing is swept either.
	if errors.Is(unix.Flock(int(partial.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return false
	}
	_, err := os.Lstat(partial.Name())
	return err == nil
}

func removeIfAbandoned(path string) {
	partial, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer partial.Close() //nolint:errcheck // it was only locked
	if unix.Flock(int(partial.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}

// moveAndClose keeps the lock until the file has its name, and makes that name survive a power cut.
func moveAndClose(partial *os.File, target string) error {
	if err := os.Rename(partial.Name(), target); err != nil {
		return err
	}
	return cmp.Or(partial.Close(), syncDirectory(filepath.Dir(target)))
}

// syncDirectory does nothing for a directory that cannot be read, or on a file system that cannot sync one.
func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err == nil {
		err = cmp.Or(dir.Sync(), dir.Close())
	}
	if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
