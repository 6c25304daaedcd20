//go:build linux && !race

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/rowdrift/rowdrift/internal/format/delta/deltatest"
)

// withDelta writes the first commit of an empty table t, whose columns are id and v.
func (f folder) withDelta(idType, properties string) folder {
	table := dt.New(f)
	table.Dir = f.path("t")
	table.Commit(dt.Protocol(), dt.Metadata(dt.Struct(dt.Field("id", idType), dt.Field("v", "string")), `"configuration":{`+properties+"}"))
	return f
}

func (f folder) count(pattern string) int {
	names, _ := filepath.Glob(f.path(pattern))
	return len(names)
}

// actions counts those of a kind in a commit of the table t.
func (f folder) actions(version int, kind string) int {
	f.Helper()
	commit, err := os.ReadFile(f.path("t/" + dt.LogFile(version, "json")))
	if err != nil {
		f.Fatal(err)
	}
	return strings.Count(string(commit), `{"`+kind+`":`)
}

func TestDeltaRewritesOnlyTheFilesThatChange(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, keys := range map[string]struct{ idType, format string }{
		"integers":               {"long", "%d"},
		"text":                   {"string", "%05d"},
		"text that is cut short": {"string", strings.Repeat("é", 13) + "k%05d" + strings.Repeat("é", 30)},
		"text that starts alike": {"string", strings.Repeat("k", 40) + "%05d"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rows = 3000
			f := newFolder(t).withDelta(keys.idType, `"delta.targetFileSize":"2000"`)
			write := func(name string, isChanged func(int) bool) {
				writeRows(t, f.path(name), rows, func(i int) string { return fmt.Sprintf(keys.format+",%x %t", i, i*2654435761, isChanged(i)) })
			}
			write("old.csv", func(int) bool { return false })
			write("new.csv", func(i int) bool { return i == 0 || i == rows/2 || i == rows-1 })
			write("all.csv", func(int) bool { return true })
			f.expect("rowdrift sync old.csv t -k id && rowdrift diff old.csv new.csv -k id -o changes.csv; rowdrift apply changes.csv t && rowdrift diff new.csv t", 0, " 3 updated")
			if files, replaced := f.actions(1, "add"), f.actions(2, "remove"); files < 15 || replaced != 3 || f.count("t/_delta_log/*.json") != 3 {
				t.Errorf("%d of %d files were replaced", replaced, files)
			}
			// Here the keys at the ends of each file are looked up too.
			f.expect("rowdrift diff new.csv all.csv -k id -o changes.csv; rowdrift apply changes.csv t && rowdrift diff all.csv t", 0, "2,997 updated")
		})
	}
}

func TestDeltaLeavesClosedVersionsAlone(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newFolder(t).withChanges(100)
	f.expect("for day in old new old; do rowdrift sync $day.csv 't?format=delta' -k id --scd 2 || exit; done", 0, "100 updated")
	if added, removed := f.actions(2, "add"), f.actions(2, "remove"); added != 2 || removed != 1 {
		t.Errorf("%d files were added and %d removed", added, removed)
	}
}

func TestDeltaKeepsDeletedRowsDeleted(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	type row struct {
		ID int64  `parquet:"id"`
		V  string `parquet:"v"`
	}
	f := newFolder(t)
	table := dt.New(t)
	table.Dir = f.path("t")
	table.Write("a.parquet", dt.Parquet(t, row{1, "a"}, row{2, "deleted"}, row{3, "c"}))
	table.Write("b.parquet", dt.Parquet(t, row{4, "deleted"}, row{5, "e"}))
	table.Commit(dt.Protocol("deletionVectors"), dt.Metadata(dt.Struct(dt.Field("id", "long"), dt.Field("v", "string")), `"configuration":{"delta.checkpointInterval":"1"}`),
		dt.Add("a.parquet", dt.Inline(1)), dt.Add("b.parquet", dt.Inline(0)))
	f.write("new.csv", "id,v\n1,changed\n3,c\n4,back\n5,e\n")
	f.expect("rowdrift sync new.csv t -k id && rowdrift diff new.csv t", 0, "1 inserted, 1 updated, 0 deleted")
	f.expect("rm t/_delta_log/*.json && rowdrift diff new.csv t", 0, "")
	f.expect("rowdrift sync new.csv t --scd 1 && sed -i /5,e/d new.csv && rowdrift sync new.csv t && rowdrift diff new.csv t", 0, "1 deleted")
}

func TestDeltaDryRunWritesNothing(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newFolder(t).withChanges(10)
	f.expect("rowdrift sync old.csv 't?format=delta' -k id --scd 2 --as-of 2026-02-01 && rowdrift diff old.csv new.csv -k id -o changes.csv", 1, "")
	before := f.contents()
	for _, run := range []string{"sync new.csv t", "sync new.csv t --as-of 2026-01-01 --backfill", "apply changes.csv t", "sync new.csv 'u?format=delta' -k id"} {
		f.expect("rowdrift "+run+" --scd 2 --dry-run", 0, "10 ")
		f.expectUntouched(run, before)
	}
}

// repeating is a sync under --every.
type repeating struct {
	folder
	log *bufio.Scanner
}

// every starts one, which ends with the test.
func (f folder) every(arguments string, env ...string) repeating {
	cmd, _ := f.shell("exec rowdrift sync --every 5ms --log-format json " + arguments + " 2>&1")
	cmd.Env = append(cmd.Env, env...)
	cmd.Stdout = nil
	output, _ := cmd.StdoutPipe()
	f.start(cmd)
	return repeating{f, bufio.NewScanner(output)}
}

func (f folder) start(cmd *exec.Cmd) {
	f.Helper()
	if err := cmd.Start(); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = cmd.Wait() })
}

// pass waits for the end of the next, and returns the number of rows that it has inserted.
func (r repeating) pass() int {
	r.Helper()
	var line struct {
		Level    string
		Inserted int
	}
	if !r.log.Scan() || json.Unmarshal(r.log.Bytes(), &line) != nil || !strings.EqualFold(line.Level, "info") {
		r.Fatalf("the run has logged %q", r.log.Text())
	}
	return line.Inserted
}

// load gives source.csv a number of rows, of which one is new, and waits until that has arrived.
func (r repeating) load(rows int, row func(i int) string) {
	r.Helper()
	if err := os.Rename(writeRows(r.T, r.path("next.csv"), rows, row), r.path("source.csv")); err != nil {
		r.Fatal(err)
	}
	for inserted := 0; inserted == 0; {
		inserted = r.pass()
	}
}

func TestDeltaDoesNotPileUp(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const loads = 40
	f := newFolder(t)
	f.write("source.csv", "id,v\n")
	run := f.every("source.csv 't?format=delta' -k id --scd 2")
	for load := 1; load <= loads; load++ {
		run.load(load, func(i int) string { return fmt.Sprint(i, ",", i == load-1) })
	}
	commits := f.count("t/_delta_log/*.json")
	for range 20 {
		run.pass()
	}
	if now := f.count("t/_delta_log/*.json"); now != commits || commits > loads*3/2 || f.count("t/_delta_log/*.parquet") < commits/12 {
		t.Errorf("the log has grown from %d to %d commits, with %d checkpoints", commits, now, f.count("t/_delta_log/*.parquet"))
	}
	var live int
	for version := range commits {
		live += f.actions(version, "add") - f.actions(version, "remove")
	}
	if live > 16 || f.count("t/_rowdrift/*") > 3 {
		t.Errorf("the table has %d data files, and %d of notes", live, f.count("t/_rowdrift/*"))
	}
	f.expect("rowdrift diff source.csv t && rowdrift history check t && rowdrift show t -f csv | wc -l", 0, fmt.Sprintln(2*loads))
}

func TestDeltaNeedsNoMoreThanTwiceTheMemory(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newFolder(t)
	for _, name := range []string{"old", "new"} {
		writeRows(t, f.path(name+".csv"), 150_000, func(i int) string { return fmt.Sprint(i, ",", strings.Repeat(name, 200), i) })
	}
	const limited = "ulimit -d 131072; rowdrift sync -k id --scd 2 --memory 64MB "
	f.expect(limited+"old.csv 't?format=delta'", 0, "150,000 inserted")
	f.expect(limited+"new.csv t", 0, "150,000 updated")
}

// Only its notes tell that key 1 was in Oslo again in March.
func TestDeltaOfTheFirstFormGoesOn(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	if err := os.CopyFS(f.dir, os.DirFS("testdata/delta1")); err != nil {
		t.Fatal(err)
	}
	f.write("late.csv", "id,city,land\n1,Bern,CH\n2,Rome,IT\n")
	f.expect("rowdrift sync late.csv history --scd 2 --as-of 2026-02-01 --backfill", 0, " 1 updated")
	f.expect("rowdrift show history -f csv | sed s/T00:00:00Z//g | LC_ALL=C sort | xargs", 0,
		"1,Bern,CH,2026-02-01,2026-03-01,false,2,4 1,Oslo,NO,2026-01-01,2026-02-01,false,1,1 1,Oslo,NO,2026-03-01,,true,3,5 "+
			"2,Graz,,2026-04-01,,true,2,3 2,Rome,IT,2026-01-01,2026-04-01,false,1,2 id,")
}
