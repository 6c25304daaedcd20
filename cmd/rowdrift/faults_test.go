//go:build linux && !race

package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// folder is where a test's commands run, and where they spill.
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(name, content string) {
	f.Helper()
	if err := os.WriteFile(f.path(name), []byte(content), 0o600); err != nil {
		f.Fatal(err)
	}
}

// withChanges writes old.csv and new.csv, in which every row differs.
func (f folder) withChanges(rows int) folder {
	writeRows(f.T, f.path("old.csv"), rows, func(i int) string { return fmt.Sprint(i, ",the old value of row ", i) })
	writeRows(f.T, f.path("new.csv"), rows, func(i int) string { return fmt.Sprint(rows-1-i, ",the new and longer value of row ", i) })
	return f
}

func (f folder) shell(script string) (*exec.Cmd, *bytes.Buffer) {
	cmd, output := command(f.T, "sh", "-c", script)
	cmd.Dir = f.dir
	cmd.Stdout = output
	cmd.Env = append(cmd.Env, "TMPDIR="+f.dir)
	return cmd, output
}

// expect runs a script that must end with a code, and print some text.
func (f folder) expect(script string, code int, want string) {
	f.Helper()
	cmd, output := f.shell(script)
	_ = cmd.Run()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(output.String(), want) {
		f.Errorf("%s: %v: %.500s\nwant code %d and %q", script, cmd.ProcessState, output, code, want)
	}
}

func (f folder) contents() map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return files
}

func (f folder) expectUntouched(script string, before map[string]string) {
	f.Helper()
	if after := f.contents(); !maps.Equal(before, after) {
		f.Errorf("%s changed the folder, which now has %v", script, slices.Sorted(maps.Keys(after)))
	}
}

// scaled is a size for the whole suite, or a tenth of it under -short.
func scaled(size int) int {
	if testing.Short() {
		return size / 10
	}
	return size
}

func TestTwoThousandColumns(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	var names []string
	for i := range 1999 {
		names = append(names, fmt.Sprint("c", i))
	}
	start := "id," + strings.Join(names, ",") + "\n1" + strings.Repeat(",a", 1999) + "\n2" + strings.Repeat(",b", 1998)
	f.write("old.csv", start+",b\n")
	f.write("new.csv", start+",changed\n")
	f.expect("rowdrift diff old.csv new.csv -k id -f cells", 1, "U,2,c1998,b,changed\n")
	for _, format := range []string{"csv", "jsonl", "parquet", "xlsx", "html"} {
		f.expect("rowdrift diff old.csv new.csv -k id -o changes."+format, 1, "")
	}
	f.expect("rowdrift sync old.csv a.db#t -k id && rowdrift apply changes.parquet a.db#t && rowdrift diff new.csv a.db#t", 0, "1 updated")
	f.expect("rowdrift sync old.csv a.db#history -k id --scd 2", 2, "SQLite allows 2,000")
}

func TestCellOfFiftyMegabytes(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	start := "id,v\n1,a\n2," + strings.Repeat("x", scaled(50<<20))
	f.write("old.csv", start+"y\n")
	f.write("new.csv", start+"z\n")
	f.expect("rowdrift diff old.csv new.csv -k id -o changes.csv; rowdrift apply changes.csv old.csv -k id && cmp old.csv new.csv", 0, "1 updated")
}

func TestKeyRepeatedAMillionTimes(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newFolder(t)
	f.write("one.csv", "id,v\n7,a\n")
	f.write("many.csv", "id,v\n"+strings.Repeat("7,a\n", 1_000_000))
	before := f.contents()
	for _, run := range []string{"diff one.csv many.csv -o out.csv", "diff many.csv one.csv -o out.csv", "sync many.csv a.db#t", "sync many.csv one.csv"} {
		f.expect("rowdrift "+run+" -k id --memory 16MB", 2, "key id=7 appears on lines 2 and 3")
		f.expectUntouched(run, before)
	}
	f.expect("rowdrift diff many.csv one.csv --memory 16MB -f stats", 1, `"deleted":999999,"unchanged":1`)
}

func TestDataLimitOfTwiceTheMemory(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const limited = "ulimit -d 131072; rowdrift --memory 64MB "
	const rows = 600_000
	f := newFolder(t).withChanges(rows)
	f.expect(limited+"diff old.csv new.csv -k id --sort -o changes.parquet", 1, "")
	f.expect(limited+"apply changes.parquet old.csv -k id", 0, fmt.Sprintf("%d,000 updated", rows/1000))
	f.expect(limited+"sync old.csv a.db#t -k id", 0, fmt.Sprintf("%d,000 inserted", rows/1000))
	f.expect(limited+"diff a.db#t new.csv -f stats", 0, fmt.Sprintf(`"unchanged":%d`, rows))
}

// A limit on file size makes writes fail as they do on a full disk.
func TestFullDiskLeavesTheTarget(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withChanges(20_000)
	f.expect("rowdrift sync old.csv a.db#t -k id --scd 2", 0, "created")
	before := f.contents()
	for run, blocks := range map[string]int{
		"new.csv a.db#t --scd 2": len(before[f.path("a.db")])/512 + 100,
		"new.csv old.csv":        len(before[f.path("old.csv")]) / 512,
		"new.csv fresh.db#t":     100,
	} {
		f.expect(fmt.Sprintf("ulimit -f %d; rowdrift sync %s -k id", blocks, run), 2, "space")
		f.expectUntouched(run, before)
	}
}

func TestInputChangesDuringTheRun(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const rows = 50_000
	f := newFolder(t).withChanges(rows)
	f.expect("rowdrift diff old.csv old.csv -k id --unchanged -o old.parquet; gzip -k old.csv", 0, "")
	content := f.contents()
	newer := content[f.path("new.csv")]
	for _, name := range []string{"old.csv", "old.csv.gz", "old.parquet"} {
		for _, fault := range []string{": > %s", "truncate -s 5000 %s", "cp new.csv %s", "printf 9 | dd of=%s bs=1 seek=900 conv=notrunc", "cp new.csv other && mv other %s"} {
			f.write(name, content[f.path(name)])
			fault = fmt.Sprintf(fault, name)
			cmd, output := f.shell("exec rowdrift diff " + name + " - -k id -f stats")
			stdin, _ := cmd.StdinPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			// This is more than a pipe holds, so the file is open once it is written.
			_, _ = io.WriteString(stdin, newer[:len(newer)/2])
			f.expect(fault, 0, "")
			_, _ = io.WriteString(stdin, newer[len(newer)/2:])
			_ = stdin.Close()
			_ = cmd.Wait()
			right := cmd.ProcessState.ExitCode() == 1 && strings.Contains(output.String(), fmt.Sprintf(`{"inserted":0,"updated":%d,"deleted":0`, rows))
			refused := cmd.ProcessState.ExitCode() == 2 && strings.HasPrefix(output.String(), "rowdrift: "+name) && strings.Contains(output.String(), "changed")
			if !right && !refused {
				t.Errorf("%s: %v: %.300s", fault, cmd.ProcessState, output)
			}
		}
	}
}

// Each run is interrupted later than the last, until one finishes.
func TestInterruptAtEachStage(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newFolder(t).withChanges(100_000)
	f.expect("rowdrift sync old.csv a.db#t -k id --scd 2 && cp old.csv mirror.csv", 0, "created")
	for _, run := range []string{"diff old.csv new.csv --sort -o changes.parquet", "apply changes.parquet mirror.csv", "sync new.csv a.db#t --scd 2"} {
		before := f.contents()
		for delay := 10 * time.Millisecond; ; delay += delay / 2 {
			cmd, output := f.shell("exec rowdrift -k id --memory 16MB " + run)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			interrupt := time.AfterFunc(delay, func() { _ = cmd.Process.Signal(os.Interrupt) })
			_ = cmd.Wait()
			interrupt.Stop()
			status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
			if status.ExitStatus() == 0 || status.ExitStatus() == 1 {
				break
			}
			if status.ExitStatus() != 130 && status.Signal() != syscall.SIGINT || output.Len() > 0 {
				t.Fatalf("%s after %v: %v: %s", run, delay, cmd.ProcessState, output)
			}
			f.expectUntouched(run, before)
		}
	}
	f.expect("rowdrift diff new.csv a.db#t -k id && rowdrift diff new.csv mirror.csv -k id", 0, "")
}

func TestKilledExtensionLosesNothing(t *testing.T) {
	t.Parallel()
	rows := scaled(30_000)
	whole := fmt.Sprintf(`"updated":%d,"deleted":0`, rows)
	f := newFolder(t).withChanges(rows)
	const subscription = "exec rowdrift subscription "
	f.expect(subscription+"create s old.csv -k id", 0, fmt.Sprintf("%d,000 rows", rows/1000))
	for delay := 20 * time.Millisecond; ; delay += delay / 2 {
		cmd, _ := f.shell(subscription + "extend s --source new.csv")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		kill := time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		kill.Stop()
		read, output := f.shell("rowdrift subscription read s -f stats")
		if err := read.Run(); err != nil || !strings.Contains(output.String(), whole) && !strings.Contains(output.String(), `"updated":0,`) {
			t.Fatalf("after %v: %v: %s", delay, err, output)
		}
		if cmd.ProcessState.Exited() {
			break
		}
	}
	f.expect("rowdrift subscription read s -f stats", 0, whole)
}
