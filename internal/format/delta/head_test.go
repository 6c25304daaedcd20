package delta_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	dt "github.com/rowdrift/rowdrift/internal/format/delta/deltatest"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openHead(t *testing.T, d *dt.Table) (*delta.Head, error) {
	return delta.OpenHead(t.Context(), storage.Local{}, filepath.ToSlash(d.Dir), formattest.Limits()[0])
}

func headOf(t *testing.T, d *dt.Table) *delta.Head {
	t.Helper()
	head, err := openHead(t, d)
	must(t, err)
	return head
}

func idsWith(properties string) string {
	return dt.Metadata(dt.Struct(dt.Field("id", "long")), `"configuration":{`+properties+"}")
}

const eachVersion = `"delta.checkpointInterval":"1"`

// advance commits a version without changes, and any checkpoint that is due.
func advance(t *testing.T, head *delta.Head, columns ...delta.Column) {
	t.Helper()
	must(t, head.Commit(t.Context(), &delta.Commit{Operation: "WRITE", NewColumns: columns}))
	must(t, head.Refresh(t.Context()))
	must(t, head.Checkpoint(t.Context()))
}

func TestCommitUnderAFreedNameIsOvertaken(t *testing.T) {
	d := dt.New(t)
	beforeAll := headOf(t, d)
	d.Commit(dt.Protocol(), idsWith(eachVersion))
	stalled := headOf(t, d)
	other := headOf(t, d)
	wantOvertaken := func(head *delta.Head) {
		t.Helper()
		if err := head.Commit(t.Context(), &delta.Commit{}); !errors.Is(err, delta.ErrOvertaken) {
			t.Errorf("after version %d: got %v", head.Version(), err)
		}
	}
	advance(t, other)
	wantOvertaken(stalled)

	advance(t, other)
	d.Remove(dt.LogFile(0, "json"))
	d.Remove(dt.LogFile(1, "json"))
	wantOvertaken(stalled)
	wantOvertaken(beforeAll)

	must(t, os.RemoveAll(d.Dir))
	wantOvertaken(other)
}

func TestLogExpiresAsItsPropertiesSay(t *testing.T) {
	for properties, wantFirst := range map[string]int{
		`"other":""`: 2,
		`"delta.logRetentionDuration":"interval 1 week"`:  3,
		`"delta.logRetentionDuration":"interval 0 hours"`: 4,
		`"delta.logRetentionDuration":"60 days"`:          0,
		`"delta.logRetentionDuration":"a while"`:          0,
		`"delta.enableExpiredLogCleanup":"false"`:         0,
	} {
		d := dt.New(t)
		d.Write("a.parquet", dt.Parquet(t, row{1}))
		d.Commit(dt.Protocol(), idsWith(eachVersion+","+properties), dt.Add("a.parquet"))
		head := headOf(t, d)
		ages := []int{50, 40, 10, 2, 0}
		for range ages {
			advance(t, head)
		}
		for i, days := range ages {
			at := time.Now().AddDate(0, 0, -days)
			must(t, os.Chtimes(filepath.Join(d.Dir, dt.LogFile(i+1, "checkpoint.parquet")), at, at))
		}
		advance(t, headOf(t, d))
		names, _ := filepath.Glob(filepath.Join(d.Dir, "_delta_log", "0*"))
		if first := filepath.Base(names[0]); !strings.HasPrefix(first, fmt.Sprintf("%020d", wantFirst)) {
			t.Errorf("%s: the log starts with %s", properties, first)
		}
		for version := int64(wantFirst); version <= 6; version++ {
			want(t, d, address.Snapshot{Version: &version}, "id / 1")
		}
	}
}

func TestNothingRestsOnAnEmptyCheckpoint(t *testing.T) {
	d := dt.New(t)
	d.Commit(dt.Protocol(), idsWith(eachVersion))
	d.Write(dt.LogFile(1, "checkpoint.parquet"), nil)
	must(t, os.Chtimes(filepath.Join(d.Dir, dt.LogFile(1, "checkpoint.parquet")), time.Unix(1, 0), time.Unix(1, 0)))
	d.Commit(`{"commitInfo":{}}`)
	must(t, headOf(t, d).Checkpoint(t.Context()))
	want(t, d, latest, "id")
}

func protocolOf(reader, writer int, lists string) string {
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":%d,"minWriterVersion":%d%s}}`, reader, writer, lists)
}

func TestProtocolInACheckpoint(t *testing.T) {
	type protocol struct {
		Reader         int32    `parquet:"minReaderVersion"`
		Writer         int32    `parquet:"minWriterVersion"`
		ReaderFeatures []string `parquet:"readerFeatures,optional,list"`
		WriterFeatures []string `parquet:"writerFeatures,optional,list"`
	}
	type action struct {
		Protocol *protocol `parquet:"protocol,optional"`
	}
	const fifth = `"appendOnly","invariants","checkConstraints","changeDataFeed","generatedColumns"`
	for _, test := range []struct{ before, newType, want string }{
		{protocolOf(1, 2, `,"readerFeatures":[],"writerFeatures":[]`), "long", `[1,2,null,null]`},
		{protocolOf(3, 7, `,"readerFeatures":[],"writerFeatures":["appendOnly"]`), "long", `[3,7,[],["appendOnly"]]`},
		{protocolOf(1, 1, ""), "timestamp_ntz", `[3,7,["timestampNtz"],["timestampNtz"]]`},
		{protocolOf(2, 5, ""), "timestamp_ntz", `[3,7,["columnMapping","timestampNtz"],[` + fifth + `,"columnMapping","timestampNtz"]]`},
		{protocolOf(1, 5, ""), "timestamp_ntz", `[3,7,["timestampNtz"],[` + fifth + `,"timestampNtz"]]`},
		{protocolOf(2, 1, ""), "timestamp_ntz", `[3,7,["timestampNtz"],["timestampNtz"]]`},
		{dt.Protocol("deletionVectors"), "timestamp_ntz", `[3,7,["deletionVectors","timestampNtz"],["deletionVectors","timestampNtz"]]`},
	} {
		d := dt.New(t)
		d.Commit(test.before, idsWith(eachVersion))
		column, err := delta.NewColumn("new", test.newType)
		must(t, err)
		advance(t, headOf(t, d), column)
		actions, err := pq.ReadFile[action](filepath.Join(d.Dir, dt.LogFile(1, "checkpoint.parquet")))
		must(t, err)
		p := actions[slices.IndexFunc(actions, func(a action) bool { return a.Protocol != nil })].Protocol
		if got, _ := json.Marshal([]any{p.Reader, p.Writer, p.ReaderFeatures, p.WriterFeatures}); string(got) != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.before, got, test.want)
		}
	}
}

func TestWriterFeaturesAreRefusedByName(t *testing.T) {
	withKey := func(key string) string {
		return dt.Metadata(dt.Struct(fmt.Sprintf(`{"name":"id","type":"long","nullable":true,"metadata":{%q:"1"}}`, key)))
	}
	refusals := map[string][]string{
		"version 8 of Delta's writer protocol": {protocolOf(1, 8, ""), ids},
		"invariants":                           {dt.Protocol(), withKey("delta.invariants")},
		"generatedColumns":                     {protocolOf(1, 4, ""), withKey("delta.generationExpression")},
		"identityColumns":                      {protocolOf(1, 6, ""), withKey("delta.identity.start")},
		"allowColumnDefaults":                  {protocolOf(1, 7, `,"writerFeatures":["allowColumnDefaults"]`), withKey("CURRENT_DEFAULT")},
		"VARCHAR":                              {dt.Protocol(), withKey("__CHAR_VARCHAR_TYPE_STRING")},
		"checkConstraints":                     {protocolOf(1, 3, ""), idsWith(`"delta.constraints.c":"id > 0"`)},
		"changeDataFeed":                       {protocolOf(1, 4, ""), idsWith(`"delta.enableChangeDataFeed":"true"`)},
		"columnMapping":                        {protocolOf(2, 5, ""), dt.Metadata(dt.Struct(dt.Mapped("id", "long", "c", 1)), `"configuration":{"delta.columnMapping.mode":"name"}`)},
		"the type variant":                     {dt.Protocol(), dt.Metadata(dt.Struct(dt.Field("id", "variant")))},
	}
	for _, feature := range []string{"rowTracking", "domainMetadata", "clustering", "inCommitTimestamp", "icebergCompatV2", "v2Checkpoint", "checkpointProtection", "notYetInvented"} {
		refusals[feature] = []string{protocolOf(1, 7, fmt.Sprintf(`,"writerFeatures":[%q]`, feature)), ids}
	}
	for name, actions := range refusals {
		d := dt.New(t)
		d.Commit(dt.Protocol(), ids)
		running := headOf(t, d)
		d.Commit(actions...)
		_, err := openHead(t, d)
		for _, err := range []error{err, running.Refresh(t.Context())} {
			if err == nil || !strings.Contains(err.Error(), name+", which is not implemented") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func restoreTo(parameters string) string {
	return `{"commitInfo":{"operation":"RESTORE","operationParameters":{` + parameters + "}}}"
}

func TestRestoredVersionIsCheckedByItsFiles(t *testing.T) {
	for parameters, wantVersion := range map[string]int64{`"version":"0"`: 0, `"version":0`: 0, `"version":"1"`: -1, `"version":"2"`: -1, `"datetime":"5"`: -1, ``: -1} {
		d := dt.New(t)
		d.Commit(dt.Protocol(), idsWith(`"p":"first"`), dt.Add("a"))
		d.Commit(idsWith(`"p":"second"`), dt.Remove("a"), dt.Add("b"))
		d.Commit(restoreTo(parameters), dt.Remove("b"), dt.Add("a"))
		restored, err := headOf(t, d).RestoredBetween(t.Context(), 1, 2)
		if err != nil || restored == nil || restored.Version != wantVersion || (restored.Properties["p"] == "first") != (wantVersion == 0) {
			t.Errorf("%s: got %+v, %v", parameters, restored, err)
		}
	}
}

// FuzzHead looks for a commit that makes a writer panic, or write a checkpoint that has other files.
func FuzzHead(f *testing.F) {
	f.Add(dt.Add("a", dt.Inline(1), `"stats":"{\"numRecords\":2,\"minValues\":{\"id\":1},\"maxValues\":{\"id\":\"b\"},\"nullCount\":{\"id\":0}}"`, `"tags":{"a":null}`))
	f.Add(restoreTo(`"version":"0"`) + "\n" + dt.Remove("first", `"deletionTimestamp":9999999999999`) + "\n" + `{"txn":{"appId":"a","version":1}}`)
	f.Add(protocolOf(3, 7, "") + "\n" + dt.Add("b", `"partitionValues":{"p":"1.5"}`) + "\n" + dt.Metadata(dt.Struct(dt.Field("id", "long"), dt.Field("p", "decimal(3,1)")),
		`"partitionColumns":["p"]`, `"configuration":{`+eachVersion+`,"delta.logRetentionDuration":"interval 1 day"}`))
	f.Fuzz(func(t *testing.T, commit string) {
		d := dt.New(t)
		d.Commit(dt.Protocol(), idsWith(eachVersion), dt.Add("first"))
		d.Commit(commit)
		head, err := openHead(t, d)
		if err != nil {
			return
		}
		describe := func(head *delta.Head) (files []string) {
			for _, file := range head.Files() {
				partition, _ := head.PartitionOf(file)
				rows, _ := file.Rows()
				files = append(files, fmt.Sprint(file.Name(), partition, rows, file.BoundsOf("id")))
			}
			return files
		}
		before := describe(head)
		_, _ = head.RestoredBetween(t.Context(), 0, 1)
		advance(t, head)
		if after := describe(headOf(t, d)); !slices.Equal(before, after) {
			t.Errorf("the files %q have become %q", before, after)
		}
	})
}
