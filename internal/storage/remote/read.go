package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Range is the bytes from Start up to End of one version of an object. An empty Version stands for any.
type Range struct {
	Version    string
	Start, End int64
}

// Header is the value of Range in a request.
func (r Range) Header() string { return fmt.Sprintf("bytes=%d-%d", r.Start, r.End-1) }

// Body is the answer to a request for a Range.
type Body struct {
	io.ReadCloser
	// Version and ContentRange are what the server says that it sends. Either may be empty.
	Version, ContentRange string
	// Length is nil if it is not known.
	Length *int64
}

// VersionOf returns the Version for an ETag. Listings differ in whether they quote it.
func VersionOf(etag string) string { return strings.Trim(etag, `"`) }

// ETag returns a Version for a header, or nil for none.
func ETag(version string) *string {
	if version == "" {
		return nil
	}
	return new(`"` + version + `"`)
}

// File is one version of an object. It is a storage.Reader that holds nothing open.
type File struct {
	// Context ends all reads.
	Context context.Context //nolint:containedctx // io.ReaderAt takes none
	Limit   wait.Limit
	Object  storage.Object
	Get     func(context.Context, Range) (Body, error)
}

func (s *Store) file(ctx context.Context, object storage.Object) (*File, error) {
	key, err := s.objectKey(object.Name)
	get := func(ctx context.Context, wanted Range) (Body, error) { return s.Service.Get(ctx, key, wanted) }
	return &File{Context: ctx, Limit: s.Limit, Object: object, Get: get}, err
}

// Open makes no request.
func (s *Store) Open(ctx context.Context, object storage.Object) (storage.Reader, error) {
	file, err := s.file(ctx, object)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stream makes its request with the first read.
func (s *Store) Stream(ctx context.Context, object storage.Object) (io.ReadCloser, error) {
	file, err := s.file(ctx, object)
	if err != nil {
		return nil, err
	}
	return file.Stream(), nil
}

// Stream reads the whole file. Close may be called during a read, and ends it.
func (f *File) Stream() io.ReadCloser { return f.stream(0, f.Object.Size) }

func (f *File) stream(start, end int64) *stream {
	s := &stream{file: f, left: Range{Version: f.Object.Version, Start: start, End: end}}
	s.ctx, s.cancel = context.WithCancel(f.Context)
	return s
}

// ReadAt requests just these bytes.
func (f *File) ReadAt(into []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	size := max(min(int64(len(into)), f.Object.Size-offset), 0)
	s := f.stream(offset, offset+size)
	defer s.cancel()
	n, err := io.ReadFull(s, into[:size])
	if err == nil && n < len(into) {
		err = io.EOF
	}
	return n, err
}

// Close does nothing.
func (f *File) Close() error { return nil }

// stream reads a range. If its connection breaks, it requests the rest. It gives io.EOF only after the last byte.
type stream struct {
	ctx    context.Context //nolint:containedctx // io.Reader takes none
	cancel context.CancelFunc
	file   *File
	left   Range
	body   io.ReadCloser
}

func (s *stream) Read(into []byte) (n int, err error) {
	if s.left.Start >= s.left.End {
		return 0, io.EOF
	}
	if len(into) == 0 {
		return 0, nil
	}
	into = into[:min(int64(len(into)), s.left.End-s.left.Start)]
	err = Retry(s.ctx, s.file.Limit, func() (err error) {
		n, err = s.readOnce(into)
		return err
	})
	return n, err
}

func (s *stream) readOnce(into []byte) (int, error) {
	if s.body == nil {
		if err := s.request(); err != nil {
			return 0, err
		}
	}
	n, err := s.body.Read(into)
	s.left.Start += int64(n)
	if err != nil || s.left.Start == s.left.End {
		_ = s.body.Close()
		s.body = nil
	}
	if err != nil && n == 0 {
		return 0, Unanswered(err)
	}
	return n, nil
}

// request checks what the server sends, since some ignore If-Match or Range.
func (s *stream) request() error {
	body, err := s.file.Get(s.ctx, s.left)
	if errors.Is(err, fs.ErrNotExist) && s.left.Version != "" {
		return storage.ErrChanged
	}
	if err != nil {
		return err
	}
	if err := s.check(body); err != nil {
		_ = body.Close()
		return err
	}
	s.body = body.ReadCloser
	if s.left.Version == "" {
		s.left.Version = body.Version
	}
	return nil
}

func (s *stream) check(body Body) error {
	// A server that decompresses on the way sends such a body, which is longer than the object.
	if body.Length == nil && body.ContentRange == "" {
		return ErrNoSize
	}
	var start, last, size int64
	if body.Length != nil {
		size = *body.Length
	}
	if body.ContentRange != "" {
		if _, err := fmt.Sscanf(body.ContentRange, "bytes %d-%d/%d", &start, &last, &size); err != nil {
			return errWrongRange
		}
	}
	switch {
	case s.left.Version != "" && body.Version != "" && body.Version != s.left.Version, size != s.file.Object.Size:
		return storage.ErrChanged
	case start != s.left.Start:
		return errWrongRange
	}
	return nil
}

// ErrNoSize reports an object of which a part would pass for the whole.
var ErrNoSize = &storage.Failure{Message: "the server does not tell the file's size", Remedy: "download the file, and name the copy"}

var errWrongRange = &storage.Failure{Message: "the server sent another part of the file than was asked for", Remedy: "download the file, and name the copy"}

// Close ends the request, which frees its connection.
func (s *stream) Close() error {
	s.cancel()
	return nil
}
