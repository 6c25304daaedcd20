// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// File is written under another name, and takes its place when it is committed.
// A device or a pipe is written directly. The extension .gz or .zst compresses it.
type File struct {
	io.Writer
	// OS is the open file.
	OS         *os.File
	compressor io.Closer
	// target is what OS is renamed to, or "" if it is written in place.
	target string
}

// Create returns a File that must be discarded, also after a commit.
func Create(path string) (*File, error) {
	f := &File{}
	if err := f.open(path); err != nil {
		f.Discard()
		return nil, err
	}
	f.Writer = f.OS
	var compressor io.WriteCloser
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		compressor = gzip.NewWriter(f.OS)
	case ".zst":
		compressor, _ = zstd.NewWriter(f.OS, zstd.WithEncoderConcurrency(1)) // fails only for a bad option
	default:
		return f, nil
	}
	f.Writer = compressor
	f.compressor = compressor
	return f, nil
}

func (f *File) open(path string) error {
	existing, err := os.Stat(path)
	if err == nil && (!existing.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/dev/std")) {
		f.OS, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	if existing != nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	Sweep(path)
	if f.OS, err = createPartial(filepath.Dir(path)); err != nil {
		return err
	}
	f.target = path
	if existing != nil {
		return f.OS.Chmod(existing.Mode().Perm())
	}
	return nil
}

const partialPrefix, partialSuffix = ".rowdrift-", ".partial"

func createPartial(dir string) (*os.File, error) {
	for {
		path := filepath.Join(dir, partialPrefix+rand.Text()[:10]+partialSuffix)
		partial, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil || claim(partial) {
			return partial, err
		}
		_ = partial.Close()
	}
}

// Sweep removes the partial files that killed runs left beside a path. It spares those of
// runs that are alive, and ignores failures, which are no reason to stop this one.
func Sweep(path string) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) && strings.HasSuffix(entry.Name(), partialSuffix) && entry.Type().IsRegular() {
			removeIfAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
}

// Commit finishes the file and puts it in its place.
func (f *File) Commit() error {
	if f.compressor != nil {
		if err := f.compressor.Close(); err != nil {
			return err
		}
	}
	if f.target == "" {
		return f.OS.Close()
	}
	if err := f.OS.Sync(); err != nil {
		return err
	}
	if err := moveAndClose(f.OS, f.target); err != nil {
		return err
	}
	f.target = ""
	return nil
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
