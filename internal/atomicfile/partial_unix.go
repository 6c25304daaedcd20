//go:build unix

package atomicfile

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// A run holds a lock on its partial file, which the system releases however the run ends.

// lockPartial locks a partial file that was just created. It reports false if another run's Sweep
// took the file for abandoned first. Where a file system has no locks, Sweep removes nothing.
//
// gofrs/flock would lock through a descriptor of its own. On an SMB mount, flock(2) then refuses
// writes through any other.
func lockPartial(partial *os.File) bool {
	if errors.Is(unix.Flock(int(partial.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return false
	}
	_, err := os.Lstat(partial.Name())
	return err == nil
}

func removeIfAbandoned(path string) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK))
	if abandoned, _ := lock.TryRLock(); abandoned {
		_ = os.Remove(path)
		_ = lock.Unlock()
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
