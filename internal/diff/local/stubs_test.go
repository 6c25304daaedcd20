package local_test

import (
	"bytes"
	"context"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// storedType is one way to store a column of generated texts.
type storedType struct {
	node      library.Node
	encodings []encoding.Encoding
	// store also returns the text that the value is read as.
	store func(text string) (library.Value, string)
}

// numberFor keeps the order of the generated keys.
func numberFor(text string) int32 {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil {
		return int32(n)
	}
	return int32(crc32.ChecksumIEEE([]byte(text)) &^ 0xffff)
}

var (
	textEncodings   = []encoding.Encoding{&library.Plain, &library.RLEDictionary, &library.DeltaLengthByteArray, &library.DeltaByteArray}
	numberEncodings = []encoding.Encoding{&library.Plain, &library.RLEDictionary, &library.DeltaBinaryPacked}
	storedTypes     = []storedType{
		{library.String(), textEncodings, func(text string) (library.Value, string) { return library.ByteArrayValue([]byte(text)), text }},
		{library.Int(32), numberEncodings, func(text string) (library.Value, string) {
			return library.Int32Value(numberFor(text)), strconv.Itoa(int(numberFor(text)))
		}},
		{library.Int(64), numberEncodings, func(text string) (library.Value, string) {
			return library.Int64Value(int64(numberFor(text))), strconv.Itoa(int(numberFor(text)))
		}},
		// It has the bytes of an Int(32), but not always its value.
		{library.Uint(32), numberEncodings, func(text string) (library.Value, string) {
			return library.Int32Value(numberFor(text)), strconv.FormatUint(uint64(uint32(numberFor(text))), 10)
		}},
	}
)

// saveParquet returns the table and what it holds. A file's columns are in the order of their names.
func saveParquet(t *rapid.T, side string, rows difftest.Table, types map[string]int, options local.Options) (source.Table, difftest.File) {
	names := slices.Sorted(slices.Values(rows.Columns))
	group := library.Group{}
	for _, name := range names {
		stored := storedTypes[types[name]]
		group[name] = library.Optional(library.Encoded(stored.node, rapid.SampledFrom(stored.encodings).Draw(t, "encoding")))
	}
	var content bytes.Buffer
	writer := library.NewWriter(&content, library.NewSchema("t", group),
		library.PageBufferSize(rapid.SampledFrom([]int{4096, 40}).Draw(t, "page size")),
		library.MaxRowsPerRowGroup(rapid.SampledFrom([]int64{1000, 1000, 50, 7}).Draw(t, "group size")))
	file := difftest.File{Holds: difftest.Table{Columns: names}}
	for i, row := range rows.Rows {
		values := make(library.Row, len(names))
		held := make(table.Row, len(names))
		for column, name := range names {
			values[column] = library.Value{}.Level(0, 0, column)
			held[column] = table.Null()
			if cell := row[slices.Index(rows.Columns, name)]; !cell.IsNull() {
				value, text := storedTypes[types[name]].store(cell.Text())
				values[column] = value.Level(0, 1, column)
				held[column] = table.NewValue(table.Text, text)
			}
		}
		if _, err := writer.WriteRows([]library.Row{values}); err != nil {
			t.Fatal(err)
		}
		file.Holds.Rows = append(file.Holds.Rows, held)
		file.Lines = append(file.Lines, int64(i+1))
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	opened, err := textfile.Open(context.Background(), textfile.Options{Reader: &content, Binary: func([]byte) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	limits := options.Limits.WithMemory(64 << 20)
	read, err := parquet.Read(context.Background(), source.Info{Name: side, Side: side}, opened, limits, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = read.Close() })
	return read, file
}

func TestParquetStubsAgreeWithReference(t *testing.T) {
	tempDir := t.TempDir()
	cases := rapid.OneOf(difftest.Cases(), difftest.CasesInStep())
	rapid.Check(t, func(t *rapid.T) {
		c := cases.Draw(t, "case")
		if len(c.Rules.Key) == 0 {
			return
		}
		options := tunings(tempDir).Draw(t, "tuning")
		options.Early = false
		options.Unchanged = false
		options.Limits.Memory = max(options.Limits.Memory, 8<<10)
		if options.DropHashBits != 0 {
			options.CacheSize = math.MaxInt64
		}
		types := [2]map[string]int{{}, {}}
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			both := rapid.SampledFrom([][2]int{{0, 0}, {0, 0}, {0, 0}, {0, 0}, {1, 1}, {2, 2}, {2, 2}, {1, 2}, {1, 3}}).Draw(t, "types")
			types[0][name] = both[0]
			types[1][name] = both[1]
		}
		// Stubs are dropped only if no key is NULL.
		if rapid.Bool().Draw(t, "plain keys") {
			for side, rows := range []*difftest.Table{&c.Older, &c.Newer} {
				types[side]["a"] = 2
				rows.Rows = slices.DeleteFunc(slices.Clone(rows.Rows), func(row table.Row) bool { return row[slices.Index(rows.Columns, "a")].IsNull() })
			}
		}
		older, oldFile := saveParquet(t, "old", c.Older, types[0], options)
		newer, newFile := saveParquet(t, "new", c.Newer, types[1], options)
		_, plan := diff(t, older, newer, c.Rules, options)
		if !plan.NeedsOnlyKeysOfEqualRows() {
			t.Fatal("the plan needs all cells")
		}
		var kept [][2]int
		pairing := parquet.PairOptions{Limits: options.Limits, HasExactKey: true, Kept: func() [][2]int { return kept }}
		for _, columns := range plan.Pairs() {
			pairing.Compared = append(pairing.Compared, columns.Cells)
			if columns.Key {
				pairing.Key = append(pairing.Key, columns.Cells)
			} else if rapid.IntRange(0, 5).Draw(t, "kept") == 5 {
				kept = append(kept, columns.Cells)
			}
		}
		pairing.Limits.Memory = rapid.SampledFrom([]int64{1 << 20, 1 << 20, 2 << 10}).Draw(t, "memory of the pair")
		pair := parquet.NewPair(older, newer, pairing)
		defer pair.Close()
		got, stats, err := collect(local.Diff(pair.Old, pair.New, plan, options))
		stats.Unchanged += pair.Dropped()
		if checkDuplicates(t, err, c.Rules, "old", oldFile) || checkDuplicates(t, err, c.Rules, "new", newFile) {
			return
		}
		all := c.Rules.Diff(oldFile.Holds, newFile.Holds)
		want := slices.DeleteFunc(slices.Clone(all), func(c difftest.Change) bool { return c.Op == "S" })
		if err != nil || len(want)+len(got) > 0 && !cmp.Equal(want, got) || stats.Unchanged != int64(len(all)-len(want)) {
			t.Fatalf("%v, %d unchanged (-want +got):\n%s", err, stats.Unchanged, cmp.Diff(want, got))
		}
	})
}
