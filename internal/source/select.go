package source

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/record"
)

// NewTest returns a test of rows, for use by one goroutine.
type NewTest func() func(row *record.Record) bool

type selected struct {
	Table
	info    Info
	newTest NewTest
}

// Select keeps the rows that pass a test, and of those the first cells. It is for a table whose Layout CountsRows,
// and whose blocks are in their own Buffer. The rows that are left out are not counted.
func Select(t Table, width int, newTest NewTest) Table {
	s := &selected{Table: t, info: *t.Info(), newTest: newTest}
	s.info.Columns = s.info.Columns[:width]
	s.info.Layout.Columns = width
	s.info.Sample, _ = s.appendSelected(nil, s.info.Sample)
	return s
}

func (s *selected) Info() *Info { return &s.info }

func (s *selected) Next(ctx context.Context, block *Block, size int) error {
	if err := s.Table.Next(ctx, block, size); err != nil {
		return err
	}
	// The stored rows are no longer the block's.
	block.Columns = nil
	finish := block.Finish
	block.Finish = func(block *Block) (int, error) {
		if finish != nil {
			if line, err := finish(block); err != nil {
				return line, err
			}
		}
		// No row grows, so each overwrites only what has been read.
		block.Buffer, block.Lines = s.appendSelected(block.Buffer[:0], block.Data)
		block.Data = block.Buffer
		return 0, nil
	}
	return nil
}

func (s *selected) appendSelected(dst, data []byte) (_ []byte, count int) {
	passes := s.newTest()
	var rows record.Scanner
	rows.Reset(data)
	for row := record.New(&s.Table.Info().Layout); rows.Next(row); {
		if passes(row) {
			dst = append(append(dst, row.Fields(0, s.info.Layout.Columns)...), '\n')
			count++
		}
	}
	return dst, count
}
