package output_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/table"
)

const hostileName = `</script><img src=x onerror=alert(1)>"'` + "`; --"

var hostileCells = []string{"</script><script>alert(1)</script><!--", "=1+1", "'); drop table x; --", "\x1b[2J"}

// Each format's reader returns the hostile column's new values, as whoever opens the output gets them.
var hostileReaders = map[string]struct {
	read func(*testing.T, *fixture) []string
	// want is set where a format spells a cell so as to disarm it.
	want map[int]string
}{
	"text": {func(t *testing.T, f *fixture) (got []string) {
		for line := range strings.Lines(string(f.as(t, "text"))) {
			if _, value, found := strings.Cut(line, "→ "); found && line[0] == '~' {
				got = append(got, strings.TrimSpace(value))
			}
		}
		return got
	}, map[int]string{3: `"\x1b[2J"`}},
	"csv":      {read: func(t *testing.T, f *fixture) []string { return lastCells(readCSV(f.as(t, "csv"))[1:]) }},
	"cells":    {func(t *testing.T, f *fixture) []string { return lastCells(readCSV(f.as(t, "cells"))[1:]) }, map[int]string{1: "'=1+1"}},
	"jsonl":    {read: func(t *testing.T, f *fixture) []string { return afterValues(t, f.as(t, "jsonl")) }},
	"debezium": {read: func(t *testing.T, f *fixture) []string { return afterValues(t, f.as(t, "debezium")) }},
	"columns": {func(t *testing.T, f *fixture) (keys []string) {
		f.shape.Schema.Key = []int{1}
		for _, row := range readCSV(f.as(t, "columns"))[1:] {
			keys = append(keys, row[1])
		}
		return keys
	}, map[int]string{1: "'=1+1"}},
	"stats": {read: func(t *testing.T, f *fixture) (names []string) {
		for _, name := range hostileCells {
			f.shape.Schema.Columns[1].Name = name
			var stats table.Stats
			expect(t, "error", json.Unmarshal(f.as(t, "stats"), &stats), nil)
			names = slices.AppendSeq(names, maps.Keys(stats.Columns))
		}
		return names
	}},
	"parquet": {read: func(t *testing.T, f *fixture) []string {
		_, rows := readParquet(t, f.as(t, "parquet"))
		return lastCells(rows)
	}},
	"xlsx": {read: func(t *testing.T, f *fixture) []string {
		book := openBook(t, f)
		expect(t, "formula", must(book.GetCellFormula("Rows", "D3")), "")
		return lastCells(must(book.GetRows("Rows"))[1:])
	}},
	"sql": {read: func(t *testing.T, f *fixture) []string {
		script := f.script(t, "sqlite")
		name := `"` + strings.ReplaceAll(hostileName, `"`, `""`) + `"`
		expect(t, "holds an escape", strings.Contains(script, "\x1b"), false)
		create := fmt.Sprintf("create table x (a); create table t (id, %s); insert into t (id) values (0), (1), (2), (3);", name)
		return readHexLines(sqlite(t, create, script, "select * from x; select hex("+name+") from t;"))
	}},
	"html": {func(t *testing.T, f *fixture) []string {
		f.shape.After.Name = "</title>" + hostileName
		b := openPage(t, f.as(t, "html"))
		expect(t, "elements", len(b.texts("script, img")), 2)
		expect(t, "names", b.texts(".chart span, .row:first-child .change .name"), []string{hostileName, hostileName})
		return b.texts("ins")
	}, map[int]string{3: "U+001B[2J"}},
}

func TestHostileCellsStayText(t *testing.T) {
	for _, format := range output.Formats() {
		t.Run(format, func(t *testing.T) {
			reader, found := hostileReaders[format]
			if !found {
				t.Fatal("every format needs a reader here")
			}
			f := newFixture(column("id", table.Integer), column(hostileName, table.Text))
			var want []string
			for i, cell := range hostileCells {
				f.update([]string{strconv.Itoa(i), "old"}, []string{strconv.Itoa(i), cell})
				want = append(want, cmp.Or(reader.want[i], cell))
			}
			expect(t, "cells", reader.read(t, f), want)
		})
	}
}

func readCSV(data []byte) [][]string { return must(csv.NewReader(bytes.NewReader(data)).ReadAll()) }

func readHexLines(text string) (lines []string) {
	for line := range strings.FieldsSeq(text) {
		lines = append(lines, string(must(hex.DecodeString(line))))
	}
	return lines
}

func lastCells(rows [][]string) (cells []string) {
	for _, row := range rows {
		cells = append(cells, row[len(row)-1])
	}
	return cells
}

func afterValues(t *testing.T, data []byte) (values []string) {
	t.Helper()
	for line := range bytes.Lines(data) {
		var change struct{ After map[string]any }
		expect(t, "error", json.Unmarshal(line, &change), nil)
		values = append(values, fmt.Sprint(change.After[hostileName]))
	}
	return values
}
