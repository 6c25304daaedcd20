package wait

import (
	"context"
	"sync"
	"time"
)

// Remote is the server's end of a line, as a second connection sees it.
type Remote interface {
	// Server is the same for all sessions that one address leads to.
	Server() string
	// Activity says what the session is doing.
	Activity(ctx context.Context) Activity
	// End has the server end the session, and reports false if it could not be reached.
	End(ctx context.Context) bool
}

// Activity is what a session is doing on its server.
type Activity struct {
	State State
	// Detail says what a Blocked session waits for, or why the state is Unknown.
	Detail string
	// Holders names the transactions that a Blocked session waits for, if Detail does not tell them from later ones.
	Holders []string
	// HoldsUp is set if another program waits for one of the session's locks.
	HoldsUp bool
}

// State is the kind of an Activity.
type State int

const (
	// Absent means that the server does not answer, lacks the session, or is itself waiting for the client.
	Absent State = iota
	// Working means that a statement runs.
	Working
	// Blocked means that a statement waits for a lock.
	Blocked
	// Unknown means that the server answers, but does not say.
	Unknown
)

// Identify lets the line ask about its session. Until then, any silence counts against the server.
// It first ends the sessions on that server which this process has lost, since they may hold locks.
func (l *Line) Identify(ctx context.Context, remote Remote) {
	// Logging in may have tried several sockets.
	l.broken.Store(false)
	l.mutex.Lock()
	l.remote = remote
	l.mutex.Unlock()
	l.MindSilence()

	for _, lost := range abandoned.take(remote.Server()) {
		end(ctx, lost, l.limit.Connecting())
	}
}

// MindSilence turns on hints and giving way for a short silence. It replaces Identify for a server that always sends
// something while it works, and so need not be polled.
func (l *Line) MindSilence() { l.mindsSilence.Store(true) }

func (l *Line) session() Remote {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.remote
}

// abandon asks the server to end a lost session. It tries only briefly, since it delays the report of an error. If
// it fails, the next connection to that server tries again.
func abandon(remote Remote) { end(context.Background(), remote, 2*time.Second) }

func end(ctx context.Context, remote Remote, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !remote.End(ctx) {
		abandoned.add(remote)
	}
}

// abandoned has the sessions that were lost while their server could not be reached.
var abandoned = sessionsByServer{sessions: map[string][]Remote{}}

type sessionsByServer struct {
	mutex    sync.Mutex
	sessions map[string][]Remote
}

func (s *sessionsByServer) add(remote Remote) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sessions[remote.Server()] = append(s.sessions[remote.Server()], remote)
}

func (s *sessionsByServer) take(server string) []Remote {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	taken := s.sessions[server]
	delete(s.sessions, server)
	return taken
}
