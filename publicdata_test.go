package rowdrift_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// publicData returns a path among other people's files with known answers, which are not kept here.
func publicData(t *testing.T, path string) string {
	t.Helper()
	dir := os.Getenv("ROWDRIFT_PUBLIC_DATA")
	if dir == "" {
		t.Skip("ROWDRIFT_PUBLIC_DATA is not set")
	}
	return filepath.Join(dir, path)
}

func TestSP500(t *testing.T) {
	day := func(date string) rowdrift.Source { return rowdrift.Address(publicData(t, "sp500/"+date+".csv")) }
	tests := []struct {
		older, newer string
		rename       map[string]string
		want         table.Stats
	}{
		{"2024-09-19", "2024-09-22", nil, table.Stats{Inserted: 3, Updated: 7, Deleted: 3, Columns: map[string]int64{"Security": 7}}},
		{"2025-08-12", "2026-03-04", nil, table.Stats{Inserted: 13, Updated: 13, Deleted: 13, Columns: map[string]int64{"Headquarters Location": 11, "Date added": 2}}},
		{"2024-12-02", "2024-12-08", nil, table.Stats{ColumnsAdded: []string{"Company"}, ColumnsRemoved: []string{"Security"}}},
		{"2024-12-02", "2024-12-08", map[string]string{"Security": "Company"}, table.Stats{}},
	}
	for _, test := range tests {
		got, err := mustDiff(t.Context(), t, day(test.older), day(test.newer), rowdrift.DiffOptions{Key: []string{"Symbol"}, Rename: test.rename}).Stats()
		if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(got, "Unchanged", "Strategy")); err != nil || diff != "" {
			t.Errorf("%s to %s: %v %s", test.older, test.newer, err, diff)
		}
	}
	_, err := mustDiff(t.Context(), t, day("2013-05-05"), day("2024-09-19"), rowdrift.DiffOptions{Key: []string{"Symbol"}}).Stats()
	if got, ok := errors.AsType[*table.ReadError](err); !ok || got.Line != 4 || !strings.Contains(err.Error(), "expected 3 fields, found 2") {
		t.Errorf("the broken file gave %v", err)
	}
}

func TestDebeziumFeeds(t *testing.T) {
	apply := func(from rowdrift.Source, key string) (string, table.Stats) {
		t.Helper()
		target := filepath.Join(t.TempDir(), "w.db") + "#"
		result, err := rowdrift.Apply(t.Context(), from, target+"t", rowdrift.ApplyOptions{Diff: rowdrift.DiffOptions{Key: []string{key}}})
		if err != nil {
			t.Fatal(err)
		}
		return target, result.Stats
	}
	target, _ := apply(rowdrift.Address(publicData(t, "feeds/products.jsonl")), "id")
	wantRows(t, target+"(select min(id) as id, max(id) as last, count(*) as n from t)", "id,last,n / 101,110,10")

	target, stats := apply(rowdrift.Address(publicData(t, "feeds/flat-with-schema.json")), "id")
	wantRows(t, target+"t", "id,order_date,purchaser,quantity,product_id / 10003,2016-02-19,1002,2,106")
	if stats.Inserted != 1 {
		t.Errorf("the flat record gave %+v", stats)
	}

	text, err := os.ReadFile(publicData(t, "feeds/all-mysql-types.txt"))
	if err != nil {
		t.Fatal(err)
	}
	_, record, _ := strings.Cut(string(text), "*/")
	target, _ = apply(rowdrift.Reader("types.jsonl", strings.NewReader(record)), "_id")
	wantRows(t, target+"(select _id as id, ltrim(_bit, '0') as b, _time as t, _date as d, substr(hex(_point), 1, 18) as p from t)",
		"id,b,t,d,p / 1,11111000111,10:13:23,2023-03-23,000000000101000000")
}

func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob(publicData(t, "csv-spectrum/*.csv"))
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		var want, got []map[string]string
		answer, err := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
		if err := errors.Join(err, json.Unmarshal(answer, &want)); err != nil {
			t.Fatal(err)
		}
		changes := mustDiff(t.Context(), t, rowdrift.Address(path), rowdrift.Address(path), rowdrift.DiffOptions{Unchanged: true})
		for change, err := range changes.All() {
			if err != nil {
				t.Fatal(err)
			}
			row := map[string]string{}
			for i, column := range changes.Schema().Columns {
				row[column.Name] = change.After[i].String()
			}
			got = append(got, row)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", filepath.Base(path), diff)
		}
	}
}

func TestParquetTesting(t *testing.T) {
	file := func(name string) rowdrift.Source { return rowdrift.Address(publicData(t, "parquet/"+name)) }
	csv := func(text string) rowdrift.Source { return rowdrift.Reader("want.csv", strings.NewReader(text)) }
	decimals := "value\n"
	for i := range 24 {
		decimals += strconv.Itoa(i+1) + "\n"
	}
	tests := []struct {
		name    string
		want    rowdrift.Source
		options rowdrift.DiffOptions
		rows    int64
	}{
		{"delta_binary_packed", file("delta_binary_packed_expect.csv"), rowdrift.DiffOptions{Key: []string{"bitwidth11"}}, 200},
		{"byte_array_decimal", csv(decimals), rowdrift.DiffOptions{}, 24},
		{"fixed_length_decimal", csv(decimals), rowdrift.DiffOptions{}, 24},
		{"int32_decimal", csv(decimals), rowdrift.DiffOptions{}, 24},
		{"int64_decimal", file("byte_array_decimal.parquet"), rowdrift.DiffOptions{}, 24},
		{"single_nan", csv("mycol\n\n"), rowdrift.DiffOptions{}, 1},
		{"alltypes_plain", csv("id,timestamp_col\n5,2009-03-01 00:01:00\n"), rowdrift.DiffOptions{Columns: []string{"id", "timestamp_col"}}, 1},
		{"nested_lists.snappy", rowdrift.Reader("want.jsonl", strings.NewReader(`{"a":[[["a","b"],["c"]],[null,["d"]]],"b":1}`)), rowdrift.DiffOptions{}, 1},
	}
	for _, test := range tests {
		got, err := mustDiff(t.Context(), t, file(test.name+".parquet"), test.want, test.options).Stats()
		if err != nil || got.Unchanged != test.rows || got.Inserted+got.Updated > 0 {
			t.Errorf("%s: %+v, %v", test.name, got, err)
		}
	}
}
