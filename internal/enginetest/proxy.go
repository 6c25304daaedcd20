//go:build unix

package enginetest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Proxy stands between rowdrift and a server, to count the bytes, cut them off or swallow them.
type Proxy struct {
	// Server is the server as reached through the proxy.
	Server *Server
	// Bytes counts both directions. Past CutAfter, if that is set, connections are dropped.
	Bytes, CutAfter atomic.Int64
	// Connections counts those that were taken.
	Connections atomic.Int64
	// Down has every connection swallowed that carries a byte while it is set.
	Down     atomic.Bool
	trap     atomic.Pointer[trap]
	listener *net.TCPListener

	mutex   sync.Mutex
	sockets []net.Conn
}

// Fault is what becomes of a connection. The server is never told of it.
type Fault int

const (
	// Swallow passes nothing on any more, and keeps both sides open.
	Swallow Fault = iota
	// HangUp closes the client's side only.
	HangUp
	// GoDown is Swallow, and sets Down.
	GoDown
)

type trap struct {
	text  []byte
	fault Fault
}

// FailAt sets a trap for the next connection that carries a text, either way. The text is not passed on.
func (p *Proxy) FailAt(text string, fault Fault) { p.trap.Store(&trap{[]byte(text), fault}) }

// Proxy returns a Proxy that must be closed.
func (s *Server) Proxy() (*Proxy, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, Server: &Server{Scheme: s.Scheme, User: s.User, Port: listener.Addr().(*net.TCPAddr).Port}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.Connections.Add(1)
			server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port))
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mutex.Lock()
			p.sockets = append(p.sockets, client, server)
			p.mutex.Unlock()
			both := &link{client: client}
			go p.forward(both, client, server)
			go p.forward(both, server, client)
		}
	}()
	return p, nil
}

// link is what the two directions of a connection share.
type link struct {
	client    net.Conn
	swallowed atomic.Bool
}

func (p *Proxy) forward(l *link, from, to net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		p.spring(l, buffer[:n])
		if l.swallowed.Load() {
			return
		}
		total := p.Bytes.Add(int64(n))
		if limit := p.CutAfter.Load(); limit > 0 && total > limit {
			err = io.ErrClosedPipe
		}
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			_ = from.Close()
			_ = to.Close()
			return
		}
	}
}

func (p *Proxy) spring(l *link, data []byte) {
	if p.Down.Load() {
		l.swallowed.Store(true)
	}
	set := p.trap.Load()
	if set == nil || !bytes.Contains(data, set.text) || !p.trap.CompareAndSwap(set, nil) {
		return
	}
	l.swallowed.Store(true)
	switch set.fault {
	case HangUp:
		_ = l.client.Close()
	case GoDown:
		p.Down.Store(true)
	case Swallow:
	}
}

// Close stops taking connections, and closes those that it has.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, socket := range p.sockets {
		_ = socket.Close()
	}
}
