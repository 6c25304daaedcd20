package output_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// readParquet returns the physical values, those of a fixed length in hex.
func readParquet(t *testing.T, data []byte) (file *parquet.File, rows [][]string) {
	t.Helper()
	file = must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))
	reader := parquet.NewReader(file)
	for row := make([]parquet.Row, 1); ; {
		if n, err := reader.ReadRows(row); n == 0 {
			if err != io.EOF { //nolint:errorlint // Only a bare EOF ends a file.
				t.Fatal(err)
			}
			return file, rows
		}
		var cells []string
		for _, v := range row[0] {
			switch {
			case v.IsNull():
				cells = append(cells, null)
			case v.Kind() == parquet.FixedLenByteArray:
				cells = append(cells, fmt.Sprintf("%x", v.ByteArray()))
			case v.Kind() == parquet.Double:
				cells = append(cells, fmt.Sprint(v.Double()))
			default:
				cells = append(cells, v.String())
			}
		}
		rows = append(rows, cells)
	}
}

func TestParquetTypes(t *testing.T) {
	const micros, nanos = "TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)", "TIMESTAMP(isAdjustedToUTC=false,unit=NANOS)"
	// Values are joined by spaces. Without any stored ones, the column must be text.
	for _, c := range []struct {
		kind                   table.Kind
		values, stored, typeOf string
	}{
		{table.Boolean, "true false", "true false", "BOOLEAN"},
		{table.Integer, "-9223372036854775808 7", "-9223372036854775808 7", "INT(64,true)"},
		{table.Integer, "18446744073709551617 -2", "00000000000000010000000000000001 fffffffffffffffffffffffffffffffe", "DECIMAL(38,0)"},
		{table.Integer, strings.Repeat("9", 39), "", ""},
		{table.Decimal, "8.25 -0.001 40", "8250 -1 40000", "DECIMAL(18,3)"},
		{table.Decimal, "1.5 NaN", "", ""},
		{table.Float, "0.30000000000000004 NaN -Infinity", "0.30000000000000004 NaN -Inf", "DOUBLE"},
		{table.Date, "1969-12-31 1970-01-03", "-1 2", "DATE"},
		{table.Date, "2026-01-05 infinity", "", ""},
		{table.Date, "2031-00-09", "", ""},
		{table.Time, "00:00:01.5", "1500000", "TIME(isAdjustedToUTC=false,unit=MICROS)"},
		{table.Time, "24:00:00", "", ""},
		{table.Time, "08:00:00+02:00", "", ""},
		{table.Timestamp, "1969-12-31T23:59:59.999999 9999-12-31T00:00:00", "-1 253402214400000000", micros},
		{table.Timestamp, "1970-01-01T00:00:00.0000007", "700", nanos},
		{table.Timestamp, "1970-01-01T00:00:00.0000007 9999-12-31T00:00:00", "", ""},
		{table.Timestamp, "1970-01-01T00:00:00.000000000001", "", ""},
		{table.Instant, "1970-01-01T00:00:02Z", "2000000", "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)"},
		{table.Interval, "P1Y", "", ""},
		{table.UUID, "00112233-4455-6677-8899-aabbccddeeff", "00112233445566778899aabbccddeeff", "UUID"},
		{table.JSON, `{"a":1} null`, `{"a":1} null`, "JSON"},
		{table.Binary, `\x6869 \x`, "hi ", "BYTE_ARRAY"},
	} {
		if c.stored == "" {
			c.stored = c.values
			c.typeOf = "STRING"
		}
		f := newFixture(column("v", c.kind)).add(table.Delete, null)
		want := [][]string{{"D", null}}
		for i, text := range strings.Split(c.values, " ") {
			f.add(table.Insert, text)
			want = append(want, []string{"I", strings.Split(c.stored, " ")[i]})
		}
		file, rows := readParquet(t, f.as(t, "parquet"))
		kinds, _ := file.Lookup("rowdrift.kinds")
		expect(t, c.values, rows, want)
		expect(t, c.values, file.Schema().Fields()[1].Type().String()+" "+kinds, c.typeOf+` {"v":"`+c.kind.String()+`"}`)
	}
}

func TestParquetKeepsOrderAndUnlikeKinds(t *testing.T) {
	f := newFixture(source.Column{Name: "z", Mixed: true}, column("_op", table.Decimal), source.Column{Name: "a", Mixed: true})
	f.shape.Before.Columns[1] = source.Column{Name: "_op", Untyped: true}
	f.update([]string{mixed(table.Integer, "1"), "1,5", mixed(table.Text, "")}, []string{mixed(table.Integer, "1"), "2.50", mixed(table.Integer, "7")})
	file, rows := readParquet(t, f.write(t, output.Options{Format: "parquet", OldValues: true}))
	kinds, _ := file.Lookup("rowdrift.kinds")
	expect(t, "columns", file.Schema().Columns(), [][]string{{"_op"}, {"z"}, {"__op"}, {"a"}})
	expect(t, "rows", rows, [][]string{{"O", "1", "1,5", ""}, {"U", "1", "2.50", "7"}})
	expect(t, "kinds", kinds, `{"__op":"untyped","a":"untyped","z":"integer"}`)
}

func TestParquetSpillsAndStartsRowGroups(t *testing.T) {
	long := strings.Repeat(`x"`, 20_000)
	f := textFixture().add(table.Insert, "1", long+"a").add(table.Delete, "2", long+"b")
	f.times = 90
	file, rows := readParquet(t, f.as(t, "parquet"))
	expect(t, "rows and groups", []int{len(rows), len(file.RowGroups())}, []int{180, 3})
	for i := 0; i < len(rows); i += 2 {
		expect(t, "rows", rows[i:i+2], [][]string{{"I", "1", long + "a"}, {"D", "2", long + "b"}})
	}
}

// A page's NULLs and booleans are bits, and a file without rows has no row group.
func TestParquetPacksBits(t *testing.T) {
	for _, count := range []int{0, 1, 8, 9, 1100} {
		f := newFixture(column("v", table.Boolean))
		var want [][]string
		for i := range count {
			value := []string{"true", null, "false", "true", "true"}[i%5]
			f.add(table.Insert, value)
			want = append(want, []string{"I", value})
		}
		file, rows := readParquet(t, f.as(t, "parquet"))
		expect(t, "rows", rows, want)
		expect(t, "stated rows", file.NumRows(), int64(count))
	}
}
