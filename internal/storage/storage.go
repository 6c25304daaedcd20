// Package storage is the contract between a table of many files and the place that keeps them.
//
// A name is a path with slashes, in the store's own terms. In a bucket it starts with the bucket's name, as in
// "lake/orders/part-0.parquet", so package path works on it.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
)

// Store lists and opens objects. It is safe for concurrent use. What is missing gives an error that wraps fs.ErrNotExist.
type Store interface {
	// List returns what lies directly in a folder, sorted by name. In a bucket, a folder that holds nothing is missing.
	List(ctx context.Context, folder string) (Listing, error)
	// Stat describes one object.
	Stat(ctx context.Context, name string) (Object, error)
	Opener
	// Create starts an object, and makes any folders that it needs. The Upload must be discarded, also after a commit.
	Create(ctx context.Context, name string, condition Condition) (Upload, error)
	// Remove deletes an object. One that is missing is no error.
	Remove(ctx context.Context, name string) error
	// Parents returns the folders that hold a folder, nearest first.
	Parents(folder string) []string
	// Resolve returns the name for an absolute URL or path, and false if that lies in another store.
	Resolve(location string) (name string, ok bool)
	// URL returns a name as users write it, such as s3://lake/orders. It holds no secret.
	URL(name string) string
}

// Opener is the part of a Store that reads objects.
type Opener interface {
	// Open, or a later read, fails with ErrChanged if the object no longer has its Version. The Reader lasts as long as
	// ctx, and must be closed.
	Open(ctx context.Context, object Object) (Reader, error)
	// Stream is Open for reading from start to end, which in a bucket takes one request.
	Stream(ctx context.Context, object Object) (io.ReadCloser, error)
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

// UnknownSize is the Size of a file on a web server that can be read only from start to end, like a pipe.
const UnknownSize = -1

// Reader reads an object by ranges, also several at once. In a bucket, each is a request.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// ErrChanged reports an object that was written after it was listed.
var ErrChanged = errors.New("the file changed while it was being read; run again once nothing writes to it")

// Failure is an error of a store on a network. It says what to do, and holds no secret.
type Failure struct {
	Message, Remedy string
	// IsTransient is set for an outage, which may pass by itself.
	IsTransient bool
	// Cause is for errors.Is, and may be nil.
	Cause error
}

func (f *Failure) Error() string { return f.Message + "; " + f.Remedy }

func (f *Failure) Unwrap() error { return f.Cause }

// IsTransient reports whether an error comes from an outage of a store.
func IsTransient(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.IsTransient
}

// MayBeMissing reports whether an error may mean only that nothing has a name. S3 tells that to nobody who lacks the
// right to list the bucket, and denies the request instead.
func MayBeMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// HasRemedy reports whether an error of a store says what to do.
func HasRemedy(err error) bool {
	_, isFailure := errors.AsType[*Failure](err)
	return isFailure || errors.Is(err, ErrChanged) || errors.Is(err, ErrIgnoresConditions)
}

// Explain says what could not be done, such as "open the file", and adds a remedy to an error that has none.
func Explain(what string, err error) error {
	if HasRemedy(err) {
		return fmt.Errorf("cannot %s: %w", what, err)
	}
	return fmt.Errorf("cannot %s: %w; check its path and permissions", what, display.WithoutPath(err))
}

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
