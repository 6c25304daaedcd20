package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
)

// rawPage is a page of version 1 without a checksum.
type rawPage struct {
	encoding format.Encoding
	slots    int32
	body     string
	// size is stated in place of the body's, if set.
	size         int32
	isDictionary bool
}

// assemble builds files that the library does not write, with one leaf.
func assemble(t testing.TB, columns []element, rows int64, pages ...rawPage) []byte {
	t.Helper()
	marshal := func(data []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	file := []byte(magic)
	at := chunkMetadata{Type: columns[len(columns)-1].Type.V, Pages: int64(len(magic))}
	for _, p := range pages {
		h := pageHeader{Size: max(p.size, int32(len(p.body))), StoredSize: int32(len(p.body))}
		if p.isDictionary {
			h.Type = format.DictionaryPage
			h.Dictionary.Count = p.slots
		} else {
			h.V1.Count = p.slots
			h.V1.Encoding = p.encoding
			h.V1.Definition = format.RLE
			h.V1.Repetition = format.RLE
			at.Values += int64(p.slots)
		}
		file = append(append(file, marshal(thrift.Marshal(new(thrift.CompactProtocol), &h))...), p.body...)
	}
	f := footer{Schema: append([]element{{Name: "t", Children: 1}}, columns...), Groups: []group{{Rows: rows, Chunks: []chunk{{Metadata: at}}}}}
	encoded := marshal(thrift.Marshal(new(thrift.CompactProtocol), &f))
	return append(binary.LittleEndian.AppendUint32(append(file, encoded...), uint32(len(encoded))), magic...)
}

func readAll(t *testing.T, file []byte) (string, error) {
	t.Helper()
	limits := formattest.Limits()[1]
	table, err := Read(t.Context(), formattest.Info, formattest.Pipe(t, file, true), limits, false)
	if err != nil {
		return "", err
	}
	rows, err := formattest.Rows(t, table, limits)
	return strings.Join(rows[1:], " / "), err
}

// levels spells each level as a run of its own.
func levels(each ...byte) string {
	runs := binary.LittleEndian.AppendUint32(nil, uint32(2*len(each)))
	for _, level := range each {
		runs = append(runs, 2, level)
	}
	return string(runs)
}

func TestRareTypes(t *testing.T) {
	fixed := func(size int32) element {
		return element{Name: "v", Type: thrift.New(format.FixedLenByteArray), Length: size}
	}
	half := fixed(2)
	interval := fixed(12)
	old := element{Name: "v", Type: thrift.New(format.Int64), Converted: thrift.New(deprecated.TimestampMillis)}
	half.Logical = &format.LogicalType{Value: &format.Float16Type{}}
	interval.Converted = thrift.New(deprecated.Interval)
	tests := []struct {
		column     element
		rows       int32
		body, want string
	}{
		{half, 6, "\x66\x2e\x00\xc0\xff\x7b\x01\x00\x00\xfc\x00\x7e", "0.1 / -2 / 65500 / 6e-8 / -Infinity / NaN"},
		{interval, 1, "\x0e\x00\x00\x00\x03\x00\x00\x00\x94\x11\x00\x00", "P1Y2M3DT4.5S"},
		{old, 1, "\x01\x00\x00\x00\x00\x00\x00\x00", "1970-01-01T00:00:00.001Z"},
	}
	for _, test := range tests {
		got, err := readAll(t, assemble(t, []element{test.column}, int64(test.rows), rawPage{slots: test.rows, body: test.body}))
		if got != test.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, test.want)
		}
	}
}

var oldList = []element{
	{Name: "v", Repetition: format.Optional, Children: 1, Converted: thrift.New(deprecated.List)},
	{Name: "array", Repetition: format.Repeated, Type: thrift.New(format.Boolean)},
}

func TestOldListWithARowAcrossPages(t *testing.T) {
	pages := []rawPage{
		{slots: 3, body: levels(0, 0, 0) + levels(0, 1, 2) + "\x01"},
		{slots: 1, body: levels(1) + levels(2) + "\x00"},
		{slots: 2, body: levels(1, 0) + levels(2, 2) + "\x01"},
	}
	if got, err := readAll(t, assemble(t, oldList, 4, pages...)); got != "NULL / [] / [true,false,true] / [false]" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, rows := range []int64{3, 5} {
		if _, err := readAll(t, assemble(t, oldList, rows, pages...)); !errors.Is(err, errCounts) {
			t.Errorf("4 rows stated as %d gave %v", rows, err)
		}
	}
}

func TestStatedSizesAreBounded(t *testing.T) {
	for _, p := range []rawPage{{slots: 1, size: largestPage + 1}, {slots: maxSlots + 1}} {
		if _, err := readAll(t, assemble(t, oldList, 1, p)); !errors.Is(err, errLargePage) {
			t.Errorf("%+v gave %v", p, err)
		}
	}
	for _, encoded := range [][]byte{[]byte("\x29\xfc\xff\xff\xff\xff\x07\x00"), bytes.Repeat([]byte{0x1c}, 1<<20)} {
		file := slices.Concat([]byte(magic), encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte(magic))
		if _, err := readAll(t, file); err == nil || !strings.Contains(err.Error(), "footer cannot be decoded") {
			t.Errorf("%.10q gave %v", encoded, err)
		}
	}
}

// FuzzPage reaches the decoders, which a page's checksum hides from FuzzFile.
func FuzzPage(f *testing.F) {
	f.Add(uint8(format.ByteArray), uint8(format.Plain), uint8(0), uint8(1), "\x01\x00\x00\x00a")
	f.Add(uint8(format.ByteArray), uint8(format.RLEDictionary), uint8(1), uint8(2), levels(1, 0)+"\x01\x03\x01")
	f.Add(uint8(format.Int64), uint8(format.DeltaBinaryPacked), uint8(0), uint8(2), "\x80\x01\x04\x02\x02\x02\x01\x00\x00\x00\x01\x00\x00\x00")
	f.Add(uint8(format.ByteArray), uint8(format.DeltaByteArray), uint8(0), uint8(1), "\x80\x01\x04\x01\x00\x80\x01\x04\x01\x02a")
	f.Add(uint8(format.Boolean), uint8(format.Plain), uint8(2), uint8(2), levels(0, 1)+levels(1, 1)+"\x01")
	f.Add(uint8(format.Int64), uint8(format.Plain), uint8(2), uint8(2), "levels that are cut short")
	f.Fuzz(func(t *testing.T, physical, encoding, repetition, slots uint8, body string) {
		v := element{Name: "v", Type: thrift.New(format.Type(physical % 8)), Length: 3, Repetition: format.FieldRepetitionType(repetition % 3)}
		if v.Type.V == format.ByteArray {
			v.Converted = thrift.New(deprecated.UTF8)
		}
		dictionary := rawPage{isDictionary: true, slots: 2, body: strings.Repeat("\x01\x00\x00\x00a", 5)}
		rows := int64(slots)
		if v.Repetition == format.Repeated {
			rows = 1
		}
		got, _ := readAll(t, assemble(t, []element{v}, rows, dictionary, rawPage{encoding: format.Encoding(encoding % 11), slots: int32(slots), body: body}))
		if !utf8.ValidString(got) {
			t.Errorf("got %q, which is not UTF-8", got)
		}
	})
}
