package formattest

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// Bucket is the local disk as a store whose objects cannot be mapped. It counts what is read.
type Bucket struct {
	storage.Local
	Requests, Bytes atomic.Int64
	// Opened counts the readers that are not closed.
	Opened atomic.Int64
	// Before, if set, may hold up or fail each request.
	Before func(context.Context) error
}

// Put writes a temporary object.
func (b *Bucket) Put(t testing.TB, content []byte) storage.Object {
	t.Helper()
	name := filepath.Join(t.TempDir(), "object")
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	object, err := b.Stat(t.Context(), filepath.ToSlash(name))
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// Stat gives no Path.
func (b *Bucket) Stat(ctx context.Context, name string) (storage.Object, error) {
	object, err := b.Local.Stat(ctx, name)
	object.Path = ""
	return object, err
}

// List gives no Paths.
func (b *Bucket) List(ctx context.Context, folder string) (storage.Listing, error) {
	listing, err := b.Local.List(ctx, folder)
	for i := range listing.Objects {
		listing.Objects[i].Path = ""
	}
	return listing, err
}

// Open returns a reader whose requests fail once ctx has ended.
func (b *Bucket) Open(ctx context.Context, object storage.Object) (storage.Reader, error) {
	reader, err := b.Local.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	b.Opened.Add(1)
	return bucketReader{ctx, b, reader}, nil
}

type bucketReader struct {
	ctx    context.Context
	bucket *Bucket
	file   storage.Reader
}

func (r bucketReader) ReadAt(dst []byte, offset int64) (int, error) {
	r.bucket.Requests.Add(1)
	err := r.ctx.Err()
	if err == nil && r.bucket.Before != nil {
		err = r.bucket.Before(r.ctx)
	}
	if err != nil {
		return 0, err
	}
	size, err := r.file.ReadAt(dst, offset)
	r.bucket.Bytes.Add(int64(size))
	return size, err
}

func (r bucketReader) Close() error {
	r.bucket.Opened.Add(-1)
	return r.file.Close()
}
