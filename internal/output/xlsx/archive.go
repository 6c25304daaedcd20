package xlsx

import (
	"archive/zip"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
)

const (
	xmlHeader     = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	mainNamespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationTypes = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	packaging     = "http://schemas.openxmlformats.org/package/2006"
	contentTypes  = "application/vnd.openxmlformats-officedocument.spreadsheetml"
)

func writeArchive(ctx context.Context, out io.Writer, sheets []*sheet) error {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 3) })
	create := func(name string) (io.Writer, error) {
		// A fixed date makes the output reproducible.
		const firstDayOf1980 = 1<<5 | 1
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, ModifiedDate: firstDayOf1980})
	}
	for _, part := range fixedParts(sheets) {
		w, err := create(part.name)
		if err == nil {
			_, err = io.WriteString(w, part.xml)
		}
		if err != nil {
			return err
		}
	}
	for i, s := range sheets {
		w, err := create(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1))
		if err == nil {
			err = s.write(ctx, w)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

type part struct{ name, xml string }

func fixedParts(sheets []*sheet) []part {
	override := func(name, kind string) string {
		return fmt.Sprintf(`<Override PartName="/xl/%s" ContentType="%s.%s+xml"/>`, name, contentTypes, kind)
	}
	relation := func(id int, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="rId%d" Type="%s/%s" Target="%s"/>`, id, relationTypes, kind, target)
	}
	relations := func(list string) string {
		return xmlHeader + `<Relationships xmlns="` + packaging + `/relationships">` + list + `</Relationships>`
	}
	overrides := override("workbook.xml", "sheet.main") + override("styles.xml", "styles")
	var targets, list, filters string
	for i, s := range sheets {
		path := fmt.Sprintf("worksheets/sheet%d.xml", i+1)
		overrides += override(path, "worksheet")
		targets += relation(i+1, "worksheet", path)
		list += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, s.name, i+1)
		if s.filtered {
			filters += fmt.Sprintf(`<definedName name="_xlnm._FilterDatabase" localSheetId="%d" hidden="1">'%s'!$A$1:$%s$%d</definedName>`,
				i, s.name, s.lastColumn(), s.rows)
		}
	}
	return []part{
		{"[Content_Types].xml", xmlHeader + `<Types xmlns="` + packaging + `/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` + overrides + `</Types>`},
		{"_rels/.rels", relations(relation(1, "officeDocument", "xl/workbook.xml"))},
		{"xl/workbook.xml", xmlHeader + `<workbook xmlns="` + mainNamespace + `" xmlns:r="` + relationTypes + `">` +
			`<bookViews><workbookView/></bookViews><sheets>` + list + `</sheets><definedNames>` + filters + `</definedNames></workbook>`},
		{"xl/_rels/workbook.xml.rels", relations(targets + relation(len(sheets)+1, "styles", "styles.xml"))},
		{"xl/styles.xml", stylesXML()},
	}
}
