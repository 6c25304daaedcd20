package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// grid makes a table of a sheet's rows: it finds the header, and adds the rest.
type grid struct {
	options Options
	info    source.Info
	table   *sparse.Table
	// maxSize bounds the table, since many cells may refer to one long text.
	maxSize int64

	// sample holds the first rows until the header is chosen.
	sample     []row
	sampleSize int
	started    bool
	header     row

	rows sparse.Rows
	// next is the number of the row to add next.
	next int
	// columns maps each field to itself.
	columns []int
}

const (
	sampleRows    = 200
	largestSample = 1 << 20
	runSize       = 64 << 10
)

func (g *grid) take(r *row) error {
	if g.started {
		return g.add(r)
	}
	if len(g.sample) == 0 && !g.options.NoHeader && len(bytes.TrimSpace(r.text)) == 0 {
		return nil
	}
	g.sample = append(g.sample, row{number: r.number, cells: slices.Clone(r.cells), text: slices.Clone(r.text)})
	const bytesPerColumn = 32
	g.sampleSize += len(r.text) + bytesPerColumn*r.width()
	if len(g.sample) < sampleRows && g.sampleSize < largestSample {
		return nil
	}
	return g.start()
}

func (r *row) width() (width int) {
	for _, c := range r.cells {
		width = max(width, c.column+1)
	}
	return width
}

func (r *row) texts(width int) []string {
	texts := make([]string, width)
	for _, c := range r.cells {
		texts[c.column] = string(r.text[c.start:c.end])
	}
	return texts
}

// start chooses the header among the sampled rows, and adds those below it.
func (g *grid) start() error {
	rows := g.sample
	g.sample = nil
	g.started = true
	switch {
	case len(rows) == 0 && !g.options.NoHeader:
		return errors.New("the sheet is empty, without even a header; name another with #NAME, or give an empty table its header row")
	case len(rows) == 0:
	case g.options.NoHeader:
		g.next = rows[0].number
	default:
		if g.options.SkipRows == nil {
			rows = g.skipTitles(rows)
		}
		g.header = rows[0]
		g.next = rows[0].number + 1
		rows = rows[1:]
		if first := g.header.cells[0]; first.kind != table.Text {
			g.options.Notify("the header looks like a row of data; pass --no-header if it is one")
		}
	}
	g.info.FirstLine = int64(g.next)
	for i := range rows {
		if err := g.add(&rows[i]); err != nil {
			return err
		}
	}
	return nil
}

func (g *grid) skipTitles(rows []row) []row {
	// The table need not start in column A.
	left := maxColumns
	for _, r := range rows {
		for _, c := range r.cells {
			left = min(left, c.column)
		}
	}
	texts := make([]csv.GridRow, len(rows))
	for i, r := range rows {
		texts[i] = csv.GridRow{Cells: r.texts(r.width())[left:], AfterBlank: i > 0 && r.number > rows[i-1].number+1}
	}
	header := csv.FindHeader(texts, g.options.Key)
	if header > 0 {
		g.info.Skipped = int64(rows[header].number - 1)
		g.options.Notify(fmt.Sprintf("took row %d for the header and skipped the title above it; pass --skip-rows if that is wrong", rows[header].number))
	}
	return rows[header:]
}

func (g *grid) add(r *row) error {
	// Blank rows keep the others at their numbers.
	for ; g.next < r.number; g.next++ {
		g.rows.EndRow()
	}
	onlyMarkers := true
	for _, c := range r.cells {
		for len(g.columns) <= c.column {
			g.columns = append(g.columns, len(g.columns))
		}
		if text := r.text[c.start:c.end]; string(text) != g.options.Null {
			g.rows.Cell(c.column, c.kind, text)
			onlyMarkers = false
		}
	}
	if onlyMarkers {
		// Empty text, which equals NULL here, keeps the row from passing for a blank one.
		g.rows.Cell(r.cells[0].column, table.Text, nil)
	}
	g.rows.EndRow()
	g.next++
	if g.rows.Size() < runSize {
		return nil
	}
	return g.flush()
}

func (g *grid) flush() error {
	if g.table.Size() > g.maxSize {
		return fmt.Errorf("the sheet's cells expand to more than the limit of %d MB for a file of this size; save the sheet as CSV", g.maxSize>>20)
	}
	defer g.rows.Reset()
	return g.table.Add(&g.rows, g.columns)
}

// finish names the columns and seals the table. With an error, it returns the number of the row at fault, or 0.
func (g *grid) finish() (faultyRow int, err error) {
	if !g.started {
		err = g.start()
	}
	if err == nil {
		err = g.flush()
	}
	if err != nil {
		return 0, err
	}
	names := g.header.texts(max(g.header.width(), len(g.columns)))
	if g.info.Columns, err = csv.NameColumns(names); err != nil {
		return g.header.number, err
	}
	g.info.Layout.NullIsEmpty = true
	g.info.Layout.SkipsEmptyRows = true
	return 0, g.table.Seal(g.info, func(column int) bool { return !g.options.NoHeader && strings.TrimSpace(names[column]) == "" })
}
