//go:build !unix

package atomicfile

import (
	"os"
	"time"
)

// On this system a file that another run has open can be neither removed nor renamed.

func lockPartial(*os.File) bool { return true }

// removeIfAbandoned spares a recent file, whose run may have closed it to rename it.
func removeIfAbandoned(path string) {
	if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = os.Remove(path)
	}
}

func moveAndClose(partial *os.File, target string) error {
	if err := partial.Close(); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}

func syncDirectory(string) error { return nil }
