// Package atomicfile writes files that appear whole or not at all.
//
// It does not use google/renameio, which names its temporary file after the target with no fixed
// suffix. Sweep could not tell such a leftover from a user's file. Nor does renameio run on Windows,
// or sync the directory after the rename.
package atomicfile

import (
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// File is written under a temporary name, and Commit renames it to its path. It keeps the permissions
// of a file that it replaces, and follows a symbolic link to one. A device or a pipe is written directly.
// The extension .gz or .zst compresses it.
type File struct {
	io.Writer
	// OS is the open file.
	OS         *os.File
	compressor io.Closer
	// target is what OS is renamed to, or "" if it is written in place.
	target     string
	isFinished bool
	sweep      func(target string)
}

// Create returns a File that must be discarded, also after a commit.
func Create(path string) (*File, error) {
	f, err := CreatePlain(path)
	if err != nil {
		return nil, err
	}
	if compressor := Compressor(path, f.OS); compressor != nil {
		f.Writer = compressor
		f.compressor = compressor
	}
	return f, nil
}

// Compressor returns the writer for a name that ends in .gz or .zst, and nil for any other. It does not close out.
func Compressor(name string, out io.Writer) io.WriteCloser {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		return gzip.NewWriter(out)
	case ".zst":
		compressor, _ := zstd.NewWriter(out, zstd.WithEncoderConcurrency(1)) // fails only for a bad option
		return compressor
	}
	return nil
}

// CreatePlain is Create without compression, whatever the extension.
func CreatePlain(path string) (*File, error) { return createPlain(path, Sweep) }

// sweptFolders has the names of those that CreateAmongMany has swept.
var sweptFolders sync.Map

// CreateAmongMany is CreatePlain for a folder that keeps growing. Only a process's first file there costs a listing.
func CreateAmongMany(path string) (*File, error) {
	return createPlain(path, func(target string) {
		if _, wasSwept := sweptFolders.LoadOrStore(filepath.Dir(target), true); !wasSwept {
			Sweep(target)
		}
	})
}

func createPlain(path string, sweep func(string)) (*File, error) {
	f := &File{sweep: sweep}
	if err := f.open(path); err != nil {
		f.Discard()
		return nil, err
	}
	f.Writer = f.OS
	return f, nil
}

func (f *File) open(path string) error {
	existing, err := os.Stat(path)
	if err != nil {
		return f.openPartial(path, 0o666)
	}
	// These names may lead to a regular file that the shell has opened, which a rename would not reach.
	isDescriptor := strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/dev/std")
	if isDescriptor || !existing.Mode().IsRegular() {
		f.OS, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	// The file is created with these permissions, so that nobody else can open it before the Chmod,
	// which only restores what the umask took away.
	permissions := existing.Mode().Perm()
	if err := f.openPartial(path, permissions); err != nil {
		return err
	}
	return f.OS.Chmod(permissions)
}

const partialPrefix, partialSuffix = ".rowdrift-", ".partial"

func (f *File) openPartial(target string, permissions fs.FileMode) error {
	f.sweep(target)
	for {
		path := filepath.Join(filepath.Dir(target), partialPrefix+rand.Text()[:10]+partialSuffix)
		partial, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
		if err != nil {
			return err
		}
		if lockPartial(partial) {
			f.OS = partial
			f.target = target
			return nil
		}
		_ = partial.Close()
	}
}

// directoryOf follows symbolic links, if the file exists.
func directoryOf(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return filepath.Dir(path)
}

// Sweep removes the partial files that killed runs left beside a path. It spares those of
// runs that are alive, and ignores failures, which are no reason to stop this one.
func Sweep(path string) {
	dir := directoryOf(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) && strings.HasSuffix(entry.Name(), partialSuffix) && entry.Type().IsRegular() {
			removeIfAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
}

// Finish does the part of Commit that a full disk can fail, so that a run can finish all its files before it puts any in place.
func (f *File) Finish() error {
	if f.isFinished {
		return nil
	}
	if f.compressor != nil {
		if err := f.compressor.Close(); err != nil {
			return err
		}
	}
	if f.target != "" {
		if err := f.OS.Sync(); err != nil {
			return err
		}
	}
	f.isFinished = true
	return nil
}

// Commit finishes the file and puts it in its place.
func (f *File) Commit() error {
	if err := f.Finish(); err != nil {
		return err
	}
	if f.target == "" {
		return f.OS.Close()
	}
	if err := moveAndClose(f.OS, f.target); err != nil {
		return err
	}
	f.target = ""
	return nil
}

// CommitNew is Commit for a path that must be free. Of any runs that try it at once, all but one fail with fs.ErrExist.
// It needs a file system with hard links.
func (f *File) CommitNew() error {
	if f.target == "" {
		return fs.ErrExist
	}
	if err := f.Finish(); err != nil {
		return err
	}
	if err := os.Link(f.OS.Name(), f.target); err != nil {
		return err
	}
	f.Discard()
	return syncDirectory(filepath.Dir(f.target))
}

// Discard removes what was not committed.
func (f *File) Discard() {
	if f.OS != nil {
		_ = f.OS.Close()
	}
	if f.target != "" {
		_ = os.Remove(f.OS.Name())
	}
}
