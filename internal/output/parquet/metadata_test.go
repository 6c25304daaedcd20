package parquet

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// These schemas are as pyarrow 25 writes them.
const (
	// at: timestamp[us, tz=Europe/Oslo]
	arrowWithZone = "/////4gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAEKEAAAABwAAAAEAAAAAAAAAAIAAABhdAAACAAMAAYACAAIAAAAAAACAAQAAAALAAAARXVyb3BlL09zbG8A"
	// c: dictionary<string, int8>, and pandas's range index
	arrowWithCategories = "/////xgBAAAQAAAAAAAKAA4ABgAFAAgACgAAAAABBAAQAAAAAAAKAAwAAAAEAAgACgAAAIQAAAAEAAAAAQAAAAwAAAAIAAwABAAIAAgAAABcAAAABAAAAEwAAAB7ImluZGV4X2NvbHVtbnMiOlt7ImtpbmQiOiJyYW5nZSIsIm5hbWUiOm51bGwsInN0YXJ0IjowLCJzdG9wIjozLCJzdGVwIjoxfV19AAAAAAYAAABwYW5kYXMAAAEAAAAUAAAAEAAYAAgABgAHAAwAEAAUABAAAAAAAAEFFAAAAEAAAAAcAAAABAAAAAAAAAABAAAAYwAAAAgACAAAAAQACAAAAAwAAAAIAAwACAAHAAgAAAAAAAABCAAAAAQABAAEAAAA"
	// c: dictionary<string, int8, ordered>
	arrowWithOrder = "/////5gAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAYAAgABgAHAAwAEAAUABAAAAAAAAEFFAAAAEQAAAAcAAAABAAAAAAAAAABAAAAYwAKAAwAAAAIAAcACgAAAAAAAAEMAAAACAAMAAgABwAIAAAAAAAAAQgAAAAEAAQABAAAAA=="
)

var oneMore = []stored.Column{FieldFor(source.Column{Name: "more", Kind: table.Instant, Scale: 6})}

func redefineEntry(key, value string, added []stored.Column) (string, error) {
	next, err := Redefine(stored.Definition{Metadata: []stored.KeyValue{{Key: key, Value: value}}}, added)
	if err != nil {
		return "", err
	}
	return next.Metadata[0].Value, nil
}

func TestMetadataSaysNothingOfTheOldRows(t *testing.T) {
	const spark = "org.apache.spark.sql.parquet.row.metadata"
	for _, c := range []struct {
		key, value    string
		added         []stored.Column
		want, refusal string
	}{
		{key: "mine", value: "any text", added: oneMore, want: "any text"},
		{key: spark, value: "{ }", want: "{ }"},
		{key: spark, value: "{ }", added: oneMore, refusal: `would hide the new one, "more"`},
		{key: "pandas", value: `{"index_columns": ["id"]}`, added: oneMore, want: `{"index_columns": ["id"]}`},
		{key: "pandas", value: `{"index_columns":[{"kind":"range","name":null,"start":0,"stop":9,"step":1}],"n":1.50}`, want: `{"index_columns":[],"n":1.50}`},
		{key: "pandas", value: `{"index_columns":[{"kind":"range","name":"id","start":0,"stop":9,"step":1}]}`, refusal: "index=True"},
		{key: "pandas", value: `{"index_columns":[{"kind":"range","name":null,"start":5,"stop":9,"step":1}]}`, refusal: "index=True"},
		{key: "pandas", value: "null", refusal: "cannot be read"},
		{key: "geo", value: `{"columns":{"g":{"bbox":[0,0,1,1],"crs":null,"geometry_types":["Point"],"orientation":"counterclockwise"}}}`, want: `{"columns":{"g":{"crs":null,"geometry_types":[]}}}`},
		{key: "geo", value: `{"columns": {"g": null}}`, want: `{"columns": {"g": null}}`},
		{key: arrowKey, value: arrowWithZone, want: arrowWithZone},
		{key: arrowKey, value: arrowWithOrder, refusal: `categories of column "c"`},
		{key: arrowKey, value: arrowWithZone[:80], refusal: "cannot be read"},
	} {
		got, err := redefineEntry(c.key, c.value, c.added)
		if got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s %s: got %q and %v", c.key, c.value, got, err)
		}
	}
}

func TestArrowSchemaGrowsWithTheFile(t *testing.T) {
	revised, err := redefineEntry(arrowKey, arrowWithCategories, oneMore)
	schema, isValid := readArrow(revised)
	if err != nil || !isValid {
		t.Fatal(revised, err)
	}
	var names []string
	for _, position := range schema.fields {
		names = append(names, stringIn(&flatbuffers.Table{Bytes: schema.message, Pos: position}, fieldName))
	}
	if !slices.Equal(names, []string{"c", "more"}) || !slices.Equal(schema.metadata, []stored.KeyValue{{Key: "pandas", Value: `{"index_columns":[]}`}}) {
		t.Errorf("got %q and %q", names, schema.metadata)
	}
	if original, _ := readArrow(arrowWithCategories); !original.isWidened || schema.isWidened {
		t.Error("the index of 8 bits was not widened")
	}
	if again, err := redefineEntry(arrowKey, revised, nil); again != revised {
		t.Errorf("it changed once more: %v", err)
	}
}

func FuzzArrowSchema(f *testing.F) {
	for _, seed := range []string{arrowWithZone, arrowWithCategories, arrowWithOrder} {
		message, _ := base64.StdEncoding.DecodeString(seed)
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		revised, err := reviseArrow(base64.StdEncoding.EncodeToString(message), oneMore)
		if err == nil && len(revised) > 20*len(message)+1000 {
			t.Errorf("%d bytes became %d", len(message), len(revised))
		}
	})
}
