//go:build linux && !race

package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestParquetMirrorKeepsToItsMemory(t *testing.T) {
	t.Parallel()
	const limited = "ulimit -d 131072; rowdrift --memory 64MB "
	rows := scaled(300_000)
	f := newFolder(t).withChanges(rows)
	f.expect(limited+"sync old.csv m.parquet -k id --type id=integer", 0, fmt.Sprintf("%d,000 inserted", rows/1000))
	f.expect(limited+"sync new.csv m.parquet -k id", 0, fmt.Sprintf("%d,000 updated", rows/1000))
	f.expect("rowdrift diff new.csv m.parquet -k id", 0, "")
}

func TestMirrorIsReplacedDuringTheRun(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withChanges(20_000)
	f.expect("rowdrift sync old.csv m.parquet -k id && cp old.csv m.csv", 0, "created")
	newer := f.contents()[f.path("new.csv")]
	for _, name := range []string{"m.parquet", "m.csv", "missing.parquet"} {
		cmd, output := f.shell("exec rowdrift sync - -k id " + name)
		stdin, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// This is more than a pipe holds, so the target is open once it is written.
		_, _ = io.WriteString(stdin, newer[:len(newer)-1])
		f.expect("printf theirs > other && mv other "+name, 0, "")
		_, _ = io.WriteString(stdin, "\n")
		_ = stdin.Close()
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(output.String(), "changed") || f.contents()[f.path(name)] != "theirs" {
			t.Errorf("%s: %v: %.300s", name, cmd.ProcessState, output)
		}
	}
}
