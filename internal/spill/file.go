package spill

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/edsrzf/mmap-go"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/machine"
)

// File is a temporary file that is created on the first write. Where the system allows, it is unlinked at once, so
// that not even a killed process leaves it behind.
type File struct {
	dir    string
	file   *os.File
	named  bool
	size   int64
	mapped mmap.MMap
	// cipher is set for a file that is encrypted, and so must not be mapped.
	cipher *fileCipher
}

// Extent is a part of a File.
type Extent struct{ Offset, Size int64 }

// NewFile returns a File that must be closed.
func NewFile(dir string) *File { return &File{dir: dir} }

func (l Limits) newFile() *File {
	file := NewFile(l.TempDir)
	if l.Encrypts {
		file.cipher = newFileCipher()
	}
	return file
}

// Append writes data at the end of the file.
func (f *File) Append(data []byte) (Extent, error) {
	if f.file == nil {
		file, err := machine.CreateTemporary(f.dir, "rowdrift-", ".spill")
		if err != nil {
			return Extent{}, f.explain(err)
		}
		f.file = file
		f.named = os.Remove(file.Name()) != nil
	}
	extent := Extent{f.size, int64(len(data))}
	if f.cipher != nil {
		encrypted := make([]byte, len(data))
		f.cipher.apply(encrypted, data, extent.Offset)
		data = encrypted
	}
	if _, err := f.file.Write(data); err != nil {
		return Extent{}, f.explain(err)
	}
	f.size += extent.Size
	return extent, nil
}

// Read appends an extent to dst. Calls may overlap.
func (f *File) Read(dst []byte, extent Extent) ([]byte, error) {
	start := len(dst)
	dst = slices.Grow(dst, int(extent.Size))[:start+int(extent.Size)]
	if _, err := f.file.ReadAt(dst[start:], extent.Offset); err != nil {
		return nil, f.explain(err)
	}
	if f.cipher != nil {
		f.cipher.apply(dst[start:], dst[start:], extent.Offset)
	}
	return dst, nil
}

// Map returns the whole file, outside the heap and valid until Close.
func (f *File) Map() ([]byte, error) {
	if f.size == 0 {
		return nil, nil
	}
	var err error
	if f.mapped, err = mmap.Map(f.file, mmap.RDONLY, 0); err != nil {
		return nil, f.explain(err)
	}
	return f.mapped, nil
}

// Close discards the file. Nothing in it matters any more, so neither do errors.
func (f *File) Close() {
	if f.mapped != nil {
		_ = f.mapped.Unmap()
	}
	if f.file != nil {
		_ = f.file.Close()
		if f.named {
			_ = os.Remove(f.file.Name())
		}
	}
	emptied := Limits{TempDir: f.dir, Encrypts: f.cipher != nil}.newFile()
	*f = *emptied
}

func (f *File) explain(err error) error {
	return fmt.Errorf("cannot spill to %s: %w; free some space there, choose another --temp-dir, or raise --memory",
		cmp.Or(f.dir, os.TempDir()), display.WithoutPath(err))
}
