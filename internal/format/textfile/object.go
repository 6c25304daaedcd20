package textfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// openObject returns the content of a file on a network. Its requests end with ctx.
func (f *File) openObject(ctx context.Context) (io.Reader, error) {
	store := f.options.Store
	object := f.options.Object
	stream, err := store.Stream(ctx, object)
	if err != nil {
		return nil, storage.Explain("open the file", err)
	}
	f.size = max(object.Size, 0)
	buffered := bufio.NewReaderSize(countingReader{stream, &f.consumed}, sniffSize)
	head, err := buffered.Peek(sniffSize)
	if err := explainRead(err); err != nil {
		return nil, err
	}
	if isWebPage(head) {
		return nil, errors.New("this is a web page, and no table; name the file's own URL, which must not need a browser's login")
	}
	if f.size == 0 || !bytes.HasPrefix(head, []byte(zipMagic)) {
		return buffered, nil
	}
	ranges, err := store.Open(ctx, object)
	if err != nil {
		return nil, storage.Explain("open the file", err)
	}
	context.AfterFunc(ctx, func() { _ = ranges.Close() })
	unzipped, err := f.unzip(&window{reader: ranges, size: f.size})
	if unzipped == nil {
		return buffered, err
	}
	return unzipped, stream.Close()
}

func isWebPage(head []byte) bool {
	head = bytes.ToLower(bytes.TrimSpace(head))
	return bytes.HasPrefix(head, []byte("<!doctype html")) || bytes.HasPrefix(head, []byte("<html"))
}

// window serves many small reads from one large request. It is for one goroutine at a time.
type window struct {
	reader      io.ReaderAt
	size, start int64
	data        []byte
}

func (w *window) ReadAt(into []byte, offset int64) (n int, err error) {
	const windowSize = 4 << 20
	for n < len(into) {
		at := offset + int64(n)
		if at >= w.size {
			return n, io.EOF
		}
		if at < w.start || at >= w.start+int64(len(w.data)) {
			data := make([]byte, min(windowSize, w.size-at))
			if got, err := w.reader.ReadAt(data, at); got < len(data) {
				return n, err
			}
			w.start = at
			w.data = data
		}
		n += copy(into[n:], w.data[at-w.start:])
	}
	return n, nil
}
