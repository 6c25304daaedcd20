package textfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// readAhead reads on a goroutine of its own, so that decompression overlaps the
// comparison and a reader that blocks cannot hold up a cancellation.
type readAhead struct {
	full, empty chan []byte
	stopped     chan struct{}
	// err is set before full is closed.
	err          error
	chunk, inUse []byte
}

const (
	readAheadChunks = 4
	readAheadSize   = 256 << 10
)

func startReadAhead(reader io.Reader) *readAhead {
	r := &readAhead{
		full:    make(chan []byte, readAheadChunks),
		empty:   make(chan []byte, readAheadChunks),
		stopped: make(chan struct{}),
	}
	for range readAheadChunks {
		r.empty <- nil
	}
	go r.pump(reader)
	return r
}

func (r *readAhead) pump(reader io.Reader) {
	defer close(r.full)
	for r.err == nil {
		select {
		case <-r.stopped:
			r.err = context.Canceled
		case chunk := <-r.empty:
			// A pipe gives short reads. Keep filling the chunk for as long as the consumer has others queued.
			chunk = slices.Grow(chunk[:0], readAheadSize)
			for r.err == nil && len(chunk) < cap(chunk) && (len(chunk) == 0 || len(r.full) > 0) {
				var n int
				n, r.err = reader.Read(chunk[len(chunk):cap(chunk)])
				chunk = chunk[:len(chunk)+n]
			}
			r.full <- chunk
		}
	}
}

// fill extends buffer to size bytes, or to fewer at the end of the input.
func (r *readAhead) fill(ctx context.Context, buffer []byte, size int) ([]byte, error) {
	for len(buffer) < size {
		if len(r.chunk) == 0 {
			if r.inUse != nil {
				r.empty <- r.inUse
				r.inUse = nil
			}
			select {
			case <-ctx.Done():
				return buffer, ctx.Err()
			case r.inUse = <-r.full:
				r.chunk = r.inUse
				if r.inUse == nil {
					return buffer, explainRead(r.err)
				}
			}
		}
		taken := min(size-len(buffer), len(r.chunk))
		if len(buffer)+taken > cap(buffer) {
			buffer = slices.Grow(buffer, size-len(buffer))
		}
		buffer = append(buffer, r.chunk[:taken]...)
		r.chunk = r.chunk[taken:]
	}
	return buffer, nil
}

func (r *readAhead) stop() { close(r.stopped) }

// explainRead returns nil for the plain end of the input.
func explainRead(err error) error {
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // a failed read may wrap io.EOF
		return nil
	case errors.Is(err, errIsUTF8), storage.HasRemedy(err):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the data stops short (%w); get a complete copy of the file", err)
	}
	return fmt.Errorf("cannot read any further: %w; check that the file is whole", err)
}
