// Package storagetest starts throw-away object stores on loopback, with dummy keys, for tests and benchmarks.
package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Bucket exists on every server, and is empty at first.
const Bucket = "lake"

// Server is a running object store.
type Server struct {
	// Scheme is "s3" or "az", and Endpoint a URL such as http://127.0.0.1:8333.
	Scheme, Endpoint string
	// Catalog is the URL of SeaweedFS's Iceberg REST catalog, which asks for no authentication.
	Catalog string
	// Env has NAME=value for all that a client needs. It also keeps one from the user's own settings, and from a
	// cloud's metadata address.
	Env []string

	// Client is the cloud's own, so it checks rowdrift's.
	Client

	dir     string
	process *exec.Cmd
	ended   chan struct{}
	shell   []string
	// leftovers has patterns for the files that the server makes outside its folder.
	leftovers []string
}

// Client makes buckets, and reaches the objects of the Bucket.
type Client interface {
	CreateBucket(ctx context.Context, name string) error
	Put(ctx context.Context, key string, content []byte) error
	Download(ctx context.Context, key string, to io.Writer) error
}

// ErrNotInstalled means that the server's program was not found.
var ErrNotInstalled = errors.New("not installed")

// Need starts a server that is stopped with the test. The test is skipped under -short, and also if the server is not
// installed, unless CI is true.
func Need(t testing.TB, start func() (*Server, error)) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that need an object store")
	}
	server, err := start()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

// Setenv points this process at the server until the test ends.
func (s *Server) Setenv(t testing.TB) {
	for _, setting := range s.Env {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// URL is the address of a key in the Bucket.
func (s *Server) URL(key string) string { return s.Scheme + "://" + Bucket + "/" + key }

// Get returns the content at a key.
func (s *Server) Get(ctx context.Context, key string) ([]byte, error) {
	var content bytes.Buffer
	err := s.Download(ctx, key, &content)
	return content.Bytes(), err
}

// Upload copies a local file to a key, or all the files of a local folder to below it.
func (s *Server) Upload(ctx context.Context, local, key string) error {
	return filepath.WalkDir(local, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		relative, _ := filepath.Rel(local, file) // it was found there
		return s.Put(ctx, path.Join(key, filepath.ToSlash(relative)), content)
	})
}

// start runs a program in a new folder, which is also its home, and waits until the Bucket has been made.
func (s *Server) start(program string, env []string, args ...string) (err error) {
	found, err := exec.LookPath(program)
	if err != nil {
		return fmt.Errorf("%s is %w", program, ErrNotInstalled)
	}
	defer func() {
		if err != nil {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			err = fmt.Errorf("starting %s: %w\n%s", program, err, log)
			s.Stop()
		}
	}()
	if s.dir, err = os.MkdirTemp("", "rowdrift-"+program); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(s.dir, "data"), 0o700); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // the child writes it
	cmd := exec.Command(found, args...)
	cmd.Dir = s.dir
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir, "AWS_EC2_METADATA_DISABLED=true"}, env...)
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd
	s.ended = make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(s.ended)
	}()
	return s.await(func(ctx context.Context) error { return s.CreateBucket(ctx, Bucket) })
}

// await repeats a request until it succeeds.
func (s *Server) await(request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	for {
		err := request(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		select {
		case <-s.ended:
			return errors.New("the server ended")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.ended
	}
	for _, pattern := range s.leftovers {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			_ = os.Remove(file)
		}
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

// freePorts holds each port until it has all, so that they differ.
func freePorts(count int) (ports []string, err error) {
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close() //nolint:errcheck // it was never used
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
