//go:build unix

package machine

import (
	"errors"
	"os"
	"syscall"
)

// FileNumber returns the file's inode number, which tells it from a file that replaces it. It is 0 on an error.
func FileNumber(path string) uint64 {
	if info, err := os.Stat(path); err == nil {
		if system, ok := info.Sys().(*syscall.Stat_t); ok {
			return system.Ino
		}
	}
	return 0
}

// CreateTemporary is os.CreateTemp. Where PinsOpenFiles holds, the system removes the file when the process ends.
func CreateTemporary(dir, prefix, suffix string) (*os.File, error) {
	return os.CreateTemp(dir, prefix+"*"+suffix)
}

// SameName reports whether two names in a folder are sure to be one.
func SameName(a, b string) bool { return a == b }

// PinsOpenFiles reports whether a file cannot be removed or replaced while it is open.
const PinsOpenFiles = false

// OpenShared opens a file for reading, and lets others remove it meanwhile.
func OpenShared(path string) (*os.File, error) { return os.Open(path) }

// RemoveIfEmpty removes a file without content. Where PinsOpenFiles holds, it spares one that anybody has open.
// Elsewhere the caller must keep writers away.
func RemoveIfEmpty(path string) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		_ = os.Remove(path)
	}
}

// IsInvalidName reports whether an error is for a character that no name may have. This system allows all.
func IsInvalidName(error) bool { return false }

// IsClosedPipe reports whether a write failed because its reader has gone.
func IsClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// EnableControls makes a terminal act on escape sequences, and reports whether it does.
func EnableControls(*os.File) bool { return true }
