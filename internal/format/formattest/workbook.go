package formattest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"testing"
)

// Workbook is an XLSX file, given as what lies inside the root of each part.
type Workbook struct {
	// Settings come before the list of sheets.
	Settings, Strings, Styles string
	Sheets                    []Sheet
}

// Sheet has the attributes of its entry in the workbook, and its rows.
type Sheet struct{ Attributes, Rows string }

// Bytes returns the file.
func (w Workbook) Bytes(t testing.TB) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	write := func(name, root, content string) {
		part, err := archive.Create(name)
		if err == nil {
			_, err = fmt.Fprintf(part, "<?xml version=\"1.0\"?>\r\n<%s xmlns:r=\"r\">%s</%[1]s>", root, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="relationships/%s" Target=%q/>`, id, kind, target)
	}
	links := link("a", "sharedStrings", "strings.xml") + link("b", "styles", "/xl/styles.xml")
	entries := ""
	for i, sheet := range w.Sheets {
		name := fmt.Sprintf("sheet%d.xml", i)
		links += link(name, "worksheet", name)
		entries += fmt.Sprintf(`<sheet %s r:id=%q/>`, sheet.Attributes, name)
		write("xl/"+name, "worksheet", `<dimension ref="A1"/><sheetData>`+sheet.Rows+"</sheetData>")
	}
	write("_rels/.rels", "Relationships", link("a", "officeDocument", "xl/workbook.xml"))
	write("xl/_rels/workbook.xml.rels", "Relationships", links)
	write("xl/workbook.xml", "workbook", w.Settings+"<sheets>"+entries+"</sheets>")
	write("xl/strings.xml", "sst", w.Strings)
	write("xl/styles.xml", "styleSheet", w.Styles)
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}
