// Package standin has H2 play Oracle and SQL Server, in the place of their drivers.
//
// H2 runs each statement in its mode for that vendor. What it lacks is made up here,
// from the manuals and the drivers' source: catalog views, some functions, the Go types
// of values, error numbers, and a short list of rewritten statements. So a test that
// passes shows that the engine's logic holds together, and not that a real server agrees.
package standin

import (
	"bufio"
	"cmp"
	_ "embed" // for the bridge
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

//go:embed Bridge.java
var bridge []byte

// ErrNotInstalled means that H2 or a JDK was not found.
var ErrNotInstalled = errors.New("H2 or a JDK is not installed")

// Server is a running H2, whose databases are in memory and come into being when they are named.
type Server struct {
	Port    int
	dir     string
	process *exec.Cmd
	input   io.Closer

	mutex     sync.Mutex
	intercept func(statement string) error
	prepared  map[string]bool
	locks     map[string]chan struct{}
}

// Start starts a server on loopback. H2_JAR names H2's jar, if it is not where Debian has it.
func Start() (_ *Server, err error) {
	jar := cmp.Or(os.Getenv("H2_JAR"), "/usr/share/java/h2.jar")
	_, jarErr := os.Stat(jar)
	if _, err := exec.LookPath("javac"); err != nil || jarErr != nil {
		return nil, ErrNotInstalled
	}
	s := &Server{prepared: map[string]bool{}, locks: map[string]chan struct{}{}}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if s.dir, err = os.MkdirTemp("", "rowdrift-h2"); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "Bridge.java"), bridge, 0o600); err != nil {
		return nil, err
	}
	const quickStart = "-XX:TieredStopAtLevel=1"
	if output, err := exec.Command("javac", "-J"+quickStart, "-cp", jar, filepath.Join(s.dir, "Bridge.java")).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, output)
	}
	process := exec.Command("java", quickStart, "-XX:+UseSerialGC", "-Xmx1g", "-Duser.timezone=UTC", "-cp", jar+string(filepath.ListSeparator)+s.dir, "Bridge")
	process.Stderr = os.Stderr
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, process.Start()); err != nil {
		return nil, err
	}
	s.process = process
	s.input = input
	port, _ := bufio.NewReader(output).ReadString('\n')
	s.Port, err = strconv.Atoi(strings.TrimSpace(port))
	return s, err
}

// Stop ends the server.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.input.Close()
		_ = s.process.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

// Intercept has each statement shown to see, as a driver would get it. An error from it is the driver's answer.
func (s *Server) Intercept(see func(statement string) error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.intercept = see
}

func (s *Server) see(statement string) error {
	s.mutex.Lock()
	see := s.intercept
	s.mutex.Unlock()
	if see == nil {
		return nil
	}
	return see(statement)
}

// once runs prepare for the first connection to a database.
func (s *Server) once(database string, prepare func() error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.prepared[database] {
		return nil
	}
	s.prepared[database] = true
	return prepare()
}

// lock returns a channel that is full while the lock of a name is held.
func (s *Server) lock(name string) chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.locks[name] == nil {
		s.locks[name] = make(chan struct{}, 1)
	}
	return s.locks[name]
}
