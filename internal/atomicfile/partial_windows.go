package atomicfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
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
	// A virus scanner or an indexer opens each new file for a moment.
	const longestPause = time.Second
	for pause := time.Millisecond; pause < longestPause; pause *= 2 {
		err := os.Rename(partial.Name(), target)
		if !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return err
		}
		time.Sleep(pause)
	}
	return errHeld
}

var errHeld = errors.New("another program has it open, or it is read-only; close it there")

func syncDirectory(string) error { return nil }
