package parquet

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// ReadObject opens an object of a store, and reads its footer. The Table must be closed.
//
// An object with a Path is mapped. Any other must not be compressed as a whole, and is read by ranges: first its
// tail, and from the first Next on the chunks of the columns that are needed.
func ReadObject(ctx context.Context, info source.Info, store storage.Opener, object storage.Object, options Options) (*Table, error) {
	if object.Path != "" {
		file, err := textfile.Open(ctx, textfile.Options{Path: object.Path, Binary: func([]byte) bool { return true }})
		if err != nil {
			return nil, info.ErrorAt(0, err)
		}
		return ReadWith(ctx, info, file, options)
	}
	// Requests run ahead of the calls that need them, so they end with the table and not with any call's context.
	lifetime, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, interrupt)()
	reader, err := store.Open(lifetime, object)
	if err != nil {
		interrupt()
		return nil, info.ErrorAt(0, storage.Explain("open the file", err))
	}
	t := newTable(info, options)
	t.size = object.Size
	fetcher := &fetcher{reader: reader, size: object.Size, pool: t.pool, sizes: fetchSizesFor(options.Limits.Memory)}
	t.fetcher = fetcher
	// The store holds each read to the object's version.
	t.verify = func() error { return nil }
	t.closeFile = func() error {
		fetcher.stop()
		interrupt()
		fetcher.stopped.Wait()
		return reader.Close()
	}
	return t.open(ctx, t.fetchFooter)
}

// fetchFooter makes one request, unless the footer is unusually large for the file.
func (t *Table) fetchFooter() (*footer, error) {
	reader := t.fetcher.reader
	tail := make([]byte, min(max(t.size/256, 64<<10), 4<<20, t.size))
	if err := readRange(reader, tail, t.size-int64(len(tail))); err != nil {
		return nil, err
	}
	if int64(len(tail)) == t.size {
		t.data = tail
		t.fetcher = nil
		return readFooter(tail)
	}
	// The head only tells what is wrong with a file that does not end as Parquet does.
	head := []byte(magic)
	if string(tail[len(tail)-len(magic):]) != magic {
		if err := readRange(reader, head, 0); err != nil {
			return nil, err
		}
	}
	size, err := measureFooter(head, tail, t.size)
	if err != nil {
		return nil, err
	}
	if missing := size + trailerSize - len(tail); missing > 0 {
		longer := make([]byte, missing, missing+len(tail))
		if err := readRange(reader, longer, t.size-int64(size+trailerSize)); err != nil {
			return nil, err
		}
		tail = append(longer, tail...)
	}
	return decodeFooter(tail, size)
}

// FetchAhead starts to fetch a file that is read by ranges, if all that is needed of it fits in room bytes. It
// returns that number of bytes, whether they fit or not. It must not overlap with Next.
func (t *Table) FetchAhead(room int64) int64 {
	if t.fetcher == nil {
		return 0
	}
	if t.plan == nil {
		t.plan = t.fetcher.plan(t.groups, t.cursors)
	}
	if t.plan.size <= room && t.plan.requests != nil {
		t.fetcher.enqueue(t.plan.requests)
		t.plan.requests = nil
	}
	return t.plan.size
}

// openChunks returns a reader for each cursor's chunk in the next row group.
func (t *Table) openChunks() ([]chunkReader, error) {
	chunks := make([]chunkReader, len(t.cursors))
	for i, c := range t.cursors {
		at := t.groups[0].Chunks[c.index].Metadata
		start := at.start()
		switch {
		case at.Type != c.leaf.physical || start < 0 || start > t.size:
			return nil, c.leaf.explain(damaged("its footer misplaces a column"))
		case t.fetcher == nil:
			chunks[i].mapped = t.data[start:]
		default:
			chunks[i] = chunkReader{fetcher: t.fetcher, offset: start, pieces: t.plan.pieces[0][i]}
		}
	}
	if t.fetcher != nil {
		t.plan.pieces[0] = nil
		t.plan.pieces = t.plan.pieces[1:]
	}
	return chunks, nil
}
