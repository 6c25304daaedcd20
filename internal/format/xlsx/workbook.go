package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

// workbook is what the sheets of a file have in common.
type workbook struct {
	parts  map[string]*zip.File
	sheets []sheetEntry
	// stringsPart and stylesPart are empty if the workbook has none.
	stringsPart, stylesPart string
	from1904                bool
	// stale is set when the writer asks for all formulas to be calculated anew.
	stale bool
}

type sheetEntry struct {
	name, part string
	hidden     bool
}

// link is a relationship from one part to another.
type link struct{ id, kind, part string }

const (
	zipMagic = "PK\x03\x04"
	oleMagic = "\xd0\xcf\x11\xe0"
	// A part may expand to freeExpansion bytes, or to maxExpansion times its size. Real sheets reach 10 to 40 times.
	freeExpansion = 64 << 20
	maxExpansion  = 250
	maxEntries    = 1 << 20
)

var (
	errNoWorkbook = errors.New("the file is a zip archive but not an XLSX workbook; unpack it, or save it as .xlsx")
	errEntries    = fmt.Errorf("the workbook has more than the limit of %d sheets, links or styles; save the sheet as CSV", maxEntries)
)

// Recognise reports whether a file starts as a workbook does.
func Recognise(head []byte) bool { return bytes.HasPrefix(head, []byte(zipMagic)) }

func damaged(what string) error {
	return fmt.Errorf("the workbook is damaged: %s; get a fresh copy, or repair it in a spreadsheet", what)
}

func openWorkbook(ctx context.Context, data []byte) (*workbook, error) {
	switch {
	case len(data) == 0:
		return nil, errors.New("the file is empty; check that it was written")
	case bytes.HasPrefix(data, []byte(oleMagic)):
		return nil, errors.New("the file is an old .xls workbook or an encrypted one; save it as .xlsx without a password, or as CSV")
	case !Recognise(data):
		return nil, errors.New("the file is not an XLSX workbook; name its format, as in ?format=csv")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, errors.New("the workbook lacks the directory that ends it; check that the file was not cut short")
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	w := &workbook{parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		stored := min(part.CompressedSize64, uint64(len(data)))
		if part.UncompressedSize64 > max(freeExpansion, maxExpansion*stored) {
			return nil, fmt.Errorf("part %q of the workbook expands to more than the limit of %d times its size; save the sheet as CSV", part.Name, maxExpansion)
		}
		w.parts[partName("", part.Name)] = part
	}
	links, err := w.readLinks(ctx, "")
	if err != nil {
		return nil, err
	}
	main := partOfKind(links, "officeDocument")
	if !strings.HasSuffix(main, ".xml") {
		return nil, errNoWorkbook
	}
	return w, w.readSheets(ctx, main)
}

// partName resolves a name as seen from a folder. Letter case does not count.
func partName(folder, name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	if strings.HasPrefix(name, "/") {
		folder = ""
	}
	return strings.ToLower(path.Join("/", folder, name))
}

func partOfKind(links []link, kind string) string {
	if i := slices.IndexFunc(links, func(l link) bool { return l.kind == kind }); i >= 0 {
		return links[i].part
	}
	return ""
}

// scan calls visit for each child of a part's root element.
func (w *workbook) scan(ctx context.Context, part string, visit func(*scanner)) error {
	if w.parts[part] == nil {
		return damaged(fmt.Sprintf("it lacks its part %q", part))
	}
	content, err := w.parts[part].Open()
	if err != nil {
		return damaged(err.Error())
	}
	defer func(content io.Closer) { _ = content.Close() }(content)
	return scan(ctx, content, visit)
}

// readLinks returns the links from a part, or from the package for "".
func (w *workbook) readLinks(ctx context.Context, from string) (links []link, err error) {
	folder, name := path.Split(from)
	part := partName(folder, "_rels/"+name+".rels")
	if w.parts[part] == nil {
		return nil, errNoWorkbook
	}
	size := 0
	err = w.scan(ctx, part, func(s *scanner) {
		size += len(s.attributes)
		if len(links) == maxEntries || size > largestText {
			s.fail(errEntries)
		}
		links = append(links, link{id: s.word("Id"), kind: path.Base(s.word("Type")), part: partName(folder, s.word("Target"))})
	})
	return links, err
}

func (w *workbook) readSheets(ctx context.Context, main string) error {
	links, err := w.readLinks(ctx, main)
	if err != nil {
		return err
	}
	w.stringsPart = partOfKind(links, "sharedStrings")
	w.stylesPart = partOfKind(links, "styles")
	worksheets := map[string]string{}
	for _, l := range links {
		if l.kind == "worksheet" {
			worksheets[l.id] = l.part
		}
	}
	isSet := func(word string) bool { return word == "1" || word == "true" }
	return w.scan(ctx, main, func(s *scanner) {
		switch {
		case s.is("workbookPr"):
			w.from1904 = w.from1904 || isSet(s.word("date1904"))
		case s.is("calcPr"):
			w.stale = isSet(s.word("fullCalcOnLoad"))
		case s.is("sheets"):
			for size := 0; s.child(2); {
				size += len(s.attributes)
				if size > largestText {
					s.fail(errEntries)
				}
				if part := worksheets[s.word("id")]; part != "" {
					state := s.word("state")
					w.sheets = append(w.sheets, sheetEntry{name: s.word("name"), part: part, hidden: state != "" && state != "visible"})
				}
			}
		}
	})
}
