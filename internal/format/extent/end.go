package extent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// TailRows is how many of a table's last rows CheckEnd has use for.
const TailRows = 12

// Tail is the end of a table, without the lines that --skip-footer leaves out.
type Tail struct {
	// Names are those of the columns, and Rows the last that are not blank. Their lines may count from anywhere.
	Names []string
	Rows  []Row
	// LastLine is the line on which the last row ends.
	LastLine int64
	// EachAbove passes the table's rows to visit, from the first to the one above Rows[row], until that returns
	// false. It reports false if it has only the first of them, as from a pipe.
	EachAbove func(row int, visit func(Cells) bool) (hasAll bool, err error)
}

// Cells returns the text of a row's cell.
type Cells func(column int) string

// ChecksEnd reports whether CheckEnd can find anything.
func (o Options) ChecksEnd() bool { return o.Files.SkipFooter == nil || *o.Files.SkipFooter > 0 }

// FooterLines returns the number of lines to leave out at the end. Blank ones count only if text follows them.
func (o Options) FooterLines() int {
	if o.Files.SkipFooter == nil {
		return 0
	}
	return *o.Files.SkipFooter
}

// CheckEnd returns a *Fault if a table ends with notes or with a totals row. If the user has given the footer's
// length, it only hints that this may be too short.
func (o Options) CheckEnd(tail Tail) error {
	if !o.ChecksEnd() {
		return nil
	}
	first := len(tail.Rows)
	for i := range tail.Rows {
		if o.startsFooter(tail, i) {
			first = i
			break
		}
	}
	what := "a footer, unless the file was cut short"
	if first > 0 {
		isTotal, err := o.isTotal(tail, first-1)
		if err != nil {
			return err
		}
		if isTotal {
			first--
			what = "a totals row"
		}
	}
	if first == len(tail.Rows) {
		return nil
	}
	row := tail.Rows[first]
	lines := tail.LastLine - row.Line + 1
	switch {
	case o.IsTarget:
		return faultAt(row, "this looks like %s, which writing the file anew would lose; remove it, or sync into another file; "+
			"?skip-footer=0 after the file's name says that it is data", what)
	case o.Files.SkipFooter != nil:
		o.Notify(fmt.Sprintf("after --skip-footer %d, the table still ends with what looks like %s; raise the number if it is one", o.FooterLines(), what))
		return nil
	}
	return faultAt(row, "this looks like %s; %s; --skip-footer 0 says that it is data", what, remedy("skip-footer", lines))
}

// footerText matches the likes of "(3 rows)", "Total rows: 2" and "© 2026 Acme".
var footerText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\(\d+ \pL[\pL ()]*\)|\pL[\pL .]*: +\d+|\d+ (rows?|records?)\b.*|©.*|(?i:\(c\) |copyright ).*(\d{4}|©).*|(?i:copyright \(c\)).*)$`)
})

// isFooterText spares most runs the compiling of footerText, each of whose matches has a space or a ©.
func isFooterText(row Row) bool {
	cell := row.cell(0)
	return len(cell) <= longestValue && strings.ContainsAny(cell, " ©") && footerText().MatchString(cell)
}

// startsFooter reports whether row i is a note, and no row of data follows it.
func (o Options) startsFooter(tail Tail, i int) bool {
	row := tail.Rows[i]
	above := tail.Rows[:i]
	isSingle := func(row Row) bool { return row.Filled() == 1 }
	for _, later := range tail.Rows[i:] {
		if !isFooterText(later) && (!isSingle(later) || len(tail.Names) == 1) {
			return false
		}
	}
	// With no row above them, several such rows are the table.
	if i == 0 && len(tail.Rows) > 1 {
		return false
	}
	isShort := len(row.Cells) < len(tail.Names) && !o.Files.ShortRows
	// The row above may be a totals row.
	isAmongValues := o.columnKind(above, 0).isValue() || len(above) > 1 && o.columnKind(above[:i-1], 0).isValue()
	if isFooterText(row) {
		return !slices.ContainsFunc(above, isFooterText) && (isSingle(row) || isShort || isAmongValues || row.AfterBlank)
	}
	if o.kindOf(row.cell(0)) != word || slices.ContainsFunc(above, isSingle) {
		return false
	}
	isProse := strings.ContainsFunc(row.cell(0), unicode.IsSpace)
	setApart := row.AfterBlank && i > 0 && !above[i-1].AfterBlank
	return isProse && (isShort || isAmongValues || setApart) || setApart && (isShort || isAmongValues)
}
