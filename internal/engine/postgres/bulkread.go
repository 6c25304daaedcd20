package postgres

import (
	"bufio"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// largeResult is large enough that one pause too many at its end does not matter.
	largeResult = 256 << 10
	bulkBuffer  = 256 << 10
	bulkPause   = 500 * time.Microsecond
	// A read of less than smallRead has emptied the socket.
	smallRead = 32 << 10
	// unpausedBytes are read without a pause, once one was of no use.
	unpausedBytes = 8 << 20
)

// bulkSocket takes a large result in large pieces. The server sends every 8 KB, and to wake a reader that often
// costs both sides much of their time. It lies below TLS, which would give one record at a time.
type bulkSocket struct {
	net.Conn
	isInLargeResult *atomic.Bool
	// buffered is made for the first large result.
	buffered *bufio.Reader
}

func (s *bulkSocket) Read(into []byte) (int, error) {
	if s.buffered == nil {
		if !s.isInLargeResult.Load() {
			return s.Conn.Read(into)
		}
		s.buffered = bufio.NewReaderSize(&pausingReader{from: s.Conn, mayPause: s.isInLargeResult, sleep: time.Sleep}, bulkBuffer)
	}
	return s.buffered.Read(into)
}

// pausingReader lets bytes gather whenever it has caught up with the server. If few gather, the server is slow or
// the socket holds little. A pause would then only hold up the server, and is left out for a while.
type pausingReader struct {
	from        io.Reader
	mayPause    *atomic.Bool
	sleep       func(time.Duration)
	hasCaughtUp bool
	// untilNextPause counts down the unpausedBytes.
	untilNextPause int
}

func (r *pausingReader) Read(into []byte) (int, error) {
	pauses := r.hasCaughtUp && r.untilNextPause == 0 && r.mayPause.Load()
	if pauses {
		r.sleep(bulkPause)
	}
	size, err := r.from.Read(into)
	r.hasCaughtUp = size < smallRead
	r.untilNextPause = max(r.untilNextPause-size, 0)
	if pauses && r.hasCaughtUp {
		r.untilNextPause = unpausedBytes
	}
	return size, err
}
