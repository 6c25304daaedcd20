//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLinkAndPermissionsAreKept(t *testing.T) {
	for _, permissions := range []fs.FileMode{0o600, 0o666, 0o440} {
		path := filepath.Join(t.TempDir(), "a.csv")
		link := filepath.Join(t.TempDir(), "link.csv")
		check(t, os.WriteFile(path, nil, 0o600))
		check(t, os.Chmod(path, permissions))
		check(t, os.Symlink(path, link))

		check(t, start(t, link, "new").Commit())
		expectContent(t, path, "new")
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode() != permissions {
			t.Errorf("%s became %s", permissions, info.Mode())
		}
	}
}

func TestPipeIsWrittenInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	check(t, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	check(t, err)
	check(t, start(t, path, "text").Commit())
	if got, err := io.ReadAll(pipe); err != nil || string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
	check(t, pipe.Close())
}

func TestSweepRemovesOnlyAbandonedFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.csv")
	alive := start(t, path, "alive")
	abandoned := filepath.Join(dir, ".rowdrift-KILLED.partial")
	unrelated := filepath.Join(dir, "download.partial")
	check(t, os.WriteFile(abandoned, nil, 0o600))
	check(t, os.WriteFile(unrelated, []byte("kept"), 0o600))

	Sweep(path)
	if _, err := os.Stat(abandoned); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the abandoned file gives %v", err)
	}
	expectContent(t, unrelated, "kept")
	check(t, alive.Commit())
	expectContent(t, path, "alive")
}

func TestFolderOfManyIsSweptOnce(t *testing.T) {
	dir := t.TempDir()
	abandoned := filepath.Join(dir, ".rowdrift-KILLED.partial")
	for _, wantSwept := range []bool{true, false} {
		check(t, os.WriteFile(abandoned, nil, 0o600))
		file, err := CreateAmongMany(filepath.Join(dir, "a.json"))
		check(t, err)
		file.Discard()
		if _, err := os.Stat(abandoned); errors.Is(err, fs.ErrNotExist) != wantSwept {
			t.Errorf("the abandoned file gives %v", err)
		}
	}
}
