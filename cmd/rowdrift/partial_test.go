//go:build linux && !race

package main

import (
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestPartialFilesOfKilledRunsAreRemoved(t *testing.T) {
	f := newFolder(t)
	f.write("a.csv", "id\n1\n")
	partials := func() []string {
		found, _ := filepath.Glob(f.path(".rowdrift-*.partial"))
		return found
	}
	// A run creates its output before it reads, and this one then waits for its input.
	start := func(output string) (*exec.Cmd, io.WriteCloser) {
		before := len(partials())
		cmd, _ := f.shell("exec rowdrift diff a.csv - -o " + output)
		input, err := cmd.StdinPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start", err)
		}
		for len(partials()) == before {
			time.Sleep(5 * time.Millisecond)
		}
		return cmd, input
	}
	alive, input := start("alive.csv")
	ofAlive := partials()
	killed, _ := start("killed.csv")
	_ = killed.Process.Kill()
	_ = killed.Wait()

	f.expect("rowdrift diff a.csv a.csv -o later.csv", 0, "")
	if left := partials(); !slices.Equal(left, ofAlive) {
		t.Errorf("found %q, want only %q", left, ofAlive)
	}
	_, _ = io.WriteString(input, "id\n1\n")
	_ = input.Close()
	if err := alive.Wait(); err != nil {
		t.Error(err)
	}
	f.expect("cat alive.csv", 0, "_op,id")
}
