//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func writeRows(t *testing.T, path string, rows int, row func(i int) string) string {
	t.Helper()
	content := bytes.NewBufferString("id,v\n")
	for i := range rows {
		content.WriteString(row(i) + "\n")
	}
	if err := os.WriteFile(path, content.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// allChanged returns two files in which every row differs.
func allChanged(t *testing.T, rows int) (older, newer string) {
	t.Helper()
	dir := t.TempDir()
	return writeRows(t, filepath.Join(dir, "old.csv"), rows, func(i int) string { return fmt.Sprint(i, ",a") }),
		writeRows(t, filepath.Join(dir, "new.csv"), rows, func(i int) string { return fmt.Sprint(rows-1-i, ",b") })
}

func command(t *testing.T, name string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	stderr := &bytes.Buffer{}
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = stderr
	return cmd, stderr
}

func requireEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestSameBytesWhateverTheWorkersAndMemory(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const rows = 700_000 // too many to index in 16MB
	older, newer := allChanged(t, rows)
	var want strings.Builder
	want.WriteString("_op,id,v\n")
	for id := rows - 1; id >= 0; id-- {
		fmt.Fprintf(&want, "U,%d,b\n", id)
	}
	for _, flags := range [][]string{{"-j", "1"}, {"-j", "8"}, {"-j", "8", "--memory", "16MB"}} {
		spill := t.TempDir()
		cmd, stderr := command(t, "rowdrift", append([]string{"diff", older, newer, "-k", "id", "-f", "csv", "--temp-dir", spill}, flags...)...)
		if got, _ := cmd.Output(); string(got) != want.String() || cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%v: wrote %d bytes of %d, %v: %s", flags, len(got), want.Len(), cmd.ProcessState, stderr)
		}
		requireEmpty(t, spill)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	older, newer := allChanged(t, 200_000)
	for _, prelude := range []string{"", "trap '' PIPE;"} {
		cmd, stderr := command(t, "sh", "-c", prelude+`exec rowdrift diff "$0" "$1" -k id -f jsonl`, older, newer)
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		_ = stdout.Close()
		_ = cmd.Wait()
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		if !strings.HasPrefix(line, `{"op":"U"`) || stderr.Len() > 0 || status.Signal() != syscall.SIGPIPE && status.ExitStatus() != 141 {
			t.Errorf("read %q; %v: %s", line, cmd.ProcessState, stderr)
		}
	}
}

// A limit on file size makes writes fail as they do on a full disk.
func TestFullDiskLeavesNothing(t *testing.T) {
	t.Parallel()
	older, newer := allChanged(t, 300_000)
	for flags, want := range map[string]string{"": "cannot write out.csv", "--memory 16MB --sort": "cannot spill to ."} {
		cmd, stderr := command(t, "sh", "-c", `ulimit -f 200; exec rowdrift diff "$0" "$1" -k id -o out.csv --temp-dir . `+flags, older, newer)
		cmd.Dir = t.TempDir()
		_ = cmd.Run()
		if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%v: %s", cmd.ProcessState, stderr)
		}
		requireEmpty(t, cmd.Dir)
	}
}

func TestInterruptWhileInputIsStalled(t *testing.T) {
	t.Parallel()
	older, _ := allChanged(t, 10)
	cmd, stderr := command(t, "rowdrift", "diff", older, "-", "-k", "id", "-o", "out.csv")
	cmd.Dir = t.TempDir()
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// This is more than a pipe holds, so the program is reading once it is written.
	_, _ = io.WriteString(stdin, "id,v\n1,"+strings.Repeat("x", 4<<20))
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 || stderr.Len() > 0 {
		t.Errorf("%v: %s", cmd.ProcessState, stderr)
	}
	requireEmpty(t, cmd.Dir)
}
