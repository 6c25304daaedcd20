package parquet_test

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/output/outputtest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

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
		f := outputtest.New(outputtest.Column("v", c.kind)).Add(table.Delete, outputtest.Null)
		want := [][]string{{"D", outputtest.Null}}
		for i, text := range strings.Split(c.values, " ") {
			f.Add(table.Insert, text)
			want = append(want, []string{"I", strings.Split(c.stored, " ")[i]})
		}
		file, rows := outputtest.ReadParquet(t, f.As(t, "parquet"))
		kinds, _ := file.Lookup("rowdrift.kinds")
		outputtest.Expect(t, c.values, rows, want)
		outputtest.Expect(t, c.values, file.Schema().Fields()[1].Type().String()+" "+kinds, c.typeOf+` {"v":"`+c.kind.String()+`"}`)
	}
}

func TestParquetKeepsOrderAndUnlikeKinds(t *testing.T) {
	f := outputtest.New(source.Column{Name: "z", Mixed: true}, outputtest.Column("_op", table.Decimal), source.Column{Name: "a", Mixed: true})
	f.Shape.Before.Columns[1] = source.Column{Name: "_op", Untyped: true}
	f.Update([]string{outputtest.Mixed(table.Integer, "1"), "1,5", outputtest.Mixed(table.Text, "")}, []string{outputtest.Mixed(table.Integer, "1"), "2.50", outputtest.Mixed(table.Integer, "7")})
	file, rows := outputtest.ReadParquet(t, f.Write(t, output.Options{Format: "parquet", OldValues: true}))
	kinds, _ := file.Lookup("rowdrift.kinds")
	outputtest.Expect(t, "columns", file.Schema().Columns(), [][]string{{"_op"}, {"z"}, {"__op"}, {"a"}})
	outputtest.Expect(t, "rows", rows, [][]string{{"O", "1", "1,5", ""}, {"U", "1", "2.50", "7"}})
	outputtest.Expect(t, "kinds", kinds, `{"__op":"untyped","a":"untyped","z":"integer"}`)
}

func TestParquetSpillsAndStartsRowGroups(t *testing.T) {
	long := strings.Repeat(`x"`, 20_000)
	f := outputtest.NewText().Add(table.Insert, "1", long+"a").Add(table.Delete, "2", long+"b")
	f.Times = 90
	file, rows := outputtest.ReadParquet(t, f.As(t, "parquet"))
	outputtest.Expect(t, "rows and groups", []int{len(rows), len(file.RowGroups())}, []int{180, 3})
	for i := 0; i < len(rows); i += 2 {
		outputtest.Expect(t, "rows", rows[i:i+2], [][]string{{"I", "1", long + "a"}, {"D", "2", long + "b"}})
	}
}

// A page's NULLs and booleans are bits, and a file without rows has no row group.
func TestParquetPacksBits(t *testing.T) {
	for _, count := range []int{0, 1, 8, 9, 1100} {
		f := outputtest.New(outputtest.Column("v", table.Boolean))
		var want [][]string
		for i := range count {
			value := []string{"true", outputtest.Null, "false", "true", "true"}[i%5]
			f.Add(table.Insert, value)
			want = append(want, []string{"I", value})
		}
		file, rows := outputtest.ReadParquet(t, f.As(t, "parquet"))
		outputtest.Expect(t, "rows", rows, want)
		outputtest.Expect(t, "stated rows", file.NumRows(), int64(count))
	}
}
