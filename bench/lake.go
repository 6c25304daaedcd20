package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	folderFiles = 100
	// One file in rewrittenEvery is new in the second version of the Delta table.
	rewrittenEvery = 50
)

// lakeSuite runs the daily case as folders, and a part of it as two versions of a Delta table.
func (b *bench) lakeSuite() error {
	printHeading(fmt.Sprintf("Folders and Delta tables of %d rows, median of %d runs", b.rows, b.runs), "Case", "rowdrift", "Baseline", "Its time", "Ratio", "Target")
	base := variant{name: "base", rows: b.rows}
	p := pair{"daily", base, base.daily("daily")}
	older, newer, err := b.files(p)
	if err != nil {
		return err
	}
	var files, folders [2]string
	for i, csv := range []string{older, newer} {
		if files[i], err = b.parquetFile(csv); err != nil {
			return err
		}
		if folders[i], err = b.parquetFolder(files[i]); err != nil {
			return err
		}
	}
	if b.wants("folders") {
		if err := b.foldersCase(files, folders, p.want()); err != nil {
			return err
		}
	}
	if b.wants("bucket") {
		if err := b.bucketCase(folders, p.want()); err != nil {
			return err
		}
	}
	if b.wants("versions") {
		if err := b.versionsCase(folders); err != nil {
			return err
		}
	}
	if b.wants("merge") {
		return b.mergeCase(older, newer)
	}
	return nil
}

func (b *bench) foldersCase(files, folders [2]string, want counts) error {
	many := b.diff(folders[0], folders[1])
	single := b.diff(files[0], files[1])
	if err := errors.Join(b.checkOps(many, want), b.checkOps(single, want)); err != nil {
		return err
	}
	times, err := b.medians(b.job(many), b.job(single))
	if err == nil {
		printRow("Two folders of 100 Parquet files", seconds(times[0]), "Two single files", seconds(times[1]),
			fmt.Sprintf("%.2fx the time", times[0].Seconds()/times[1].Seconds()), "At most 1.2x")
	}
	return err
}

func (b *bench) versionsCase(folders [2]string) error {
	table := filepath.Join(b.dir, fmt.Sprintf("delta-%d", b.rows))
	if err := makeFolder(table, func(dir string) error { return b.writeDelta(dir, folders) }); err != nil {
		return err
	}
	skipping := b.diff(table+"?version=0", table+"?version=1")
	full := b.diff(table+"?version=0", table+"?version=1", "--strategy", "local")
	got, err := b.tally(skipping)
	want, fullErr := b.tally(full)
	if err := errors.Join(err, fullErr); err != nil {
		return err
	}
	if got != want || want.counts().updated == 0 {
		return fmt.Errorf("skipping the shared files found %+v, and the full comparison %+v", got.counts(), want.counts())
	}
	times, err := b.medians(b.job(skipping), b.job(full))
	if err == nil {
		printRow("Two versions of a Delta table, 1 file in 50 rewritten", milliseconds(times[0]), "The full comparison", seconds(times[1]),
			ratio(times[1], times[0])+" as fast", "10x")
	}
	return err
}

// makeFolder has a folder filled, unless it is there.
func makeFolder(path string, fill func(dir string) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	partial := path + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o750)); err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func partName(part int) string { return fmt.Sprintf("part-%03d.parquet", part) }

// firstRowOf returns where a file of a folder starts among the table's rows.
func (b *bench) firstRowOf(part int) int { return part * b.rows / folderFiles }

// parquetFolder returns a file's rows, in their order, as many files that DuckDB has written.
func (b *bench) parquetFolder(file string) (string, error) {
	path := strings.TrimSuffix(file, ".parquet") + "-parts"
	return path, makeFolder(path, func(dir string) error {
		script := "CREATE TABLE t AS FROM " + readParquet(file) + ";"
		for part := range folderFiles {
			script += fmt.Sprintf("COPY (FROM t WHERE rowid >= %d AND rowid < %d) TO %s (FORMAT parquet);",
				b.firstRowOf(part), b.firstRowOf(part+1), sqlString(filepath.Join(dir, partName(part))))
		}
		return b.run(command{"duckdb", "-c", script}, nil, nil)
	})
}

// writeDelta makes a table of the old folder's files. Its next version has a few of the new folder's in their place.
func (b *bench) writeDelta(dir string, folders [2]string) error {
	var fields []string
	for _, name := range wide.columns() {
		kind := "string"
		if name == "id" {
			kind = "long"
		}
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%q,"nullable":true,"metadata":{}}`, name, kind))
	}
	schema, _ := json.Marshal(`{"type":"struct","fields":[` + strings.Join(fields, ",") + "]}") // it is a string
	commits := [2]string{`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}` + "\n" +
		`{"metaData":{"id":"bench","format":{"provider":"parquet","options":{}},"schemaString":` + string(schema) + `,"partitionColumns":[],"configuration":{}}}` + "\n"}
	for version, folder := range folders {
		for part := range folderFiles {
			if version == 1 && part%rewrittenEvery != 0 {
				continue
			}
			name := fmt.Sprintf("v%d-%s", version, partName(part))
			if err := os.Link(filepath.Join(folder, partName(part)), filepath.Join(dir, name)); err != nil {
				return err
			}
			file, err := os.Stat(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			if version == 1 {
				commits[1] += fmt.Sprintf(`{"remove":{"path":"v0-%s","dataChange":true}}`+"\n", partName(part))
			}
			commits[version] += fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":%d,"modificationTime":0,"dataChange":true,"stats":"{\"numRecords\":%d}"}}`+"\n",
				name, file.Size(), b.firstRowOf(part+1)-b.firstRowOf(part))
		}
	}
	log := filepath.Join(dir, "_delta_log")
	err := os.Mkdir(log, 0o750)
	for version, commit := range commits {
		err = errors.Join(err, os.WriteFile(filepath.Join(log, fmt.Sprintf("%020d.json", version)), []byte(commit), 0o600))
	}
	return err
}
