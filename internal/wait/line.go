package wait

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Line is the connection of one session to a server. It cuts the sockets when the server has been
// silent or blocked for too long, which ends any call of any driver. It must be closed.
type Line struct {
	limit Limit
	// pending counts the reads and writes under way, and events all that began or ended.
	pending, events atomic.Int64
	// broken is set once a read or a write has failed.
	broken atomic.Bool
	// mindsSilence turns on hints and giving way for a short silence. It is off while logging in, and on a line that
	// only polls the activity of another.
	mindsSilence atomic.Bool

	// inUse keeps a heartbeat from running during a statement.
	inUse sync.Mutex

	open       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mutex   sync.Mutex
	sockets []net.Conn
	remote  Remote
	cause   error
}

// NewLine starts to watch a line that has no socket yet.
func NewLine(limit Limit) *Line {
	l := &Line{limit: limit}
	l.open, l.stop = context.WithCancel(context.Background())
	l.background.Go(l.watch)
	return l
}

// DialContext connects a socket that the line watches.
func (l *Line) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.Hold(socket)
	return watchedConn{socket, l.Watch(socket, socket)}, nil
}

// Hold registers a socket for Cut. Together with Watch it replaces DialContext for a driver that reads ahead in the
// background, where a pending read on the socket does not mean that anyone is waiting.
func (l *Line) Hold(socket net.Conn) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.sockets = append(l.sockets, socket)
	if l.cause != nil {
		_ = socket.Close()
	}
}

// Watch returns a stream whose reads and writes count as waits for the server.
func (l *Line) Watch(from io.Reader, to io.Writer) io.ReadWriter {
	return watchedStream{l, from, to}
}

type watchedStream struct {
	line *Line
	from io.Reader
	to   io.Writer
}

func (s watchedStream) Read(into []byte) (int, error) { return s.line.transfer(s.from.Read, into) }

// Write goes in parts, so that a long statement on a slow network shows its progress.
func (s watchedStream) Write(data []byte) (written int, err error) {
	const part = 256 << 10
	for written < len(data) && err == nil {
		var size int
		size, err = s.line.transfer(s.to.Write, data[written:min(written+part, len(data))])
		written += size
	}
	return written, err
}

type watchedConn struct {
	net.Conn
	stream io.ReadWriter
}

func (c watchedConn) Read(into []byte) (int, error)  { return c.stream.Read(into) }
func (c watchedConn) Write(data []byte) (int, error) { return c.stream.Write(data) }

func (l *Line) transfer(move func([]byte) (int, error), data []byte) (int, error) {
	l.events.Add(1)
	l.pending.Add(1)
	size, err := move(data)
	l.pending.Add(-1)
	l.events.Add(1)
	if err != nil {
		l.broken.Store(true)
	}
	return size, err
}

// Cut closes the sockets. A cause that is not nil is what Err returns from then on.
func (l *Line) Cut(cause error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.cause == nil {
		l.cause = cause
	}
	for _, socket := range l.sockets {
		_ = socket.Close()
	}
}

// Err says why the line was cut, if it was. That explains any error of the driver after it.
func (l *Line) Err() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.cause
}

// Use keeps heartbeats off the line until done is called.
func (l *Line) Use() (done func()) {
	l.inUse.Lock()
	return l.inUse.Unlock
}

// KeepAlive calls ping while the line is not in use, often enough for a server
// that ends a session which has been idle for the limit's Silence.
func (l *Line) KeepAlive(ping func(context.Context) error) {
	l.background.Go(func() {
		for Pause(l.open, l.limit.Silence()/5) == nil {
			if l.inUse.TryLock() {
				_ = ping(l.open) // the next statement shows a fault
				l.inUse.Unlock()
			}
		}
	})
}

// Close calls hangUp, which closes the driver's connection. If the line was broken,
// the server may not have noticed, and so is asked to end the session.
func (l *Line) Close(hangUp func()) {
	if l.open.Err() != nil {
		return
	}
	l.stop()
	l.background.Wait()
	lost := l.broken.Load()
	hangUp()
	l.Cut(nil)
	remote := l.session()
	switch {
	case remote == nil || !lost:
	case GaveWayToSilence(l.Err()) && l.limit.Target.current().canRestart:
		// Ending the session now would keep the target locked meanwhile. The run's next connection ends it instead.
		abandoned.add(remote)
	default:
		abandon(remote)
	}
}
