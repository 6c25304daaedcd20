package xlsx_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/rowdrift/rowdrift/internal/output/outputtest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func TestXLSXSheets(t *testing.T) {
	f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("code", table.Text), outputtest.Column("amount", table.Decimal))
	f.Update([]string{"1", "007", outputtest.Null}, []string{"1", "007", "40.00"})
	f.Add(table.Insert, "9007199254740993", " a\r\n_x0041_ _x0041\x01", "0.1234567890123456").Add(table.Delete, "3", "", "-1.5")
	book := outputtest.OpenBook(t, f)
	outputtest.Expect(t, "rows", outputtest.Must(book.GetRows("Rows")), [][]string{
		{"Change", "id", "Changed columns", "code", "amount"},
		{"Updated", "1", "amount", "007", "40.00"},
		{"Inserted", "9007199254740993", "", " a\r\n_x0041_ _x0041\x01", "0.1234567890123456"},
		{"Deleted", "3", "", "", "-1.5"},
	})
	outputtest.Expect(t, "cells", outputtest.Must(book.GetRows("Cells")), [][]string{{"id", "Column", "Old", "New"}, {"1", "amount", "NULL", "40.00"}})
	outputtest.Expect(t, "summary", outputtest.Must(book.GetRows("Summary"))[6:], [][]string{
		{"Rows", "Count"}, {"Inserted", "1"}, {"Updated", "1"}, {"Deleted", "1"}, {"Unchanged", "0"}, nil, {"Column", "Changed cells"}, {"amount", "1"},
	})
	filled := func(cell string) bool {
		return outputtest.Must(book.GetStyle(outputtest.Must(book.GetCellStyle("Rows", cell)))).Fill.Pattern != 0
	}
	outputtest.Expect(t, "highlights", []bool{filled("D2"), filled("E2")}, []bool{false, true})
	outputtest.Expect(t, "a number's type", outputtest.Must(book.GetCellType("Rows", "E2")), excelize.CellTypeUnset)
	panes := outputtest.Must(book.GetPanes("Rows"))
	outputtest.Expect(t, "frozen", panes.Freeze && panes.XSplit == 2 && panes.YSplit == 1, true)
	outputtest.Expect(t, "filter", book.GetDefinedName()[0].RefersTo, "'Rows'!$A$1:$E$4")
	outputtest.Expect(t, "notes", f.Notes, nil)
}

func TestXLSXSaysWhatExcelCannotHold(t *testing.T) {
	columns := make([]source.Column, 16_385)
	cells := make([]string, 16_385)
	for i := range columns {
		columns[i].Name = "c" + strconv.Itoa(i)
	}
	cells[1] = strings.Repeat("é", 32_767)
	cells[2] = strings.Repeat("😀", 16_384)
	f := outputtest.New(columns...).Add(table.Insert, cells...)
	book := outputtest.OpenBook(t, f)
	rows := outputtest.Must(book.GetRows("Rows"))
	outputtest.Expect(t, "columns", len(rows[0]), 16_384)
	outputtest.Expect(t, "values", rows[1][3:5], []string{cells[1], strings.Repeat("😀", 16_383) + "…"})
	summary := strings.Join(slices.Concat(outputtest.Must(book.GetRows("Summary"))...), "|")
	for i, cut := range []string{"16,384 columns left out 3 columns of the sheet Rows", "32,767 characters shortened 1 value of the sheet Rows"} {
		if !strings.Contains(summary, cut) || !strings.Contains(f.Notes[i], cut) {
			t.Errorf("%q is missing from %s or %s", cut, summary, f.Notes)
		}
	}
}
