package machine

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// FileNumber returns the file's index on its volume, which tells it from a file that replaces it. It is 0 on an error.
func FileNumber(path string) uint64 {
	file, err := OpenShared(path)
	if err != nil {
		return 0
	}
	defer file.Close() //nolint:errcheck // it was only read
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) != nil {
		return 0
	}
	return uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)
}

// CreateTemporary is os.CreateTemp for a file that the system removes once it is closed, even by a kill.
func CreateTemporary(dir, prefix, suffix string) (*os.File, error) {
	path := filepath.Join(cmp.Or(dir, os.TempDir()), prefix+rand.Text()+suffix)
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}

// SameName reports whether two names in a folder are sure to be one.
func SameName(a, b string) bool { return strings.EqualFold(a, b) }

// PinsOpenFiles reports whether a file cannot be removed or replaced while it is open.
const PinsOpenFiles = true

// OpenShared opens a file for reading, and lets others remove it meanwhile.
func OpenShared(path string) (*os.File, error) {
	return openSharing(path, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE)
}

func openSharing(path string, others uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, others, nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// RemoveIfEmpty removes a file without content, unless anybody has it open.
func RemoveIfEmpty(path string) {
	file, err := openSharing(path, windows.FILE_SHARE_DELETE)
	if err != nil {
		return
	}
	if info, err := file.Stat(); err == nil && info.Size() == 0 {
		_ = os.Remove(path)
	}
	_ = file.Close()
}

// IsInvalidName reports whether an error is for a character that no name may have, such as a wildcard.
func IsInvalidName(err error) bool { return errors.Is(err, windows.ERROR_INVALID_NAME) }

// IsClosedPipe reports whether a write failed because its reader has gone.
func IsClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}

// EnableControls makes a terminal act on escape sequences, and reports whether it does.
func EnableControls(terminal *os.File) bool {
	console := windows.Handle(terminal.Fd())
	var mode uint32
	if windows.GetConsoleMode(console, &mode) != nil {
		return false
	}
	return windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
