package source

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/rowdrift/rowdrift/internal/record"
)

// Appender appends the extra cells of a row, quoted and delimited as in the table's layout. It is not safe for
// concurrent use.
type Appender func(dst []byte, row *record.Record) []byte

// extended is a table with some more columns at its end.
type extended struct {
	Table
	info      Info
	appenders sync.Pool
}

// Extend adds columns at the end of a table.
func Extend(t Table, columns []Column, newAppender func() Appender) Table {
	e := &extended{Table: t, info: *t.Info()}
	e.info.Columns = slices.Concat(e.info.Columns, columns)
	e.info.Sample = nil
	e.info.Layout.Columns = len(e.info.Columns)
	e.info.Layout.Padding = 0
	e.appenders.New = func() any { return newAppender() }
	return e
}

func (e *extended) Info() *Info { return &e.info }

func (e *extended) Next(ctx context.Context, block *Block, size int) error {
	if err := e.Table.Next(ctx, block, size); err != nil {
		return err
	}
	finish := block.Finish
	block.Finish = func(block *Block) (int, error) {
		if finish != nil {
			if line, err := finish(block); err != nil {
				return line, err
			}
		}
		return e.rewrite(block)
	}
	return nil
}

// rewrite appends the extra cells to each row. It keeps blank lines, so that errors still name the right line.
func (e *extended) rewrite(block *Block) (line int, err error) {
	appendCells, _ := e.appenders.Get().(Appender)
	defer e.appenders.Put(appendCells)
	inner := &e.Table.Info().Layout
	// Stable rows are not in the block's own buffer, which is then free.
	var data []byte
	if block.Stable {
		data = block.Buffer[:0]
	}
	data = slices.Grow(data, len(block.Data)+len(block.Data)/4)
	var rows record.Scanner
	rows.Reset(block.Data)
	for row := record.New(inner); rows.Next(row); line = rows.Lines {
		for ; line < rows.Line; line++ {
			data = append(data, '\n')
		}
		data = append(append(data, row.Fields(0, inner.Columns)...), inner.Delimiter)
		data = append(appendCells(data, row), '\n')
	}
	for ; line < rows.Lines; line++ {
		data = append(data, '\n')
	}
	if block.Stable {
		block.Buffer = data
	}
	block.Data = data
	block.Stable = false
	return rows.Line, rows.Err()
}

// Widen adapts emit, which takes records of width cells, to records that have only the cells at the given ascending
// positions. The other cells are NULL. With width 4 and positions 1 and 3, "a,b" becomes ",a,,b".
func Widen(width int, positions []int, emit func([]byte) error) func([]byte) error {
	if len(positions) == width {
		return emit
	}
	narrow := TypedLayout(len(positions))
	cells := record.New(&narrow)
	commas := strings.Repeat(",", width)
	var wide []byte
	return func(raw []byte) error {
		cells.Load(raw)
		at := 0
		wide = wide[:0]
		for i, position := range positions {
			wide = append(append(wide, commas[:position-at]...), cells.Fields(i, i+1)...)
			at = position
		}
		wide = append(wide, commas[:width-1-at]...)
		return emit(wide)
	}
}
