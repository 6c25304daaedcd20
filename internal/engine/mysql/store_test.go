package mysql

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func TestFitRefusesWhatStrictModeWouldChange(t *testing.T) {
	w := writer{packetBytes: 100}
	for _, c := range []struct{ declared, text, refusal string }{
		{"char(3)", "a ", "padding"},
		{"binary(2)", `\x01`, "wrong length"},
		{"year", "26", "out of range"},
		{"double(5,2)", "1.005", "too precise"},
		{"enum('new','paid')", "paid", ""},
		{"enum('new','paid')", "PAID", "choices"},
		{"set('a','b')", "a,b", ""},
		{"set('a','b')", "b,a", "choices"},
		{"json", `[18446744073709551615, "0.12345678901234567890"]`, ""},
		{"json", `[0.12345678901234567890]`, "rounded"},
		{"longtext", strings.Repeat("x", 101), "max_allowed_packet"},
	} {
		typeName, _, _ := strings.Cut(c.declared, "(")
		column := describeColumn("c", typeName, false, 0, 0)
		column.Declared = c.declared
		_, err := w.Fit(nil, &column, []byte(c.text))
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s as %s: got %v; want %q", c.text, c.declared, err, c.refusal)
		}
	}
}

func TestWideTableFitsARowAndKeepsItsKeyShort(t *testing.T) {
	const characters = 255
	origins := make([]engine.Origin, 100)
	for i := range origins {
		origins[i].Column.Column = source.Column{Kind: table.Text, Size: characters}
	}
	last := len(origins) - 1
	origins[last].Key = true

	columns := writer{session: &session{}}.ColumnsFor(origins)
	inRow := 0
	for _, column := range columns {
		if column.Type == "varchar" {
			inRow += 4 * characters
		}
	}
	if inRow > 65535 || columns[0].Type != "varchar" || columns[last].Type != "varchar" {
		t.Errorf("a row has %d bytes, from a %s to the key, a %s", inRow, columns[0].Type, columns[last].Type)
	}
}
