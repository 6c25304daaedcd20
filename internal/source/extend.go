package source

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/rowdrift/rowdrift/internal/record"
)

// Appender appends the added cells of a row, spelled and delimited. It belongs to one goroutine at a time.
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

// rewrite keeps each row on its line.
func (e *extended) rewrite(block *Block) (line int, err error) {
	appendCells, _ := e.appenders.Get().(Appender)
	defer e.appenders.Put(appendCells)
	inner := &e.Table.Info().Layout
	data := make([]byte, 0, len(block.Data)+len(block.Data)/4)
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
	block.Data = data
	block.Lasting = false
	return rows.Line, rows.Err()
}

// Widen turns records of some columns into records of all, with NULL in the others.
func Widen(width int, places []int, emit func([]byte) error) func([]byte) error {
	if len(places) == width {
		return emit
	}
	narrow := TypedLayout(len(places))
	cells := record.New(&narrow)
	commas := strings.Repeat(",", width)
	var wide []byte
	return func(raw []byte) error {
		cells.Load(raw)
		at := 0
		wide = wide[:0]
		for i, place := range places {
			wide = append(append(wide, commas[:place-at]...), cells.Fields(i, i+1)...)
			at = place
		}
		wide = append(wide, commas[:width-1-at]...)
		return emit(wide)
	}
}
