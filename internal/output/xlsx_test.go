package output_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func openBook(t *testing.T, f *fixture) *excelize.File {
	t.Helper()
	book := must(excelize.OpenReader(bytes.NewReader(f.as(t, "xlsx"))))
	t.Cleanup(func() { _ = book.Close() })
	return book
}

func TestXLSXSheets(t *testing.T) {
	f := newFixture(column("id", table.Integer), column("code", table.Text), column("amount", table.Decimal))
	f.update([]string{"1", "007", null}, []string{"1", "007", "40.00"})
	f.add(table.Insert, "9007199254740993", " a\r\n_x0041_ _x0041\x01", "0.1234567890123456").add(table.Delete, "3", "", "-1.5")
	book := openBook(t, f)
	expect(t, "rows", must(book.GetRows("Rows")), [][]string{
		{"Change", "id", "Changed columns", "code", "amount"},
		{"Updated", "1", "amount", "007", "40.00"},
		{"Inserted", "9007199254740993", "", " a\r\n_x0041_ _x0041\x01", "0.1234567890123456"},
		{"Deleted", "3", "", "", "-1.5"},
	})
	expect(t, "cells", must(book.GetRows("Cells")), [][]string{{"id", "Column", "Old", "New"}, {"1", "amount", "NULL", "40.00"}})
	expect(t, "summary", must(book.GetRows("Summary"))[6:], [][]string{
		{"Rows", "Count"}, {"Inserted", "1"}, {"Updated", "1"}, {"Deleted", "1"}, {"Unchanged", "0"}, nil, {"Column", "Changed cells"}, {"amount", "1"},
	})
	filled := func(cell string) bool {
		return must(book.GetStyle(must(book.GetCellStyle("Rows", cell)))).Fill.Pattern != 0
	}
	expect(t, "highlights", []bool{filled("D2"), filled("E2")}, []bool{false, true})
	expect(t, "a number's type", must(book.GetCellType("Rows", "E2")), excelize.CellTypeUnset)
	panes := must(book.GetPanes("Rows"))
	expect(t, "frozen", panes.Freeze && panes.XSplit == 2 && panes.YSplit == 1, true)
	expect(t, "filter", book.GetDefinedName()[0].RefersTo, "'Rows'!$A$1:$E$4")
	expect(t, "notes", f.notes, nil)
}

func TestXLSXSaysWhatExcelCannotHold(t *testing.T) {
	columns := make([]source.Column, 16_385)
	cells := make([]string, 16_385)
	for i := range columns {
		columns[i].Name = "c" + strconv.Itoa(i)
	}
	cells[1] = strings.Repeat("é", 32_767)
	cells[2] = strings.Repeat("😀", 16_384)
	f := newFixture(columns...).add(table.Insert, cells...)
	book := openBook(t, f)
	rows := must(book.GetRows("Rows"))
	expect(t, "columns", len(rows[0]), 16_384)
	expect(t, "values", rows[1][3:5], []string{cells[1], strings.Repeat("😀", 16_383) + "…"})
	summary := strings.Join(slices.Concat(must(book.GetRows("Summary"))...), "|")
	for i, cut := range []string{"16,384 columns left out 3 columns of the sheet Rows", "32,767 characters shortened 1 value of the sheet Rows"} {
		if !strings.Contains(summary, cut) || !strings.Contains(f.notes[i], cut) {
			t.Errorf("%q is missing from %s or %s", cut, summary, f.notes)
		}
	}
}
