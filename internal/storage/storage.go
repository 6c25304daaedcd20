// Package storage is the contract between a table of many files and the place that keeps them.
//
// A name is a path with slashes, in the store's own terms. Only the local disk is implemented.
package storage

import (
	"context"
	"errors"
	"io"
	"time"
)

// Store lists and opens objects. It is safe for concurrent use. What is missing gives an error that wraps fs.ErrNotExist.
type Store interface {
	// List returns what lies directly in a folder, sorted by name.
	List(ctx context.Context, folder string) (Listing, error)
	// Stat describes one object.
	Stat(ctx context.Context, name string) (Object, error)
	// Open fails with ErrChanged if the object no longer has its Version. The Reader must be closed.
	Open(ctx context.Context, object Object) (Reader, error)
	// Create starts an object, and makes any folders that it needs. The Upload must be discarded, also after a commit.
	Create(ctx context.Context, name string, condition Condition) (Upload, error)
	// Remove deletes an object. One that is missing is no error.
	Remove(ctx context.Context, name string) error
	// Parents returns the folders that hold a folder, nearest first.
	Parents(folder string) []string
	// Resolve returns the name for an absolute URL or path, and false if that lies in another store.
	Resolve(location string) (name string, ok bool)
}

// Listing is the content of a folder. All its names include the folder's.
type Listing struct {
	Objects []Object
	Folders []string
}

// Object is one version of a file.
type Object struct {
	Name     string
	Size     int64
	Modified time.Time
	// Version differs once the object has been written again.
	Version string
	// Path is set for a regular file on the local disk, which is faster to map than to read through Open.
	Path string
}

// Reader reads an object by ranges.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// ErrChanged reports an object that was written after it was listed.
var ErrChanged = errors.New("the file changed while it was being read; run again once nothing writes to it")

// Condition says when an upload may take its name. The zero value replaces whatever has it.
type Condition struct {
	// IsAbsent makes the commit fail with fs.ErrExist if an object has the name.
	IsAbsent bool
	// Version, if set, makes the commit fail with ErrChanged unless the object has it.
	Version string
}

// Upload is an object that is being written, in bounded memory. It appears whole, or not at all.
type Upload interface {
	io.Writer
	// Commit makes the object durable and visible. It may have done so in spite of an error, if a reply was
	// lost. A retry then fails its own condition, so a caller that must know reads the object back.
	Commit() error
	// Discard removes what was not committed.
	Discard()
}
