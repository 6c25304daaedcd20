package diff

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
)

// CheckHiddenSheets refuses two whole workbooks that differ on a hidden sheet, which the comparison would not show.
func CheckHiddenSheets(older, newer *source.Info) error {
	if !older.IsWholeWorkbook || !newer.IsWholeWorkbook {
		return nil
	}
	for _, sheet := range slices.Concat(older.Hidden, newer.Hidden) {
		if !slices.Contains(older.Hidden, sheet) || !slices.Contains(newer.Hidden, sheet) {
			return fmt.Errorf("%s and %s differ on the hidden sheet %q; add the sheet to compare to each file's name, as in %s",
				older.Name, newer.Name, sheet.Name, display.ShellWord(newer.Name+"#"+newer.Sheet))
		}
	}
	return nil
}
