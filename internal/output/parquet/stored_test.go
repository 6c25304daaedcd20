package parquet_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// libraryFile has one required column, as another writer stores it.
func libraryFile(t *testing.T, node library.Node, values ...library.Value) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := library.NewWriter(&file, library.NewSchema("theirs", library.Group{"v": node}), library.KeyValueMetadata("mine", "kept"))
	for _, v := range values {
		_, err := writer.WriteRows([]library.Row{{v.Level(0, 0, 0)}})
		must(t, err)
	}
	must(t, writer.Close())
	return file.Bytes()
}

func TestFieldsAreWrittenAsTheyWereStored(t *testing.T) {
	int32s := []library.Value{library.Int32Value(math.MaxInt32), library.Int32Value(-math.MaxInt32), library.Int32Value(-1)}
	fixed := []library.Value{library.FixedLenByteArrayValue([]byte{0xff, 0xff, 0x80}), library.FixedLenByteArrayValue([]byte{0, 0, 0x80})}
	for _, c := range []struct {
		node    library.Node
		values  []library.Value
		refused string
	}{
		{library.FieldID(library.Leaf(library.Int32Type), 7), int32s, "2147483648"},
		{library.Date(), int32s, "10000-01-01"},
		{library.Timestamp(library.Millisecond), []library.Value{library.Int64Value(math.MaxInt64), library.Int64Value(-1)}, "2026-01-01T00:00:00.0001Z"},
		{library.Time(library.Millisecond), []library.Value{library.Int32Value(86_399_999)}, "00:00:00.0001"},
		{library.Leaf(library.Int96Type), []library.Value{library.Int96Value(deprecated.Int96{1, 20000, 5373484}), library.Int96Value(deprecated.Int96{5, 0, 1721426})}, "infinity"},
		{library.Decimal(2, 6, library.FixedLenByteArrayType(3)), fixed, "10000"},
		{library.Decimal(2, 30, library.ByteArrayType), []library.Value{library.ByteArrayValue([]byte{0x80}), library.ByteArrayValue([]byte{0, 0x80})}, "0.001"},
		{library.Leaf(library.FixedLenByteArrayType(3)), fixed, `\x0102`},
		{library.Enum(), []library.Value{library.ByteArrayValue([]byte("a"))}, ""},
		{library.Leaf(library.BooleanType), []library.Value{library.BooleanValue(true), library.BooleanValue(false)}, ""},
	} {
		before, cells := readBack(t, libraryFile(t, c.node, c.values...))
		column, err := parquet.ColumnOf(before.Fields[0])
		must(t, err)
		encoder := parquet.NewFieldEncoder(before.Fields)
		for _, cell := range cells[0] {
			fitted, err := parquet.FitField(nil, &column, []byte(cell))
			must(t, err)
			must(t, encoder.Add(0, fitted, false))
		}
		if _, err := parquet.FitField(nil, &column, []byte(c.refused)); err == nil && c.refused != "" {
			t.Errorf("%s takes %s", column.Declared, c.refused)
		}
		if !column.NotNull || encoder.Add(0, nil, true) == nil {
			t.Errorf("%s takes NULL", column.Declared)
		}
		var rows parquet.Rows
		var file bytes.Buffer
		writer := parquet.NewFileWriter(before, spill.Limits{Memory: 1 << 20})
		must(t, encoder.Finish(&rows))
		must(t, writer.Begin(&file))
		must(t, writer.Add(&rows))
		_, err = writer.End(t.Context())
		must(t, err)
		writer.Close()
		after, cellsAfter := readBack(t, file.Bytes())
		if difference := cmp.Diff(before, after) + cmp.Diff(cells, cellsAfter); difference != "" {
			t.Error(column.Declared, difference)
		}
	}
}

func TestFieldsThatCannotBeWrittenAreNamed(t *testing.T) {
	for want, node := range map[string]library.Node{
		`"v" is a list`:             library.List(library.String()),
		`"v" is a list, a struct`:   library.Repeated(library.String()),
		`"v" is decimal(50,2)`:      library.Decimal(2, 50, library.FixedLenByteArrayType(21)),
		`"v" is a list, a struct o`: library.Group{"inner": library.String()},
	} {
		definition, _ := readBack(t, libraryFile(t, node))
		if _, err := parquet.ColumnOf(definition.Fields[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
