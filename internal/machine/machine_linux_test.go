package machine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFileNumberChangesOnlyWhenTheFileIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	if number := FileNumber(path); number != 0 {
		t.Errorf("a missing file has the number %d", number)
	}
	writeFile(t, path, "first")
	first := FileNumber(path)
	writeFile(t, path, "rewritten")
	if first == 0 || FileNumber(path) != first {
		t.Errorf("got %d, and %d after a write", first, FileNumber(path))
	}
	writeFile(t, path+".new", "replaced")
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	if FileNumber(path) == first {
		t.Error("another file has the same number")
	}
}

func TestReleasedPagesCanBeReadAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	writeFile(t, path, "content")
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	mapped, err := unix.Mmap(int(file.Fd()), 0, len("content"), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mapped) })
	Release(mapped)
	if string(mapped) != "content" {
		t.Errorf("got %q", mapped)
	}
}

func TestLargeSliceIsZeroed(t *testing.T) {
	for _, length := range []int{0, 1, hugePage} {
		slice := LargeSlice[uint32](length)
		if len(slice) != length || slices.ContainsFunc(slice, func(n uint32) bool { return n != 0 }) {
			t.Errorf("got %d entries, or some that are not 0; want %d", len(slice), length)
		}
	}
}

// An unlimited cgroup has "max" in its file, which must not count as a limit.
func TestLeadingNumber(t *testing.T) {
	for text, want := range map[string]int64{"   8123456 kB\nCached: 1 kB": 8123456, "536870912\n": 536870912, "max\n": 0, "": 0} {
		if got := leadingNumber([]byte(text)); got != want {
			t.Errorf("%q: got %d; want %d", text, got, want)
		}
	}
}
