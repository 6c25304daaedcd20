package sparse_test

import (
	"slices"
	"testing"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func add(t *testing.T, to *sparse.Table, rows *sparse.Rows, columns ...int) {
	t.Helper()
	if err := to.Add(rows, columns); err != nil {
		t.Fatal(err)
	}
	rows.Reset()
}

// seal makes the columns without a name optional.
func seal(t *testing.T, built *sparse.Table, names ...string) {
	t.Helper()
	info := formattest.Info
	for _, name := range names {
		info.Columns = append(info.Columns, source.Column{Name: name})
	}
	if err := built.Seal(info, func(column int) bool { return names[column] == "" }); err != nil {
		t.Fatal(err)
	}
}

func TestCellsFindTheirColumnsWhateverTheOrderOfFields(t *testing.T) {
	for _, limits := range formattest.Limits() {
		built := sparse.New(formattest.Pipe(t, []byte("unread"), false), limits)
		var rows sparse.Rows
		rows.Cell(0, table.Integer, []byte("1"))
		rows.EndRow()
		rows.EndRow()
		add(t, built, &rows, 0)
		rows.Cell(1, table.Integer, []byte("2"))
		rows.Cell(0, table.Text, []byte("a,\"b\"\n"))
		rows.EndRow()
		rows.Cell(0, table.Text, nil)
		rows.EndRow()
		add(t, built, &rows, 2, 0)
		seal(t, built, "id", "", "late", "unused")

		got, err := formattest.Rows(t, built, limits)
		want := []string{"id|late|unused", "integer 1|NULL|NULL", "NULL|NULL|NULL", "integer 2|text a,\"b\"\n|NULL", "NULL|text |NULL"}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("in %d bytes: got %q, %v; want %q", limits.Memory, got, err, want)
		}
	}
}

func TestColumnHasTheKindOfMostOfItsCells(t *testing.T) {
	for want, kinds := range map[table.Kind][]table.Kind{
		table.Integer:   {table.Text, table.Integer, table.Integer},
		table.Float:     {table.Integer, table.Integer, table.Float, table.Text, table.Text},
		table.Timestamp: {table.Date, table.Date, table.Timestamp},
		table.Text:      {table.Boolean, table.Text},
	} {
		built := sparse.New(formattest.Pipe(t, []byte("unread"), false), formattest.Limits()[0])
		t.Cleanup(func() { _ = built.Close() })
		var rows sparse.Rows
		for _, kind := range kinds {
			rows.Cell(0, kind, []byte("1"))
			rows.EndRow()
		}
		add(t, built, &rows, 0)
		seal(t, built, "v")
		if got := built.Info().Columns[0].Kind; got != want {
			t.Errorf("%s: got %s; want %s", kinds, got, want)
		}
	}
}
