package delta_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	dt "github.com/rowdrift/rowdrift/internal/format/delta/deltatest"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/storage"
)

type row struct {
	ID int64 `parquet:"id"`
}

var ids = dt.Metadata(dt.Struct(dt.Field("id", "long")))

// byRanges is a store whose objects cannot be mapped, as in a bucket.
type byRanges struct{ storage.Local }

func (s byRanges) Stat(ctx context.Context, name string) (storage.Object, error) {
	object, err := s.Local.Stat(ctx, name)
	object.Path = ""
	return object, err
}

// read returns the header and the rows joined by " / ", or the error. Both must not depend on the limits or the store.
func read(t *testing.T, d *dt.Table, snapshot address.Snapshot) string {
	t.Helper()
	var results []string
	for i, limits := range formattest.Limits() {
		store := []storage.Store{storage.Local{}, byRanges{}}[i]
		var lines []string
		table, err := delta.Read(t.Context(), formattest.Info, store, filepath.ToSlash(d.Dir), delta.Options{Snapshot: snapshot, Limits: limits, Sample: i == 0})
		if err == nil {
			lines, err = formattest.Rows(t, table, limits)
		}
		if err != nil {
			lines = []string{"error: " + err.Error()}
		}
		results = append(results, strings.Join(lines, " / "))
	}
	if results[0] != results[1] {
		t.Errorf("the table reads in two ways: %q", results)
	}
	return results[0]
}

func want(t *testing.T, d *dt.Table, snapshot address.Snapshot, rows string) {
	t.Helper()
	got := read(t, d, snapshot)
	if part, isError := strings.CutPrefix(rows, "error: "); isError && strings.HasPrefix(got, "error: ") && strings.Contains(got, part) {
		return
	}
	if diff := cmp.Diff(rows, got); diff != "" {
		t.Error(diff)
	}
}

var latest address.Snapshot

func version(n int64) address.Snapshot { return address.Snapshot{Version: &n} }

func at(milliseconds int64) address.Snapshot {
	return address.Snapshot{Timestamp: new(time.UnixMilli(milliseconds))}
}

// threeVersions has the ids 1 and 2, then 1 to 3, and then 3 and 4.
func threeVersions(t *testing.T) *dt.Table {
	d := dt.New(t)
	d.Write("a b.parquet", dt.Parquet(t, row{1}, row{2}))
	d.Write("b.parquet", dt.Parquet(t, row{3}))
	d.Write("c.parquet", dt.Parquet(t, row{4}))
	d.Write("uncommitted.parquet", dt.Parquet(t, row{9}))
	d.Commit(dt.Protocol(), ids, dt.Add("a%20b.parquet"))
	d.Commit(dt.Add("b.parquet"), `{"txn":{"appId":"a","version":1}}`)
	d.Commit(dt.Remove("%61%20b.parquet"), dt.Add("file:///"+strings.TrimPrefix(filepath.ToSlash(d.Dir), "/")+"/c.parquet"))
	return d
}

func TestVersions(t *testing.T) {
	d := threeVersions(t)
	want(t, d, latest, "id / 3 / 4")
	want(t, d, version(0), "id / 1 / 2")
	want(t, d, version(1), "id / 1 / 2 / 3")
	want(t, d, version(3), "error: it has no version 3; the latest is 2")
	want(t, d, address.Snapshot{Name: "1"}, "error: snapshot is for an Iceberg table")
	d.Remove("a b.parquet")
	want(t, d, version(1), "error: a b.parquet, which is missing; if VACUUM")
	d.Remove(dt.LogFile(1, "json"))
	want(t, d, latest, "error: its log lacks version 1")
}

func TestTimestamps(t *testing.T) {
	d := threeVersions(t)
	// The second commit's clock is behind.
	for version, milliseconds := range []int64{10_000, 5_000, 30_000} {
		if err := os.Chtimes(filepath.Join(d.Dir, dt.LogFile(version, "json")), time.Time{}, time.UnixMilli(milliseconds)); err != nil {
			t.Fatal(err)
		}
	}
	d.Commit(`{"commitInfo":{"inCommitTimestamp":40000}}`, dt.Remove("b.parquet"))
	want(t, d, at(9_999), "error: the first in its log is of 1970-01-01T00:00:10Z")
	want(t, d, at(10_000), "id / 1 / 2")
	want(t, d, at(29_999), "id / 1 / 2 / 3")
	want(t, d, at(39_999), "id / 3 / 4")
	want(t, d, at(40_000), "id / 4")
}

type (
	pathOnly struct {
		Path string `parquet:"path"`
	}
	checkpointRow struct {
		Add      *pathOnly `parquet:"add,optional"`
		Remove   *pathOnly `parquet:"remove,optional"`
		Sidecar  *pathOnly `parquet:"sidecar,optional"`
		Metadata *schema   `parquet:"metaData,optional"`
		Protocol *reader   `parquet:"protocol,optional"`
	}
	schema struct {
		Text string `parquet:"schemaString"`
	}
	reader struct {
		Version int32 `parquet:"minReaderVersion"`
	}
)

func TestCheckpoints(t *testing.T) {
	const uuid = "checkpoint.6374b053-df23-479b-b2cf-c9c550132b49"
	head := []checkpointRow{{Metadata: &schema{dt.Struct(dt.Field("id", "long"))}}, {Protocol: &reader{1}}}
	files := []checkpointRow{{Add: &pathOnly{"a%20b.parquet"}}, {Add: &pathOnly{"b.parquet"}}, {Remove: &pathOnly{"gone.parquet"}}}
	for name, checkpoint := range map[string]map[string][]byte{
		"classic": {"checkpoint.parquet": dt.Parquet(t, append(head, files...)...)},
		"parts": {
			"checkpoint.0000000001.0000000002.parquet": dt.Parquet(t, head...),
			"checkpoint.0000000002.0000000002.parquet": dt.Parquet(t, files...),
		},
		"V2":         {uuid + ".parquet": dt.Parquet(t, append(head, checkpointRow{Sidecar: &pathOnly{"s.parquet"}})...)},
		"V2 in JSON": {uuid + ".json": []byte(dt.Protocol("v2Checkpoint") + "\n" + ids + "\n" + `{"sidecar":{"path":"s.parquet"}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			d := threeVersions(t)
			for suffix, content := range checkpoint {
				d.Write(dt.LogFile(1, suffix), content)
			}
			d.Write("_delta_log/_sidecars/s.parquet", dt.Parquet(t, files...))
			d.Write("_delta_log/_last_checkpoint", []byte("{"))
			d.Write(dt.LogFile(2, "checkpoint.0000000001.0000000002.parquet"), dt.Parquet(t, head...))
			d.Remove(dt.LogFile(0, "json"))
			want(t, d, latest, "id / 3 / 4")
			want(t, d, version(1), "id / 1 / 2 / 3")
			want(t, d, version(0), "error: the oldest that can be read is 1")
			if strings.HasPrefix(name, "V2") {
				d.Remove("_delta_log/_sidecars/s.parquet")
				want(t, d, latest, "error: s.parquet, which is missing")
			}
		})
	}
}

func TestDeletionVectors(t *testing.T) {
	d := dt.New(t)
	d.Write("a.parquet", dt.Parquet(t, row{0}, row{1}, row{2}, row{3}))
	vector := dt.Vector(1, 2, 3)
	// The protocol's own example of a name.
	const file = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	stored := fmt.Sprintf(`"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","offset":1,"sizeInBytes":%d,"cardinality":3}`, len(vector))
	d.Write(file, dt.VectorFile(vector))
	d.Commit(dt.Protocol("deletionVectors"), ids, dt.Add("a.parquet"))
	d.Commit(dt.Add("a.parquet", dt.Inline(0, 2)), dt.Remove("a.parquet"))
	d.Commit(dt.Remove("a.parquet", dt.Inline(0, 2)), dt.Add("a.parquet", stored))
	d.Commit(dt.Remove("a.parquet", stored), dt.Add("a.parquet", dt.Inline(4)))
	d.Commit(dt.Add("a.parquet"))
	want(t, d, version(1), "id / 1 / 3")
	want(t, d, version(2), "id / 0")
	want(t, d, version(3), "error: the file has 4 rows, which does not fit")
	want(t, d, version(4), "error: a.parquet twice")
	damaged := dt.VectorFile(vector)
	damaged[len(damaged)-5]++
	d.Write(file, damaged)
	want(t, d, version(2), "error: fails its checksum")
}

func TestAnErrorCountsDeletedRows(t *testing.T) {
	type text struct {
		Text string `parquet:"s"`
	}
	d := dt.New(t)
	d.Write("a.parquet", dt.Parquet(t, text{"a"}))
	d.Write("b.parquet", dt.Parquet(t, text{"b"}, text{"c"}, text{"d"}, text{"\xff"}))
	d.Commit(dt.Protocol("deletionVectors"), dt.Metadata(dt.Struct(dt.Field("s", "string"))), dt.Add("a.parquet"), dt.Add("b.parquet", dt.Inline(0, 2)))
	want(t, d, latest, `error: b.parquet (old), row 4: column "s": the text is not valid UTF-8`)
}

func TestColumnMapping(t *testing.T) {
	type inner struct {
		Dropped []int32 `parquet:"c4,list,id(4)"`
		Kept    string  `parquet:"c5,id(5)"`
	}
	type stored struct {
		Dropped string  `parquet:"id,id(1)"`
		ID      int64   `parquet:"c2,id(2)"`
		Items   []inner `parquet:"c3,list,id(3)"`
	}
	for mode, prefix := range map[string]string{"name": "c", "id": "other"} {
		mapped := func(name, kind string, id int) string { return dt.Mapped(name, kind, fmt.Sprint(prefix, id), id) }
		items := `{"type":"array","elementType":` + dt.Struct(mapped("added", "long", 6), mapped("kept", "string", 5)) + "}"
		d := dt.New(t)
		d.Write("a.parquet", dt.Parquet(t, stored{"x", 1, []inner{{[]int32{7, 8}, "a"}, {nil, "b"}}}, stored{"y", 2, nil}))
		d.Commit(dt.Protocol("columnMapping"),
			dt.Metadata(dt.Struct(mapped("items", items, 3), mapped("id", "long", 2), mapped("new", "date", 7), mapped("p", "integer", 8)),
				`"partitionColumns":["p"]`, `"configuration":{"delta.columnMapping.mode":"`+mode+`"}`),
			dt.Add("a.parquet", `"partitionValues":{"`+prefix+`8":"5"}`))
		want(t, d, latest, `items|id|new|p / [{"added":null,"kept":"a"},{"added":null,"kept":"b"}]|1|NULL|5 / []|2|NULL|5`)
		if mode == "id" {
			d.Write("a.parquet", dt.Parquet(t, row{1}))
			want(t, d, latest, "error: the file has no ids")
		}
	}
}

func TestWidenedTypes(t *testing.T) {
	type narrow struct {
		A int32   `parquet:"a"`
		B int32   `parquet:"b"`
		C int32   `parquet:"c"`
		D float32 `parquet:"d"`
		E int32   `parquet:"e,decimal(1:5)"`
		F int32   `parquet:"f,date"`
		G int64   `parquet:"g,timestamp(millisecond:local)"`
	}
	d := dt.New(t)
	d.Write("a.parquet", dt.Parquet(t, narrow{1, 2, -3, 0.1, 15, 1, 1500}))
	d.Commit(dt.Protocol("typeWidening", "timestampNtz"), dt.Add("a.parquet"), dt.Metadata(dt.Struct(
		dt.Field("A", "long"), dt.Field("b", "double"), dt.Field("c", "decimal(12,2)"), dt.Field("d", "double"),
		dt.Field("e", "decimal(9,3)"), dt.Field("f", "timestamp_ntz"), dt.Field("g", "timestamp"))))
	want(t, d, latest, "A|b|c|d|e|f|g / 1|2|-3.00|0.10000000149011612|1.500|1970-01-02T00:00:00|1970-01-01T00:00:01.5Z")
	d.Commit(dt.Metadata(dt.Struct(dt.Field("e", "long"))))
	want(t, d, latest, "error: decimal(5,1), which does not widen to the table's integer")
	d.Commit(dt.Metadata(dt.Struct(dt.Field("a", dt.Struct(dt.Field("x", "long"))))))
	want(t, d, latest, "error: the file nests it otherwise")
}

func TestPartitionValues(t *testing.T) {
	for _, test := range [][3]string{
		{"string", `"a,\"b"`, `a,"b`}, {"string", `""`, "NULL"}, {"long", "null", "NULL"}, {"boolean", `"true"`, "true"},
		{"decimal(12,10)", `"1E-10"`, "0.0000000001"}, {"double", `"1.0E3"`, "1000"}, {"date", `"2026-01-31"`, "2026-01-31"},
		{"timestamp", `"2026-01-31 18:00:00.5"`, "2026-01-31T18:00:00.5Z"}, {"timestamp", `"2026-01-31T18:00:00.000000Z"`, "2026-01-31T18:00:00Z"},
		{"timestamp_ntz", `"2026-01-31 18:00:00"`, "2026-01-31T18:00:00"}, {"long", `"x"`, ""}, {"decimal(3,1)", `"0.15"`, ""},
	} {
		d := dt.New(t)
		d.Write("p=ignored/a.parquet", dt.Parquet(t, row{1}))
		d.Commit(dt.Protocol(), dt.Metadata(dt.Struct(dt.Field("p", test[0])), `"partitionColumns":["p"]`),
			dt.Add("p=ignored/a.parquet", `"partitionValues":{"p":`+test[1]+"}"))
		if test[2] == "" {
			want(t, d, latest, `error: as the partition value of "p"`)
		} else {
			want(t, d, latest, "p / "+test[2])
		}
	}
}

func TestRefusals(t *testing.T) {
	for refusal, actions := range map[string][]string{
		"the Delta feature catalogManaged and tomorrow,":   {dt.Protocol("deletionVectors", "catalogManaged", "tomorrow"), ids},
		"the Delta feature coordinatedCommits-preview,":    {`{"protocol":{"minReaderVersion":1,"writerFeatures":["coordinatedCommits-preview"]}}`, ids},
		"version 4 of Delta's reader protocol":             {`{"protocol":{"minReaderVersion":4}}`, `{"add":1}`},
		`column "v": it has the type "variant"`:            {dt.Protocol(), dt.Metadata(dt.Struct(dt.Field("v", "variant")))},
		"the column mapping mode hash":                     {dt.Protocol("columnMapping"), dt.Metadata("", `"configuration":{"delta.columnMapping.mode":"hash"}`)},
		"data files in the format orc":                     {dt.Protocol(), strings.Replace(ids, "parquet", "orc", 1)},
		"a file in another store (s3:)":                    {dt.Protocol(), ids, dt.Add("s3://bucket/a.parquet")},
		`a deletion vector of the storage type "x"`:        {dt.Protocol(), ids, dt.Add("a.parquet", `"deletionVector":{"storageType":"x"}`)},
		"the file has 1 row, which does not fit":           {dt.Protocol(), ids, dt.Add("a.parquet", `"stats":"{\"numRecords\":2}"`)},
		`its schema lacks the partition column "p"`:        {dt.Protocol(), dt.Metadata(dt.Struct(dt.Field("id", "long")), `"partitionColumns":["p"]`)},
		"300 levels of JSON":                               {dt.Protocol(), dt.Metadata(strings.Repeat("[", 301))},
		"a deletion vector without a storage type":         {dt.Protocol(), ids, dt.Add("a.parquet", `"deletionVector":{"cardinality":1}`)},
		"its log has no protocol":                          {ids},
		"its log has no metadata":                          {dt.Protocol()},
		"00000000000000000000.json is empty":               {},
		"00000000000000000000.json is no action (unexpect": {dt.Protocol(), ids, `{"add":{"path":"a.par`},
	} {
		d := dt.New(t)
		d.Write("a.parquet", dt.Parquet(t, row{1}))
		d.Commit(actions...)
		want(t, d, latest, "error: "+refusal)
	}
}

// FuzzLog looks for a commit that makes the reader panic, or give a malformed record.
func FuzzLog(f *testing.F) {
	f.Add(dt.Protocol() + "\n" + ids + "\n" + dt.Add("a.parquet", dt.Inline(1), `"stats":"{\"numRecords\":2}"`))
	f.Add(dt.Protocol("columnMapping") + "\n" + dt.Add("a.parquet", `"partitionValues":{"q":"1.5"}`) + "\n" + dt.Metadata(
		dt.Struct(dt.Mapped("a", "decimal(20,1)", "id", 1), dt.Mapped("p", "decimal(3,1)", "q", 2)),
		`"partitionColumns":["p"]`, `"configuration":{"delta.columnMapping.mode":"name"}`))
	file := dt.Parquet(f, row{1}, row{2})
	f.Fuzz(func(t *testing.T, commit string) {
		d := dt.New(t)
		d.Write("a.parquet", file)
		d.Commit(commit)
		limits := formattest.Limits()[0]
		table, err := delta.Read(t.Context(), formattest.Info, confined{root: filepath.ToSlash(d.Dir)}, filepath.ToSlash(d.Dir), delta.Options{Limits: limits})
		if err == nil {
			_, _ = formattest.Rows(t, table, limits)
		}
	})
}

// confined keeps the paths that a fuzzer makes up within a folder.
type confined struct {
	storage.Local
	root string
}

func (s confined) Stat(ctx context.Context, name string) (storage.Object, error) {
	if !strings.HasPrefix(name, s.root+"/") {
		return storage.Object{}, os.ErrNotExist
	}
	return s.Local.Stat(ctx, name)
}
