package atomicfile

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a file that holds text and is not yet committed.
func start(t *testing.T, path, text string) *File {
	t.Helper()
	file, err := Create(path)
	check(t, err)
	t.Cleanup(file.Discard)
	_, err = io.WriteString(file, text)
	check(t, err)
	return file
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestOnlyACommitReplacesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.csv")
	check(t, os.WriteFile(path, []byte("old"), 0o600))

	start(t, path, "discarded").Discard()
	file := start(t, path, "new")
	expectContent(t, path, "old")
	check(t, file.Commit())
	file.Discard()
	expectContent(t, path, "new")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory has %v", entries)
	}
}

func TestExtensionCompresses(t *testing.T) {
	for name, decompress := range map[string]func(io.Reader) (io.Reader, error){
		"a.csv.GZ":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"a.csv.zst": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r) },
	} {
		path := filepath.Join(t.TempDir(), name)
		check(t, start(t, path, "text").Commit())
		stored, err := os.ReadFile(path)
		check(t, err)
		reader, err := decompress(bytes.NewReader(stored))
		check(t, err)
		if got, err := io.ReadAll(reader); err != nil || string(got) != "text" {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestLockExcludesOthersUntilReleased(t *testing.T) {
	dir := t.TempDir()
	unlock, err := Lock(t.Context(), filepath.Join(dir, "a.csv"))
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Lock(ctx, filepath.Join(dir, "b.csv")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second lock gives %v", err)
	}
	unlock()
	unlock, err = Lock(t.Context(), filepath.Join(dir, "b.csv"))
	check(t, err)
	unlock()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("left %v behind", entries)
	}
}

func TestLockNeedsTheDirectory(t *testing.T) {
	_, err := Lock(t.Context(), filepath.Join(t.TempDir(), "missing", "a.csv"))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
