package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// mostRequests bounds those of one file that run ahead of the reading at once.
const mostRequests = 8

// fetcher gets ranges of a file that cannot be mapped. It works through its queue for as long as the ranges that are
// not yet used up fit its budget. One that a cursor is waiting for starts regardless, so the reading never stalls.
type fetcher struct {
	reader io.ReaderAt
	size   int64
	pool   *spill.Pool
	sizes  fetchSizes

	mutex sync.Mutex
	queue []*request
	// held is the bytes of the requests that have started and still have users.
	held     int64
	running  int
	isClosed bool
	stopped  sync.WaitGroup
}

// request is a range of the file, which one or more pieces share.
type request struct {
	offset, size int64
	// users counts the pieces and the pages that need the data.
	users int
	// done is nil until the request starts. Once it is closed, data or err is set.
	done chan struct{}
	data []byte
	err  error
}

// enqueue takes requests in the order in which they will be needed.
func (f *fetcher) enqueue(requests []*request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.queue = requests
	f.runAhead()
}

// runAhead needs the mutex.
func (f *fetcher) runAhead() {
	for len(f.queue) > 0 && !f.isClosed {
		next := f.queue[0]
		if next.done == nil && next.users > 0 {
			if f.running >= mostRequests || f.held+next.size > f.sizes.budget {
				return
			}
			f.launch(next)
		}
		f.queue[0] = nil
		f.queue = f.queue[1:]
	}
}

// launch needs the mutex.
func (f *fetcher) launch(r *request) {
	r.done = make(chan struct{})
	r.users++
	f.held += r.size
	f.running++
	f.stopped.Go(func() {
		r.data, r.err = f.pool.Get(int(r.size))
		if r.err == nil {
			r.err = readRange(f.reader, r.data, r.offset)
		}
		close(r.done)
		f.release(r)
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.running--
		f.runAhead()
	})
}

// start returns a channel that is closed once the request has its result.
func (f *fetcher) start(r *request) <-chan struct{} {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if r.done == nil {
		f.launch(r)
	}
	return r.done
}

// await returns the bytes of a piece, which are valid until its request is released.
func (f *fetcher) await(ctx context.Context, p piece) ([]byte, error) {
	r := p.request
	select {
	case <-f.start(r):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.data[p.offset-r.offset:][:p.size], nil
}

func (f *fetcher) hold(r *request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	r.users++
}

func (f *fetcher) release(r *request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	r.users--
	if r.users > 0 || r.done == nil {
		return
	}
	if r.data != nil {
		f.pool.Put(r.data)
		r.data = nil
	}
	f.held -= r.size
	f.runAhead()
}

// stop starts no further request. The caller must interrupt the reader, and then wait for stopped.
func (f *fetcher) stop() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.isClosed = true
}

// fetchError is a failure of the store, which is no fault of the column that was being read.
type fetchError struct{ error }

func (e fetchError) Unwrap() error { return e.error }

// readRange fills dst. The file's size is known, so an early end means that it has changed.
func readRange(reader io.ReaderAt, dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	size, err := reader.ReadAt(dst, offset)
	switch {
	case size == len(dst):
		return nil
	// Only a bare io.EOF is the end: a failed read may wrap one.
	case err == io.EOF || errors.Is(err, storage.ErrChanged):
		return fetchError{storage.ErrChanged}
	}
	return fetchError{fmt.Errorf("cannot read the file: %w", err)}
}
