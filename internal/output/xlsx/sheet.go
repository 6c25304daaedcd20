package xlsx

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Excel's limits. A cell's characters are counted in UTF-16 units.
const (
	mostRows       = 1 << 20
	mostColumns    = 1 << 14
	mostCharacters = 1<<15 - 1
	mostDigits     = 15
)

const narrowest, widest = 9, 50

// sheet buffers its rows on disk, since the XML gives the column widths first.
type sheet struct {
	name string
	body *spill.Buffer
	// err is the first failure to store a row.
	err error
	// tail is the XML that follows the rows and the filter.
	tail string
	// filtered is set on a sheet with a header, which stays in view with the frozen columns.
	filtered bool
	frozen   int
	widths   []int

	rows, column                   int
	row, rowName                   []byte
	cutRows, cutColumns, cutValues int64
}

func newSheet(name, tempDir string) *sheet { return &sheet{name: name, body: spill.NewBuffer(tempDir)} }

func (s *sheet) header(frozen int, titles []string) {
	// More frozen columns could fill the window, which then cannot scroll.
	const mostFrozen, filterButton = 4, 3
	s.filtered = true
	s.frozen = min(frozen, mostFrozen)
	s.startRow()
	for _, title := range titles {
		s.text([]byte(title), heading)
	}
	s.endRow()
	for i := range s.widths {
		s.widths[i] += filterButton
	}
	s.cutColumns = int64(len(titles) - len(s.widths))
}

// startRow reports whether the sheet has room for another row.
func (s *sheet) startRow() bool {
	if s.rows == mostRows {
		s.cutRows++
		return false
	}
	s.rows++
	s.column = 0
	s.rowName = strconv.AppendInt(s.rowName[:0], int64(s.rows), 10)
	s.row = append(s.row[:0], `<row r="`...)
	s.row = append(s.row, s.rowName...)
	s.row = append(s.row, `">`...)
	return true
}

func (s *sheet) endRow() {
	s.row = append(s.row, "</row>"...)
	if s.err == nil {
		s.err = s.body.Add(s.row)
	}
}

// cuts says what Excel's limits have left out.
func (s *sheet) cuts() (cuts []string) {
	note := func(count int64, what, noun string, limit int64, unit string) {
		if count > 0 {
			cuts = append(cuts, fmt.Sprintf("Excel's limit of %s %s %s %s of the sheet %s", display.Count(limit), unit, what, display.Counted(count, noun), s.name))
		}
	}
	note(s.cutRows, "left out", "row", mostRows, "rows")
	note(s.cutColumns, "left out", "column", mostColumns, "columns")
	note(s.cutValues, "shortened", "value", mostCharacters, "characters")
	return cuts
}

func (s *sheet) lastColumn() []byte { return appendColumnName(nil, len(s.widths)-1) }

func (s *sheet) write(ctx context.Context, out io.Writer) error {
	if s.err != nil {
		return s.err
	}
	area := fmt.Sprintf("A1:%s%d", s.lastColumn(), s.rows)
	head := fmt.Appendf(nil, xmlHeader+`<worksheet xmlns="%s"><dimension ref="%s"/><sheetViews>`, mainNamespace, area)
	tail := "</sheetData>"
	if s.filtered {
		split := ""
		pane := "bottomLeft"
		if s.frozen > 0 {
			split = fmt.Sprintf(` xSplit="%d"`, s.frozen)
			pane = "bottomRight"
		}
		head = fmt.Appendf(head, `<sheetView workbookViewId="0"><pane%s ySplit="1" topLeftCell="%s2" activePane="%s" state="frozen"/></sheetView>`,
			split, appendColumnName(nil, s.frozen), pane)
		tail += `<autoFilter ref="` + area + `"/>`
	} else {
		head = append(head, `<sheetView showGridLines="0" workbookViewId="0"/>`...)
	}
	head = append(head, "</sheetViews><cols>"...)
	for i, width := range s.widths {
		head = fmt.Appendf(head, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(max(width+2, narrowest), widest))
	}
	if _, err := out.Write(append(head, "</cols><sheetData>"...)); err != nil {
		return err
	}
	if err := s.body.CopyTo(ctx, out); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, `%s%s<ignoredErrors><ignoredError sqref="%s" numberStoredAsText="1"/></ignoredErrors></worksheet>`, tail, s.tail, area)
	return err
}
