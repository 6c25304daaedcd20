package parquet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/spill"
)

func read(t *testing.T, file []byte, limits spill.Limits) ([]string, error) {
	t.Helper()
	table, err := parquet.Read(t.Context(), formattest.Info, formattest.Pipe(t, file, true), limits, limits.Workers == 1)
	if err != nil {
		return nil, err
	}
	return formattest.Rows(t, table, limits)
}

func expect(t *testing.T, name string, file []byte, want []string) {
	t.Helper()
	for _, limits := range formattest.Limits() {
		got, err := read(t, file, limits)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v %.1000s", name, err, cmp.Diff(want, got))
		}
	}
}

// column writes a file of one optional column, v.
func column(t testing.TB, node library.Node, values []library.Value, options ...library.WriterOption) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := library.NewWriter(&file, append(options, library.NewSchema("t", library.Group{"v": library.Optional(node)}))...)
	for _, v := range values {
		if !v.IsNull() {
			v = v.Level(0, 1, 0)
		}
		if _, err := writer.WriteRows([]library.Row{{v.Level(0, v.DefinitionLevel(), 0)}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func text(s string) library.Value  { return library.ByteArrayValue([]byte(s)) }
func fixed(s string) library.Value { return library.FixedLenByteArrayValue([]byte(s)) }

func TestTypes(t *testing.T) {
	int32Of := library.Int32Value
	int64Of := library.Int64Value
	tests := []struct {
		node  library.Node
		value library.Value
		want  string
	}{
		{library.Int(8), int32Of(-5), "-5"},
		{library.Uint(32), int32Of(-1), "4294967295"},
		{library.Uint(64), int64Of(-1), "18446744073709551615"},
		{library.Leaf(library.FloatType), library.FloatValue(0.1), "0.1"},
		{library.Leaf(library.DoubleType), library.DoubleValue(math.NaN()), "NaN"},
		{library.Decimal(3, 9, library.Int32Type), int32Of(-5), "-0.005"},
		{library.Decimal(3, 10, library.Int64Type), int64Of(8250), "8.250"},
		{library.Decimal(3, 4, library.FixedLenByteArrayType(2)), fixed("\xdf\xc6"), "-8.250"},
		{library.Decimal(3, 28, library.FixedLenByteArrayType(12)), fixed(strings.Repeat("\x00", 10) + "\x20\x3a"), "8.250"},
		{library.Decimal(2, 30, library.ByteArrayType), text("\xff" + strings.Repeat("\x00", 8)), "-184467440737095516.16"},
		{library.Decimal(0, 30, library.ByteArrayType), text("\x00\x80" + strings.Repeat("\x00", 7)), "9223372036854775808"},
		{library.Date(), int32Of(-1), "1969-12-31"},
		{library.Date(), int32Of(math.MaxInt32), "infinity"},
		{library.Time(library.Millisecond), int32Of(28800120), "08:00:00.12"},
		{library.Time(library.Nanosecond), int64Of(1), "00:00:00.000000001"},
		{library.Timestamp(library.Microsecond), int64Of(-1), "1969-12-31T23:59:59.999999Z"},
		{library.TimestampAdjusted(library.Millisecond, false), int64Of(253402300799999), "9999-12-31T23:59:59.999"},
		{library.Leaf(library.Int96Type), library.Int96Value(deprecated.Int96{5, 0, 2440589}), "1970-01-02T00:00:00.000000005"},
		{library.UUID(), fixed("0123456789abcdef"), "30313233-3435-3637-3839-616263646566"},
		{library.Enum(), text("red"), "red"},
		{library.JSON(), text(`{"a": 1}`), `{"a": 1}`},
		{library.BSON(), text("\x05\x00"), `\x0500`},
		{library.Leaf(library.ByteArrayType), text(""), `\x`},
	}
	for _, test := range tests {
		expect(t, test.node.Type().String(), column(t, test.node, []library.Value{test.value, {}}), []string{"v", test.want, "NULL"})
	}
}

// TestEncodings reads what another implementation wrote, in pages and row groups of many sizes.
func TestEncodings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	integers := []encoding.Encoding{&library.Plain, &library.RLEDictionary, &library.DeltaBinaryPacked, &library.ByteStreamSplit}
	texts := []encoding.Encoding{&library.Plain, &library.RLEDictionary, &library.DeltaLengthByteArray, &library.DeltaByteArray}
	words := []string{"a", "東京", strings.Repeat("x", 16), strings.Repeat("x", 17), strings.Repeat("y", 44), "", "a,b", `"`, "\n", "\r"}
	someText := func(choices int) func() (library.Value, string) {
		return func() (library.Value, string) { s := words[random.IntN(choices)]; return text(s), s }
	}
	kinds := []struct {
		node      library.Node
		encodings []encoding.Encoding
		draw      func() (library.Value, string)
	}{
		{library.Int(64), integers, func() (library.Value, string) {
			n := int64(random.Uint64()) >> random.IntN(64)
			return library.Int64Value(n), fmt.Sprint(n)
		}},
		{library.Int(32), integers, func() (library.Value, string) {
			n := int32(random.Uint32()) >> random.IntN(32)
			return library.Int32Value(n), fmt.Sprint(n)
		}},
		{library.Leaf(library.BooleanType), []encoding.Encoding{&library.Plain, &library.RLE}, func() (library.Value, string) {
			b := random.IntN(2) == 0
			return library.BooleanValue(b), fmt.Sprint(b)
		}},
		{library.Leaf(library.FixedLenByteArrayType(2)), []encoding.Encoding{&library.Plain, &library.DeltaByteArray, &library.ByteStreamSplit}, func() (library.Value, string) {
			s := string([]byte{byte(random.IntN(2)), byte(random.IntN(256))})
			return fixed(s), fmt.Sprintf(`\x%x`, s)
		}},
		{library.String(), texts, someText(5)},
		{library.String(), texts, someText(6)},
		{library.String(), texts, someText(len(words))},
	}
	codecs := []compress.Codec{&library.Uncompressed, &library.Snappy, &library.Gzip, &library.Zstd, &library.Brotli, &library.Lz4Raw}
	files := 0
	for _, kind := range kinds {
		for _, e := range kind.encodings {
			for _, nullsIn100 := range []int{0, 30, 100} {
				values := make([]library.Value, 400)
				want := []string{"v"}
				for i := range values {
					spelled := "NULL"
					if random.IntN(100) >= nullsIn100 {
						values[i], spelled = kind.draw()
					}
					want = append(want, spelled)
				}
				codec := codecs[random.IntN(len(codecs))]
				files++
				file := column(t, library.Encoded(kind.node, e), values, library.Compression(codec), library.DataPageVersion(1+files%2),
					library.PageBufferSize(64<<random.IntN(8)), library.MaxRowsPerRowGroup(100+random.Int64N(400)))
				expect(t, fmt.Sprint(kind.node.Type(), e, codec, nullsIn100), file, want)
			}
		}
	}
}

func TestPagesLargerThanMemory(t *testing.T) {
	values := make([]library.Value, 3000)
	want := []string{"v"}
	for i := range values {
		want = append(want, fmt.Sprintf("%060d", i))
		values[i] = text(want[i+1])
	}
	expect(t, "mapped", column(t, library.String(), values, library.PageBufferSize(40<<10)), want)
}

type item struct {
	Name *string           `parquet:"name,optional" json:"name"`
	Tags []int32           `parquet:"tags" json:"tags"`
	Map  map[string]string `parquet:"map" json:"map"`
}

type order struct {
	ID    int64  `parquet:"id"`
	Items []item `parquet:"items,list"`
	Best  *item  `parquet:"best,optional"`
}

func orders(t testing.TB, count int, options ...library.WriterOption) (file []byte, want []string) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	draw := func() item {
		it := item{Tags: make([]int32, random.IntN(4)), Map: map[string]string{}}
		if random.IntN(2) == 0 {
			it.Name = new("a,\"\\\n\x01é")
			it.Map["k"] = ""
		}
		for i := range it.Tags {
			it.Tags[i] = random.Int32N(9)
		}
		return it
	}
	var written bytes.Buffer
	writer := library.NewGenericWriter[order](&written, options...)
	want = []string{"id|items|best"}
	for id := range count {
		o := order{ID: int64(id), Items: make([]item, random.IntN(4))}
		for i := range o.Items {
			o.Items[i] = draw()
		}
		best := []byte("NULL")
		if random.IntN(2) == 0 {
			o.Best = new(draw())
			best, _ = json.Marshal(o.Best)
		}
		items, _ := json.Marshal(o.Items)
		want = append(want, fmt.Sprintf("%d|%s|%s", id, items, best))
		if _, err := writer.Write([]order{o}); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return written.Bytes(), want
}

func TestNestedValuesAreJSON(t *testing.T) {
	for version := 1; version <= 2; version++ {
		file, want := orders(t, 300, library.DataPageVersion(version), library.PageBufferSize(200), library.MaxRowsPerRowGroup(130))
		expect(t, "orders", file, want)
	}
	file, want := orders(t, 0)
	expect(t, "no rows", file, want)
}

func TestErrors(t *testing.T) {
	good := column(t, library.String(), []library.Value{text("hello")})
	var variant bytes.Buffer
	if err := library.NewWriter(&variant, library.NewSchema("t", library.Group{"v": library.Variant()})).Close(); err != nil {
		t.Fatal(err)
	}
	for want, file := range map[string][]byte{
		`row 2: column "v": the text is not valid UTF-8`:          column(t, library.String(), []library.Value{text("a"), text("\xc3"), text("\xa9")}),
		`row 1: column "v": the value is not valid JSON`:          column(t, library.JSON(), []library.Value{text("{")}),
		`column "v" has a type that cannot be compared (VARIANT)`: variant.Bytes(),
		"fails its checksum": bytes.ReplaceAll(good, []byte("hello"), []byte("jello")),
		"not cut short":      good[:len(good)-1],
		"is encrypted":       []byte("PARE....PARE"),
		"is not Parquet":     []byte("id,v\n"),
		"the file is empty":  nil,
	} {
		for _, limits := range formattest.Limits() {
			if _, err := read(t, file, limits); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	file, _ := orders(f, 4)
	f.Add(file)
	f.Add(column(f, library.Encoded(library.String(), &library.RLEDictionary), []library.Value{text("a"), {}, text("b,")}))
	f.Add(column(f, library.Decimal(2, 9, library.Int32Type), []library.Value{library.Int32Value(7)}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, _ := read(t, file, formattest.Limits()[0]); !utf8.ValidString(strings.Join(rows, "")) {
			t.Errorf("got %q, which is not UTF-8", rows)
		}
	})
}
