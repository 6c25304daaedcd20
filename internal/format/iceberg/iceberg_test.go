package iceberg_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/format/iceberg"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
)

func at(milliseconds int64) address.Snapshot {
	return address.Snapshot{Timestamp: new(time.UnixMilli(milliseconds))}
}

func TestChoosingASnapshot(t *testing.T) {
	l := fixture(t, "pyiceberg/orders")
	l.edit(t, func(m object) {
		// The table was rolled back to its first snapshot for a while.
		first := item(m, "snapshot-log", 0)["snapshot-id"]
		last := m["current-snapshot-id"]
		m["snapshot-log"] = []object{{"snapshot-id": 7, "timestamp-ms": 500}, {"snapshot-id": last, "timestamp-ms": 1000}, {"snapshot-id": first, "timestamp-ms": 2000}}
		m["refs"].(object)["2026"] = object{"snapshot-id": first, "type": "tag"}
	})
	const first = "id|city / 1|a%b / 2|c/d / 3|c/d"
	l.want(t, at(499), "error: the first in its log is of 1970-01-01T00:00:00.5Z")
	l.want(t, at(999), "error: it has no snapshot 7, which may have expired")
	l.want(t, at(1999), "id|city / 1|a%b / 3|c/d / 4|e")
	l.want(t, at(2000), first)
	l.want(t, named("2026"), first)
	l.want(t, named("mondya"), `error: it has no branch or tag "mondya"; did you mean "monday"?`)
	l.want(t, address.Snapshot{Version: new(int64(1))}, "error: version is for a Delta table")
	fixture(t, "pyiceberg/empty").want(t, at(1), "error: it has no snapshot-log")
}

func addColumn(field object) func(object) {
	return func(m object) {
		field["id"] = 99
		field["name"] = "new"
		schema := item(m, "schemas", -1)
		schema["fields"] = append(schema["fields"].([]any), field)
	}
}

func set(name string, value any) func(object) { return func(m object) { m[name] = value } }

func inSnapshot(change func(object)) func(object) {
	return func(m object) { change(item(m, "snapshots", -1)) }
}

func TestMetadataThatIsRefused(t *testing.T) {
	withDefault := object{"type": "struct", "fields": []object{{"id": 100, "name": "x", "type": "int", "initial-default": 1}}}
	var deep any = "int"
	for range 300 {
		deep = object{"type": "list", "element": deep}
	}
	for want, change := range map[string]func(object){
		"it needs format version 4":                   set("format-version", 4),
		"it has no format-version":                    set("format-version", nil),
		"it needs encryption, which":                  set("properties", object{"encryption.key-id": "k"}),
		"it needs encryption":                         inSnapshot(set("key-id", "k")),
		"a snapshot without a manifest list":          inSnapshot(set("manifest-list", nil)),
		"a file in another store (hdfs:)":             inSnapshot(set("manifest-list", "hdfs://host/list.avro")),
		"a file in another store (https:), which":     inSnapshot(set("manifest-list", "https://127.0.0.1/list.avro?sig=secret")),
		"a URL with keys in it":                       inSnapshot(set("manifest-list", "s3n://key:sec/ret@b/list.avro")),
		"the test has no s3://b/list.avro":            inSnapshot(set("manifest-list", "s3a://b/list.avro")),
		"the test has no az://c/list.avro":            inSnapshot(set("manifest-list", "abfss://c@a.dfs.core.windows.net/list.avro")),
		"its metadata lacks snapshot":                 set("snapshots", nil),
		"is not that of its branch main":              set("current-snapshot-id", -1),
		"lacks the schema":                            set("current-schema-id", 9),
		"lacks the partition spec 0":                  set("partition-specs", nil),
		"its name mapping cannot be read":             set("properties", object{"schema.name-mapping.default": "{"}),
		`column "new": it has the type "variant"`:     addColumn(object{"type": "variant"}),
		`it has the type "geometry(srid:4326)"`:       addColumn(object{"type": "geometry(srid:4326)"}),
		`its nested field "x" has an initial-default`: addColumn(object{"type": withDefault}),
		"its initial-default is no integer":           addColumn(object{"type": "int", "initial-default": "many"}),
		"exceeds the limit of 128 MB, 300 levels":     addColumn(object{"type": deep}),
	} {
		l := fixture(t, "trino/deletes")
		l.edit(t, change)
		l.want(t, latest, "error: "+want)
	}
}

func TestFormatVersion3(t *testing.T) {
	l := fixture(t, "pyiceberg/types")
	l.edit(t, func(m object) {
		m["format-version"] = 3
		item(m, "schemas", 0)["fields"] = []object{
			{"id": 1, "name": "id", "type": "long"}, {"id": 9, "name": "promoted", "type": "timestamp_ns"},
			{"id": 12, "name": "instant", "type": "timestamptz_ns"}, {"id": 98, "name": "unknown", "type": "unknown"}, {"id": 99, "name": "v", "type": "variant"},
		}
	})
	info := formattest.Info
	info.Choice = source.Choice{Ignore: []string{"v"}}
	limits := formattest.Limits()[0]
	table, err := iceberg.ReadFile(t.Context(), info, string(l), iceberg.Options{Stores: storesOf(storage.Local{}), Limits: limits})
	check(t, err)
	rows, err := formattest.Rows(t, table, limits)
	want := []string{"id|promoted|instant|unknown", "1|1969-12-31T00:00:00|2026-01-31T18:00:00Z|NULL", "2|NULL|NULL|NULL"}
	if err != nil || !slices.Equal(rows, want) {
		t.Error(rows, err)
	}
}

func TestFilesWithoutIDsNeedANameMapping(t *testing.T) {
	l := fixture(t, "pyiceberg/imported")
	l.edit(t, set("properties", nil))
	l.want(t, latest, "error: the file has no ids")

	// Only the columns have ids, and not the fields in them.
	type point struct {
		X int64 `parquet:"x"`
	}
	type row struct {
		ID     int64   `parquet:"id,id(1)"`
		Points []point `parquet:"points,list,id(3)"`
	}
	check(t, parquet.WriteFile(l.files(t, "plain.parquet")[0], []row{{1, []point{{5}}}}))
	l.want(t, latest, `error: column "points": the table finds its fields by id, and the file gives them none`)
}

const (
	data    = 0
	deletes = 1
	// allRows is trino/deletes without its deletes.
	allRows = "id|title|day / 1|a|2026-01-01 / 2|again|2026-01-01 / 2|b|2026-01-01 / 3|C|2026-01-01 / 3|c|2026-01-01 / 4|d|2026-01-01 / " +
		"5|e|2026-01-02 / 6|f|2026-01-02 / 7|g|NULL"
)

func TestManifestEntries(t *testing.T) {
	// The first rows have the sequence number 2.
	equalityAt := func(sequence int64) func(entry, file object) {
		return func(entry, file object) {
			file["content"] = 2
			entry["sequence_number"] = sequence
		}
	}
	for _, test := range []struct {
		content int32
		change  func(entry, file object)
		want    string
	}{
		{deletes, equalityAt(3), "error: it has equality deletes, which are not implemented"},
		{deletes, equalityAt(2), allRows},
		{deletes, func(entry, _ object) { entry["sequence_number"] = 1 }, allRows},
		{deletes, func(entry, _ object) { entry["sequence_number"] = 2 }, liveRows},
		{deletes, func(_, file object) { file["file_format"] = "PUFFIN" }, "error: it needs a deletion vector"},
		{deletes, func(_, file object) { file["file_format"] = "orc" }, "error: it needs a file in the format ORC"},
		{deletes, func(_, file object) { file["content"] = 3 }, "error: it needs a file with the content 3"},
		{deletes, func(_, file object) { file["record_count"] = 9 }, "error: the file has 1 row, and its manifest says 9"},
		{data, func(_, file object) { file["key_metadata"] = []byte{1} }, "error: it needs encryption"},
		{data, func(entry, _ object) { entry["status"] = 3 }, "error: a manifest entry with the status 3"},
		{data, func(entry, _ object) { entry["status"] = 0 }, "error: no sequence number"},
		{data, func(_, file object) { file["record_count"] = 0 }, "error: a position delete is for a row that"},
		{data, func(_, file object) { file["file_path"] = "/a.parquet" }, "error: its snapshot has the file a.parquet twice"},
		{data, func(entry, _ object) { clear(entry) }, "error: does not hold what the manifest list says"},
	} {
		l := fixture(t, "trino/deletes")
		l.editFiles(t, test.content, test.change)
		l.want(t, latest, test.want)
	}
}

func TestPartitionValueDoesNotReplaceAStoredColumn(t *testing.T) {
	l := fixture(t, "trino/deletes")
	l.editFiles(t, data, func(_, file object) { file["partition"] = object{"day": nil} })
	l.want(t, latest, liveRows)
}

func TestDamagedFiles(t *testing.T) {
	for part, want := range map[string]string{"snap-": "which is missing", "-m0.avro": "which is missing", "day=null": "which is missing", ".json": "cannot open the file"} {
		l := fixture(t, "trino/deletes")
		for _, name := range l.files(t, part) {
			check(t, os.Remove(name))
		}
		l.want(t, latest, "error: "+want)
	}
	for part, want := range map[string]string{"snap-": "is damaged", "-m0.avro": "is damaged", ".json": "its metadata cannot be read"} {
		l := fixture(t, "trino/deletes")
		for _, name := range l.files(t, part) {
			info, err := os.Stat(name)
			check(t, err)
			check(t, os.Truncate(name, info.Size()-1))
		}
		l.want(t, latest, "error: "+want)
	}
	l := fixture(t, "trino/deletes")
	l.editAvro(t, "manifest_path", func(record object) { clear(record) })
	l.want(t, latest, "error: is empty, and its snapshot is not")
}

func writeGzip(t *testing.T, name string, content []byte) {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	_, err := writer.Write(content)
	check(t, errors.Join(err, writer.Close(), os.WriteFile(name, compressed.Bytes(), 0o600)))
}

func TestCompressedMetadata(t *testing.T) {
	l := fixture(t, "trino/deletes")
	text, err := os.ReadFile(string(l))
	check(t, err)
	writeGzip(t, string(l), text)
	l.want(t, latest, liveRows)
	check(t, os.Truncate(string(l), 100))
	l.want(t, latest, "error: it cannot be decompressed")
	if !testing.Short() {
		writeGzip(t, string(l), make([]byte, iceberg.MaxMetadataSize+1))
		l.want(t, latest, "error: exceeds the limit of 128 MB")
	}
}

func TestTableOnAnotherMachineReadsNoLocalFile(t *testing.T) {
	text, err := os.ReadFile(string(fixture(t, "trino/deletes")))
	check(t, err)
	_, err = iceberg.Read(t.Context(), formattest.Info, iceberg.Catalog{}, text, iceberg.Options{Limits: formattest.Limits()[0]})
	if err == nil || !strings.Contains(err.Error(), "names files on a local disk") {
		t.Error(err)
	}
}

func TestSkipShared(t *testing.T) {
	l := fixture(t, "trino/deletes")
	for _, test := range []struct {
		name         string
		older, newer address.Snapshot
		newTable     lakeTable
		shared       folder.Shared
		oldIDs       string
	}{
		{"deletes in two files of three", l.snapshot(t, 1), l.snapshot(t, 2), l, folder.Shared{Format: "Iceberg", Files: 1, Of: 3, Rows: 1}, "123456"},
		{"an update, beside a file with the same deletes", l.snapshot(t, 2), l.snapshot(t, 3), l, folder.Shared{Format: "Iceberg", Files: 2, Of: 4, Rows: 2}, "134"},
		{"one snapshot", latest, latest, l, folder.Shared{Format: "Iceberg", Files: 5, Of: 5, Rows: 6}, ""},
		{"another schema", l.snapshot(t, 3), latest, l, folder.Shared{}, "13467"},
		{"a copy", latest, latest, fixture(t, "trino/deletes"), folder.Shared{Format: "Iceberg", Of: 5}, "123467"},
	} {
		older, err := l.open(t, test.older)
		check(t, err)
		newer, err := test.newTable.open(t, test.newer)
		check(t, err)
		shared, err := newer.SkipShared(t.Context(), older)
		check(t, errors.Join(err, newer.Close()))
		rows, err := formattest.Rows(t, older, formattest.Limits()[0])
		check(t, err)
		var ids []byte
		for _, row := range rows[1:] {
			ids = append(ids, row[0])
		}
		slices.Sort(ids)
		if shared != test.shared || string(ids) != test.oldIDs {
			t.Errorf("%s: %+v, and the old ids %s are read", test.name, shared, ids)
		}
	}
}

func TestFindMetadata(t *testing.T) {
	const id = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
	for _, test := range []struct{ files, hint, want string }{
		{"", "", ""},
		{"v9 v10", "10\n", "v10.metadata.json"},
		{"v9 v10.gz " + id, "9", "v10.gz.metadata.json"},
		{"v9", "10", "v10.metadata.json"},
		{"v9", "ten", "holds no number"},
		{"v9 v10", "", "only its catalog knows"},
		{"v9 v9.gz", "9", "only its catalog knows"},
		{"v9 00000-" + id, "9", "only its catalog knows"},
		{"00001-" + id + " 00002-" + id, "", "metadata/00002-" + id + ".metadata.json"},
	} {
		root := t.TempDir()
		check(t, os.Mkdir(filepath.Join(root, "metadata"), 0o700))
		for name := range strings.FieldsSeq(test.files) {
			check(t, os.WriteFile(filepath.Join(root, "metadata", name+".metadata.json"), nil, 0o600))
		}
		if test.hint != "" {
			check(t, os.WriteFile(filepath.Join(root, "metadata", "version-hint.text"), []byte(test.hint), 0o600))
		}
		got, err := iceberg.FindMetadata(t.Context(), storage.Local{}, filepath.ToSlash(root))
		if err != nil {
			got = err.Error()
		}
		isFound := strings.HasPrefix(test.want, "v") || test.want == ""
		if !strings.Contains(got, test.want) || isFound != (err == nil) || test.want == "" && got != "" {
			t.Errorf("%s with the hint %q: %s", test.files, test.hint, got)
		}
	}
}

// fuzzFile reads a table with any content in one of the files whose names have some texts. It must not crash or hang.
func fuzzFile(f *testing.F, name string, parts ...string) {
	l := fixture(f, name)
	// Compression would hide the records from the fuzzer.
	l.editAvro(f, "", nil)
	var names []string
	for _, part := range parts {
		names = append(names, l.files(f, part)...)
	}
	var contents [][]byte
	for i, name := range names {
		content, err := os.ReadFile(name)
		check(f, err)
		contents = append(contents, content)
		f.Add(uint8(i), content)
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		i := int(which) % len(names)
		check(t, os.WriteFile(names[i], content, 0o600))
		defer func() { check(t, os.WriteFile(names[i], contents[i], 0o600)) }()
		if table, err := l.open(t, latest); err == nil {
			_, _ = formattest.Rows(t, table, formattest.Limits()[0])
		}
	})
}

func FuzzSchema(f *testing.F) { fuzzFile(f, "pyiceberg/evolved", ".json") }

func FuzzDefaults(f *testing.F) { fuzzFile(f, "pyiceberg/defaults", ".json") }

func FuzzPartitions(f *testing.F) { fuzzFile(f, "pyiceberg/partitions", ".json", ".avro") }

func FuzzDeletes(f *testing.F) { fuzzFile(f, "trino/deletes", ".avro", "day=2026-01-02") }
