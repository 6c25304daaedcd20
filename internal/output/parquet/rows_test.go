package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// null stands for NULL among the cells of a test.
const null = "<null>"

// generator makes cells of a column, as the reader formats them.
type generator struct {
	column   source.Column
	extremes []string
	random   func(*rand.Rand) string
	// compare is nil for a column whose Summary need have no bounds.
	compare func(a, b string) int
}

func compareNumbers(a, b string) int {
	x, _, _ := big.ParseFloat(strings.TrimSuffix(a, "inity"), 10, 200, big.ToNearestEven)
	y, _, _ := big.ParseFloat(strings.TrimSuffix(b, "inity"), 10, 200, big.ToNearestEven)
	return x.Cmp(y)
}

func compareTimes(a, b string) int {
	return strings.Compare(strings.TrimSuffix(a, "Z"), strings.TrimSuffix(b, "Z"))
}

func integers(bits int) []generator {
	unused := 64 - bits
	return []generator{{
		source.Column{Kind: table.Integer, Size: bits}, []string{fmt.Sprint(int64(math.MinInt64) >> unused), fmt.Sprint(int64(math.MaxInt64) >> unused), "0"},
		func(r *rand.Rand) string { return fmt.Sprint(int64(r.Uint64()) >> unused) }, compareNumbers,
	}, {
		source.Column{Kind: table.Integer, Size: bits, Unsigned: true}, []string{fmt.Sprint(uint64(math.MaxUint64) >> unused), "0"},
		func(r *rand.Rand) string { return fmt.Sprint(r.Uint64() >> unused) }, compareNumbers,
	}}
}

func decimals(size, scale int) generator {
	scaled := func(digits string) string { return string(value.AppendScaled(nil, []byte(digits), scale)) }
	nines := strings.Repeat("9", size)
	g := generator{column: source.Column{Kind: table.Decimal, Size: size, Scale: scale}}
	g.extremes = []string{scaled(nines), scaled("-" + nines), scaled("0"), scaled("1"), scaled("-1"), scaled("1" + strings.Repeat("0", size-1))}
	g.random = func(r *rand.Rand) string {
		digits := fmt.Sprint(1+r.IntN(9)) + fmt.Sprintf("%020d%020d", r.Uint64(), r.Uint64())[:r.IntN(size)]
		return scaled([]string{"", "-"}[r.IntN(2)] + digits)
	}
	g.compare = compareNumbers
	return g
}

func floats(bits int, extremes ...string) generator {
	return generator{source.Column{Kind: table.Float, Size: bits}, append(extremes, "0", "-0", "Infinity", "-Infinity"), func(r *rand.Rand) string {
		number := math.Ldexp(r.NormFloat64(), r.IntN(200)-100)
		if bits == 32 {
			number = float64(float32(number))
		}
		return string(value.AppendFloat(nil, number, bits))
	}, compareNumbers}
}

func timestamps(kind table.Kind, scale int) generator {
	unit := time.Duration(math.Pow10(9 - scale))
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
	if scale == 9 {
		first, last = first.AddDate(1677, 0, 0), last.AddDate(2261-9999, 0, 0)
	}
	show := func(t time.Time) string {
		t = t.UTC().Truncate(unit)
		switch kind {
		case table.Date:
			return string(value.AppendDate(nil, t))
		case table.Time:
			return string(value.AppendTime(nil, t.Sub(t.Truncate(24*time.Hour))))
		case table.Instant:
			return string(value.AppendInstant(nil, t))
		}
		return string(value.AppendTimestamp(nil, t))
	}
	return generator{source.Column{Kind: kind, Scale: scale}, []string{show(first), show(last), show(time.Unix(0, -1)), show(time.Unix(0, 0))}, func(r *rand.Rand) string {
		return show(time.Unix(first.Unix()+r.Int64N(last.Unix()-first.Unix()), r.Int64N(1e9)))
	}, compareTimes}
}

func generators() []generator {
	all := slices.Concat(integers(8), integers(16), integers(32), integers(64), []generator{
		decimals(1, 0), decimals(2, 2), decimals(9, 3), decimals(10, 0), decimals(18, 18), decimals(19, 4), decimals(38, 0), decimals(38, 18), decimals(38, 38),
		floats(32, string(value.AppendFloat(nil, math.MaxFloat32, 32)), string(value.AppendFloat(nil, math.SmallestNonzeroFloat32, 32)), "NaN"),
		floats(64, string(value.AppendFloat(nil, -math.MaxFloat64, 64)), string(value.AppendFloat(nil, math.SmallestNonzeroFloat64, 64))),
		timestamps(table.Date, 0), timestamps(table.Time, 6), timestamps(table.Time, 9),
		{source.Column{Kind: table.Text}, []string{"", `"`, "a,b\r\n", "\x00", "é😀", strings.Repeat("z", 3000)}, func(r *rand.Rand) string { return strconv.FormatUint(r.Uint64()>>r.IntN(64), 36) }, strings.Compare},
		{source.Column{Kind: table.Boolean}, []string{"true"}, func(r *rand.Rand) string { return strconv.FormatBool(r.IntN(2) == 0) }, strings.Compare},
		{source.Column{Kind: table.Binary}, []string{`\x`, `\x00ff`}, func(r *rand.Rand) string { return fmt.Sprintf(`\x%08x`, r.Uint32()) }, nil},
		{source.Column{Kind: table.JSON}, []string{"null", `{"a": [1.50,"\n"]}`}, func(r *rand.Rand) string { return fmt.Sprint(r.Uint64()) }, nil},
		{source.Column{Kind: table.UUID}, []string{"ffffffff-ffff-ffff-ffff-ffffffffffff"}, func(r *rand.Rand) string { return fmt.Sprintf("%08x-0000-4000-8000-0123456789ab", r.Uint32()) }, nil},
	})
	for _, scale := range []int{3, 6, 9} {
		all = append(all, timestamps(table.Timestamp, scale), timestamps(table.Instant, scale))
	}
	for i := range all {
		all[i].column.Name = fmt.Sprint(all[i].column.Kind, i)
	}
	return all
}

func (g *generator) cells(r *rand.Rand, count int) []string {
	percentNull := []int{0, 20, 20, 100}[r.IntN(4)]
	cells := make([]string, count)
	for i := range cells {
		switch {
		case r.IntN(100) < percentNull:
			cells[i] = null
		case r.IntN(5) == 0:
			cells[i] = g.extremes[r.IntN(len(g.extremes))]
		default:
			cells[i] = g.random(r)
		}
	}
	return cells
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readBack returns a file's definition, and its cells by column.
func readBack(t *testing.T, file []byte) (stored.Definition, [][]string) {
	t.Helper()
	rows, err := stored.Read(t.Context(), formattest.Info, formattest.Pipe(t, file, true), formattest.Limits()[0], false)
	must(t, err)
	cells := make([][]string, len(rows.Info().Columns))
	must(t, source.EachRow(t.Context(), rows, 1, 1<<16, func(row *record.Record, _ int64) error {
		for i := range cells {
			text, isNull := row.Cell(i)
			if isNull {
				text = []byte(null)
			}
			cells[i] = append(cells[i], string(text))
		}
		return nil
	}))
	must(t, rows.Close())
	return rows.Definition(), cells
}

func (g *generator) checkSummary(t *testing.T, cells []string, summary *parquet.Summary) {
	t.Helper()
	values := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == null })
	hasBounds := g.compare != nil && len(values) > 0 && !slices.Contains(values, "NaN")
	if summary.Nulls != int64(len(cells)-len(values)) || summary.HasBounds() != hasBounds {
		t.Fatalf("%s: %d NULLs, and bounds %v, for %q", g.column.Name, summary.Nulls, summary.HasBounds(), cells)
	}
	if hasBounds && (g.compare(string(summary.Least), slices.MinFunc(values, g.compare)) != 0 || g.compare(string(summary.Greatest), slices.MaxFunc(values, g.compare)) != 0) {
		t.Fatalf("%s: from %s to %s, for %q", g.column.Name, summary.Least, summary.Greatest, values)
	}
}

// One Writer takes all the files, and two Encoders take turns at one Rows, since each keeps its buffers.
func TestRowsReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(2026, 1))
	all := generators()
	var columns []source.Column
	for _, g := range all {
		columns = append(columns, g.column)
	}
	writer := parquet.NewWriter(columns, spill.Limits{Memory: 256 << 10, TempDir: t.TempDir()})
	defer writer.Close()
	encoders := []*parquet.Encoder{parquet.NewEncoder(columns), parquet.NewEncoder(columns)}
	var rows parquet.Rows
	for _, count := range []int{600, 0, 1, 2, 3, 7, 8, 9, 20, 20, 20, 64, 65, 200} {
		var file bytes.Buffer
		must(t, writer.Begin(&file))
		want := make([][]string, len(all))
		for i := range all {
			want[i] = append(want[i], all[i].cells(r, count)...)
		}
		for start := 0; start < count; {
			end := min(start+r.IntN(30), count)
			encoder := encoders[r.IntN(len(encoders))]
			for i := range columns {
				for _, cell := range want[i][start:end] {
					fitted, err := parquet.Fit(nil, &engine.Column{Column: columns[i]}, []byte(cell))
					if err != nil && cell != null {
						t.Fatal(columns[i].Name, cell, err)
					}
					must(t, encoder.Add(i, fitted, cell == null))
				}
			}
			must(t, encoder.Finish(&rows))
			must(t, writer.Add(&rows))
			start = end
		}
		written, err := writer.End(t.Context())
		must(t, err)
		if written.Rows != int64(count) || written.Size != int64(file.Len()) {
			t.Fatalf("%d rows in %d bytes are given as %d in %d", count, file.Len(), written.Rows, written.Size)
		}
		definition, got := readBack(t, file.Bytes())
		for i := range all {
			if !slices.Equal(got[i], want[i]) || definition.Fields[i].Column != columns[i] {
				t.Fatalf("%+v came back as %+v: %s", columns[i], definition.Fields[i].Column, cmp.Diff(want[i], got[i]))
			}
			all[i].checkSummary(t, want[i], &written.Summaries[i])
		}
	}
}

func TestFitRefusesWhatWouldChange(t *testing.T) {
	for _, c := range []struct {
		column source.Column
		cells  string
	}{
		{source.Column{Kind: table.Integer, Size: 8}, "128 -129"},
		{source.Column{Kind: table.Integer, Size: 64, Unsigned: true}, "-1 18446744073709551616"},
		{source.Column{Kind: table.Decimal, Size: 5, Scale: 2}, "1000 0.001 NaN Infinity -Infinity 1e400 1e-400"},
		{source.Column{Kind: table.Float, Size: 32}, "0.30000000000000004 1e+300"},
		{source.Column{Kind: table.Date}, "infinity 2026-00-01 10000-01-01"},
		{source.Column{Kind: table.Time, Scale: 6}, "24:00:00 -01:00:00 08:00:00+02:00 00:00:00.0000001"},
		{source.Column{Kind: table.Timestamp, Scale: 3}, "2026-01-01T00:00:00.0001 -infinity"},
		{source.Column{Kind: table.Instant, Scale: 9}, "9999-12-31T00:00:00Z"},
	} {
		for cell := range strings.SplitSeq(c.cells, " ") {
			if fitted, err := parquet.Fit(nil, &engine.Column{Column: c.column}, []byte(cell)); err == nil {
				t.Errorf("%+v takes %s as %s", c.column, cell, fitted)
			}
		}
	}
}
