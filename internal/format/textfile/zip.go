package textfile

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/storage"
)

const zipMagic = "PK\x03\x04"

func startsAsZip(file io.ReaderAt) bool {
	magic := make([]byte, len(zipMagic))
	_, err := file.ReadAt(magic, 0)
	return err == nil && string(magic) == zipMagic
}

// unzip returns the content of the one file in a zip archive. It returns nil for a workbook, which is an archive of
// another kind. A pipe cannot be unzipped, since an archive lists its files at its end.
func (f *File) unzip(file io.ReaderAt) (io.Reader, error) {
	archive, err := zip.NewReader(countingReaderAt{file, &f.consumed}, f.size)
	if storage.HasRemedy(err) {
		return nil, err
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, errors.New("the zip archive or workbook lacks the directory that ends it; check that the file was not cut short")
	}
	var entries []*zip.File
	var names []string
	for _, entry := range archive.File {
		// macOS adds files of its own.
		if !entry.FileInfo().IsDir() && !strings.HasPrefix(entry.Name, "__MACOSX/") && path.Base(entry.Name) != ".DS_Store" {
			entries = append(entries, entry)
			names = append(names, entry.Name)
		}
	}
	const (
		maxListed   = 5
		isEncrypted = 1
	)
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(strings.ToLower(name), ".rels") }):
		return nil, nil
	case len(entries) != 1:
		return nil, fmt.Errorf("the zip archive holds %d files, such as %q, and not one; pipe the one to read from unzip -p", len(names), names[:min(len(names), maxListed)])
	case entries[0].Flags&isEncrypted != 0:
		return nil, errors.New("the zip archive is encrypted; pipe its file from unzip -p")
	}
	f.entry = names[0]
	content, err := entries[0].Open()
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the zip archive: %w; pipe its file from unzip -p", err)
	}
	return content, nil
}

// Entry returns the name that the file has in a zip archive, or "" if it is in none.
func (f *File) Entry() string { return f.entry }

type countingReaderAt struct {
	reader io.ReaderAt
	count  *atomic.Int64
}

func (c countingReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.reader.ReadAt(p, offset)
	c.count.Add(int64(n))
	return n, err
}
