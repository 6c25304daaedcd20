package pipeline_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rowdrift/rowdrift/internal/pipeline"
)

func TestReadingPastTheEndOfAMappedFileIsAnError(t *testing.T) {
	empty, err := os.Create(filepath.Join(t.TempDir(), "a"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = empty.Close() })
	mapped, err := unix.Mmap(int(empty.Fd()), 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mapped) })
	read := func(job int) error { return fmt.Errorf("read the byte %d", mapped[job]) }
	if err := pipeline.Run(t.Context(), workers, numbers(1, io.EOF, read, nil)); !errors.Is(err, pipeline.ErrFault) {
		t.Errorf("got %v", err)
	}
}
