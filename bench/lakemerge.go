package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// deltaRS loads a CSV file into a Delta table, by a MERGE if that exists. It prints how long that took, which leaves out Python's start.
const deltaRS = `
import os, sys, time
import pyarrow.csv
from deltalake import DeltaTable, write_deltalake

file, table = sys.argv[1:]
start = time.perf_counter()
rows = pyarrow.csv.read_csv(file)
if os.path.exists(table):
    differs = " OR ".join(f"(t.{name} IS DISTINCT FROM s.{name})" for name in rows.column_names[1:])
    merge = DeltaTable(table).merge(rows, "t.id = s.id", source_alias="s", target_alias="t")
    merge.when_matched_update_all(differs).when_not_matched_insert_all().when_not_matched_by_source_delete().execute()
else:
    write_deltalake(table, rows)
print(f"{time.perf_counter() - start:.6f}s", flush=True)
os._exit(0)
`

// mergeCase has each tool keep a Delta mirror of its own. Going back and forth between the files makes the same number of changes each time.
func (b *bench) mergeCase(base, daily string) error {
	dir, err := os.MkdirTemp(b.dir, "merge")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it only takes room
	tables := [2]string{filepath.Join(dir, "ours"), filepath.Join(dir, "theirs")}
	ours := func(file string) command {
		return command{b.rowdrift, "sync", file, tables[0] + "?format=delta", "-k", "id", "--type", "id=integer"}
	}
	theirs := func(file string) command { return command{"python-delta-rs", "-c", deltaRS, file, tables[1]} }
	if err := errors.Join(b.run(ours(base), nil, nil), b.run(theirs(base), nil, nil)); err != nil {
		return err
	}
	files := [2]string{daily, base}
	times := make([][]time.Duration, 2)
	for run := range b.runs {
		start := time.Now()
		if err := b.run(ours(files[run%2]), nil, nil); err != nil {
			return err
		}
		times[0] = append(times[0], time.Since(start))
		took, err := b.timeAsPrinted(theirs(files[run%2]))
		if err != nil {
			return err
		}
		times[1] = append(times[1], took)
	}
	next := files[b.runs%2]
	last := files[1-b.runs%2]
	if err := errors.Join(b.checkOps(b.diff(last, tables[0]), counts{}), b.checkOps(b.diff(last, tables[1]), counts{})); err != nil {
		return err
	}
	peak, err := b.peakAnonymous(append(ours(next), "--memory", "128MB"), nil)
	theirPeak, theirErr := b.peakAnonymous(theirs(next), nil)
	if err := errors.Join(err, theirErr, b.checkOps(b.diff(next, tables[0]), counts{})); err != nil {
		return err
	}
	medians := mediansOf(times)
	printRow("The daily CSV into a Delta mirror", seconds(medians[0]), "delta-rs's MERGE", seconds(medians[1]), ratio(medians[1], medians[0])+" as fast", "2x")
	fmt.Printf("\nUnder `--memory 128MB` that peaks at %s of anonymous memory, and delta-rs at %s.\n", megabytes(peak), megabytes(theirPeak))
	return nil
}

func (b *bench) timeAsPrinted(c command) (time.Duration, error) {
	var printed bytes.Buffer
	if err := b.run(c, &printed, nil); err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(printed.String()))
}
