package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rowdrift/rowdrift/internal/machine"
)

// Local is the local disk. It follows symbolic links.
type Local struct{}

// List also returns what is neither a folder nor a regular file, such as a broken link. Opening that fails.
func (Local) List(ctx context.Context, folder string) (listing Listing, err error) {
	entries, err := os.ReadDir(filepath.FromSlash(folder))
	if errors.Is(err, syscall.ENOTDIR) || machine.IsInvalidName(err) {
		return listing, fs.ErrNotExist
	}
	if err != nil {
		return listing, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := os.Stat(filepath.FromSlash(name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			listing.Objects = append(listing.Objects, Object{Name: name})
		case err != nil:
			return listing, err
		case info.IsDir():
			listing.Folders = append(listing.Folders, name)
		default:
			listing.Objects = append(listing.Objects, describe(name, info))
		}
	}
	return listing, ctx.Err()
}

func describe(name string, info fs.FileInfo) Object {
	object := Object{Name: name, Size: info.Size(), Modified: info.ModTime()}
	object.Version = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	if info.Mode().IsRegular() {
		object.Path = filepath.FromSlash(name)
	}
	return object
}

// Stat describes one file.
func (Local) Stat(_ context.Context, name string) (Object, error) {
	info, err := os.Stat(filepath.FromSlash(name))
	if machine.IsInvalidName(err) {
		return Object{}, fs.ErrNotExist
	}
	if err != nil {
		return Object{}, err
	}
	return describe(name, info), nil
}

// Open opens a regular file.
func (l Local) Open(ctx context.Context, object Object) (Reader, error) {
	file, err := l.open(ctx, object)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stream opens a regular file.
func (l Local) Stream(ctx context.Context, object Object) (io.ReadCloser, error) {
	file, err := l.open(ctx, object)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// URL is the path itself.
func (Local) URL(name string) string { return name }

func (l Local) open(ctx context.Context, object Object) (*os.File, error) {
	now, err := l.Stat(ctx, object.Name)
	switch {
	case err != nil:
		return nil, err
	case now.Path == "":
		return nil, errors.New("it is not a regular file")
	case now.Version != object.Version:
		return nil, ErrChanged
	}
	return os.Open(now.Path)
}

// Parents goes by where the folder really is.
func (Local) Parents(folder string) (parents []string) {
	full, _ := filepath.Abs(filepath.FromSlash(folder))
	if resolved, err := filepath.EvalSymlinks(full); err == nil {
		full = resolved
	}
	for filepath.Dir(full) != full {
		full = filepath.Dir(full)
		parents = append(parents, filepath.ToSlash(full))
	}
	return parents
}

// Resolve takes a file: URL without a host, or an absolute path that is encoded as in one.
func (Local) Resolve(location string) (name string, ok bool) {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != "" && parsed.Scheme != "file" || parsed.Host != "" {
		return "", false
	}
	name = path.Clean(parsed.Path)
	if withDrive := strings.TrimPrefix(name, "/"); filepath.VolumeName(withDrive) != "" {
		return withDrive, true
	}
	return name, path.IsAbs(name)
}
