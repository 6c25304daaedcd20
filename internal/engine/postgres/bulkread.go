package postgres

import (
	"io"
	"time"
)

// bulkReader takes a large result in large pieces. The server sends every 8 KB, and to wake a reader that often
// costs both sides much of their time. So once a result has proved large, a reader that has caught up pauses.
type bulkReader struct {
	from io.Reader
	// isInResult is set between begin and end, and received counts the bytes since.
	isInResult  bool
	received    int
	hasCaughtUp bool
	// unread is the end of what was last read into buffer, and err what that read returned.
	buffer, unread []byte
	err            error
}

const (
	// largeResult is large enough that one pause too many at its end does not matter.
	largeResult = 256 << 10
	bulkBuffer  = 256 << 10
	// bulkPause is too short for the server to fill the socket's buffers.
	bulkPause = 500 * time.Microsecond
)

// begin returns the function that ends the result.
func (r *bulkReader) begin() (end func()) {
	r.isInResult = true
	r.received = 0
	r.hasCaughtUp = false
	return func() { r.isInResult = false }
}

func (r *bulkReader) Read(into []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if !r.isInResult || r.received < largeResult {
			size, err := r.from.Read(into)
			r.received += size
			return size, err
		}
		r.fill()
	}
	size := copy(into, r.unread)
	r.unread = r.unread[size:]
	if len(r.unread) > 0 {
		return size, nil
	}
	err := r.err
	r.err = nil
	return size, err
}

func (r *bulkReader) fill() {
	if r.buffer == nil {
		r.buffer = make([]byte, bulkBuffer)
	}
	if r.hasCaughtUp {
		time.Sleep(bulkPause)
	}
	var size int
	size, r.err = r.from.Read(r.buffer)
	r.unread = r.buffer[:size]
	r.hasCaughtUp = size < len(r.buffer)
}
