package atomicfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// Lock waits until no other run is replacing a file in the directory of path. Windows cannot lock a directory, so a
// run holds a file there that the system removes however the run ends. Opening it takes the right to remove it, which
// no holder shares.
//
// In a directory that cannot be written it succeeds without a lock, since nothing can be replaced there.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	name := filepath.Join(directoryOf(path), ".rowdrift.lock")
	// Access is also denied for a moment while the last holder's file is removed.
	const patience = 5
	for denials := 0; denials < patience; {
		lock, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
		switch {
		case err == nil:
			return func() { _ = lock.Close() }, nil
		case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
			denials = 0
		case errors.Is(err, fs.ErrPermission) || errors.Is(err, windows.ERROR_WRITE_PROTECT):
			denials++
		default:
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return func() {}, nil
}
