// Package sparse holds a table whose columns are known only after its last row,
// and whose cells each have a kind of their own. A reader adds all the rows when
// it opens its file; they are then read back as records.
package sparse

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Table is a source.Table once it is sealed.
type Table struct {
	info  source.Info
	file  *textfile.File
	spool *spill.Buffer
	// isMapped is set unless the spool is read back to the heap, a part at a time.
	isMapped bool
	runs     []run
	// kinds counts each column's cells.
	kinds []kindCounts
	// rows is what has not been read of the spool's current part, and size is that of the whole spool.
	rows []byte
	size int64
	read atomic.Int64
}

// run is a part of the spool whose rows share one mapping from fields to columns.
type run struct {
	end     int64
	columns []int
	// width is set in place of columns for Records.
	width int
}

// New returns an empty table, which takes over the file and must be closed.
func New(file *textfile.File, limits spill.Limits) *Table {
	return &Table{file: file, spool: limits.NewBuffer(), isMapped: !limits.Encrypts}
}

// Add appends rows. columns gives the column of each of their fields.
func (t *Table) Add(rows *Rows, columns []int) error {
	columns = columns[:len(rows.kinds)]
	for field, column := range columns {
		t.count(column, &rows.kinds[field])
	}
	if len(t.runs) == 0 || t.runs[len(t.runs)-1].width > 0 || !slices.Equal(t.runs[len(t.runs)-1].columns, columns) {
		t.runs = append(t.runs, run{columns: slices.Clone(columns)})
	}
	err := t.spool.Add(rows.data)
	t.runs[len(t.runs)-1].end = t.spool.Len()
	return err
}

func (t *Table) count(column int, kinds *kindCounts) {
	for len(t.kinds) <= column {
		t.kinds = append(t.kinds, kindCounts{})
	}
	for kind, count := range kinds {
		t.kinds[column][kind] += count
	}
}

// Size returns the bytes that the rows take.
func (t *Table) Size() int64 { return t.spool.Len() }

// Width returns the number of columns up to the last that holds a value.
func (t *Table) Width() int { return len(t.kinds) }

// Seal makes the table readable; Add must not be called afterwards. info must name every column that was added. A
// column without any value is dropped if optional returns true for it.
func (t *Table) Seal(info source.Info, optional func(column int) bool) (err error) {
	t.kinds = append(t.kinds, make([]kindCounts, len(info.Columns)-len(t.kinds))...)
	t.info = info
	t.info.Columns = nil
	moved := make([]int, len(info.Columns))
	for i, column := range info.Columns {
		moved[i] = len(t.info.Columns)
		if t.kinds[i] != (kindCounts{}) || !optional(i) {
			t.info.Columns = append(t.info.Columns, source.Column{Name: column.Name, Kind: t.kinds[i].usual(), Mixed: true, Untyped: true})
		}
	}
	for _, run := range t.runs {
		for field, column := range run.columns {
			run.columns[field] = moved[column]
		}
	}
	t.info.Layout = source.TypedLayout(len(t.info.Columns))
	t.info.Layout.NullIsEmpty = info.Layout.NullIsEmpty
	t.info.Layout.SkipsEmptyRows = info.Layout.SkipsEmptyRows
	t.size = t.spool.Len()
	if t.rows, err = t.spool.NextPart(); err != nil {
		return err
	}
	if rows, columns := t.peek(source.SampleSize); len(rows) > 0 {
		t.info.Sample = appendRecords(nil, rows, columns, len(t.info.Columns))
	}
	return nil
}

// hasRun drops the runs that have been read, and reports whether any is left.
func (t *Table) hasRun() bool {
	for len(t.runs) > 0 && t.runs[0].end == t.read.Load() {
		t.runs = t.runs[1:]
	}
	return len(t.runs) > 0
}

// peek returns the next rows that make about size bytes of records, and their columns.
func (t *Table) peek(size int) (rows []byte, columns []int) {
	if !t.hasRun() {
		return nil, nil
	}
	rows = t.rows[:min(t.runs[0].end-t.read.Load(), int64(len(t.rows)))]
	rest := rows
	for size > 0 && len(rest) > 0 {
		var row []byte
		row, rest = spill.Field(rest)
		size -= len(row) + len(t.info.Columns)
	}
	return rows[:len(rows)-len(rest)], t.runs[0].columns
}

// Info describes the table.
func (t *Table) Info() *source.Info { return &t.info }

// Next fills block with whole records.
func (t *Table) Next(ctx context.Context, block *source.Block, size int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(t.rows) == 0 {
		var err error
		if t.rows, err = t.spool.NextPart(); err != nil {
			return err
		}
	}
	if t.hasRun() && t.runs[0].width > 0 {
		t.nextRecords(block, t.runs[0].width)
		return nil
	}
	rows, columns := t.peek(size)
	if len(rows) == 0 {
		return io.EOF
	}
	t.rows = t.rows[len(rows):]
	t.read.Add(int64(len(rows)))
	*block = source.Block{Buffer: block.Spare(size), Finish: func(block *source.Block) (int, error) {
		block.Buffer = appendRecords(block.Buffer, rows, columns, t.info.Layout.Columns)
		block.Data = block.Buffer
		return 0, nil
	}}
	return nil
}

// Progress returns the bytes of the rows that were read back, and of all.
func (t *Table) Progress() (done, total int64) { return t.read.Load(), t.size }

// Verify fails if the file was written to since it was opened.
func (t *Table) Verify() error { return t.file.Verify() }

// Close releases the rows and the file.
func (t *Table) Close() error {
	t.spool.Close()
	return t.file.Close()
}
