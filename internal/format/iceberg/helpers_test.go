package iceberg_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/avro/ocf"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/format/iceberg"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// lakeTable is the full path of a metadata file.
type lakeTable string

// fixture returns a copy of a table in testdata, such as "trino/deletes".
func fixture(t testing.TB, name string) lakeTable {
	t.Helper()
	dir := t.TempDir()
	writer, name, _ := strings.Cut(name, "/")
	archive, err := zip.OpenReader(filepath.Join("testdata", writer+".zip"))
	check(t, err)
	files, err := fs.Sub(archive, name)
	check(t, err)
	check(t, errors.Join(os.CopyFS(dir, files), archive.Close()))
	return lakeTable(filepath.Join(dir, "metadata", "latest.metadata.json"))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (l lakeTable) root() string { return filepath.Dir(filepath.Dir(string(l))) }

// files returns those of the table whose path has a text.
func (l lakeTable) files(t testing.TB, part string) (names []string) {
	t.Helper()
	check(t, filepath.WalkDir(l.root(), func(name string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(filepath.ToSlash(name[len(l.root()):]), part) {
			names = append(names, name)
		}
		return err
	}))
	if len(names) == 0 {
		t.Fatalf("no file is named %s", part)
	}
	return names
}

func storesOf(store storage.Store) iceberg.Stores {
	return func(_ context.Context, location string) (storage.Store, string, error) {
		if address.IsRemote(location) {
			return nil, "", errors.New("the test has no " + location)
		}
		return store, filepath.ToSlash(location), nil
	}
}

func (l lakeTable) open(t testing.TB, snapshot address.Snapshot) (*iceberg.Table, error) {
	options := iceberg.Options{Snapshot: snapshot, Stores: storesOf(storage.Local{}), Limits: formattest.Limits()[0]}
	return iceberg.ReadFile(t.Context(), formattest.Info, string(l), options)
}

// read returns the header and the sorted rows joined by " / ", or the error. Both must not depend on the limits or the store.
func (l lakeTable) read(t testing.TB, snapshot address.Snapshot) string {
	t.Helper()
	var results []string
	for i, limits := range formattest.Limits() {
		store := []storage.Store{storage.Local{}, &formattest.Bucket{}}[i]
		options := iceberg.Options{Snapshot: snapshot, Stores: storesOf(store), Limits: limits, Sample: i == 0}
		var lines []string
		table, err := iceberg.ReadFile(t.Context(), formattest.Info, string(l), options)
		if err == nil {
			lines, err = formattest.Rows(t, table, limits)
		}
		if err != nil {
			return "error: " + err.Error()
		}
		slices.Sort(lines[1:])
		results = append(results, strings.Join(lines, " / "))
	}
	if results[0] != results[1] {
		t.Errorf("the table reads in two ways: %q", results)
	}
	return results[0]
}

func (l lakeTable) want(t *testing.T, snapshot address.Snapshot, rows string) {
	t.Helper()
	got := l.read(t, snapshot)
	if part, isError := strings.CutPrefix(rows, "error: "); isError && strings.HasPrefix(got, "error: ") && strings.Contains(got, part) {
		return
	}
	if got != rows {
		t.Errorf("got %s\n%s", got, cmp.Diff(rows, got))
	}
}

var latest address.Snapshot

func named(name string) address.Snapshot { return address.Snapshot{Name: name} }

type object = map[string]any

func (l lakeTable) metadata(t testing.TB) (m object) {
	t.Helper()
	text, err := os.ReadFile(string(l))
	check(t, err)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&m))
	return m
}

// item returns an object in a list of the metadata. A negative index counts from the end.
func item(m object, list string, index int) object {
	items := m[list].([]any)
	return items[(index+len(items))%len(items)].(object)
}

// snapshot names one by its place in the log.
func (l lakeTable) snapshot(t testing.TB, index int) address.Snapshot {
	return named(item(l.metadata(t), "snapshot-log", index)["snapshot-id"].(json.Number).String())
}

func (l lakeTable) edit(t testing.TB, change func(metadata object)) {
	t.Helper()
	m := l.metadata(t)
	change(m)
	text, err := json.Marshal(m)
	check(t, errors.Join(err, os.WriteFile(string(l), text, 0o600)))
}

// editAvro rewrites the records of the manifests and the manifest lists that have a field. One that is cleared is left out.
func (l lakeTable) editAvro(t testing.TB, field string, change func(record object)) {
	t.Helper()
	for _, name := range l.files(t, ".avro") {
		content, err := os.ReadFile(name)
		check(t, err)
		reader, err := ocf.NewReader(bytes.NewReader(content))
		check(t, err)
		var edited bytes.Buffer
		writer, err := ocf.NewWriter(&edited, reader.Schema())
		check(t, err)
		for {
			var record object
			err := reader.Decode(&record)
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			if _, found := record[field]; found {
				change(record)
			}
			if len(record) > 0 {
				check(t, writer.Encode(record))
			}
		}
		check(t, errors.Join(reader.Close(), writer.Close(), os.WriteFile(name, edited.Bytes(), 0o600)))
	}
}

// editFiles changes the manifests' entries for data files (content 0), or for position deletes (1).
func (l lakeTable) editFiles(t testing.TB, content int32, change func(entry, file object)) {
	t.Helper()
	l.editAvro(t, "data_file", func(entry object) {
		if file := entry["data_file"].(object); file["content"] == content {
			change(entry, file)
		}
	})
}
