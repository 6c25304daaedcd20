package source

import (
	"context"
	"errors"
	"io"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
)

// Pass is one parallel reading of a table. Result is what a worker makes of a
// block; results are reused.
type Pass[Result any] struct {
	Workers, BlockSize int
	// LowMemory sets Block.LowMemory on each block.
	LowMemory bool
	// NewWorker returns a function that reads all the rows of one block.
	NewWorker func() func(rows *record.Scanner, result *Result) error
	// Deliver takes the blocks in order, each with the line on which it starts.
	Deliver func(block *Block, firstLine int64, result *Result) error
}

type scanJob[Result any] struct {
	block  Block
	rows   record.Scanner
	result Result
	// faultLine counts from the start of the block, whose own line is known only at delivery.
	fault     error
	faultLine int
}

// Scan runs a pass over t. A malformed row stops it with an error that has its line.
func Scan[Result any](ctx context.Context, t Table, pass Pass[Result]) error {
	info := t.Info()
	line := info.FirstLine
	return pipeline.Run(ctx, pass.Workers, pipeline.Stages[scanJob[Result]]{
		Read: func(ctx context.Context, job *scanJob[Result]) error {
			job.block.LowMemory = pass.LowMemory
			err := t.Next(ctx, &job.block, pass.BlockSize)
			if err == nil || err == io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
				return err
			}
			job.block = Block{Finish: func(*Block) (int, error) { return 0, err }}
			return nil
		},
		NewWorker: func() func(*scanJob[Result]) error {
			work := pass.NewWorker()
			return func(job *scanJob[Result]) error {
				if job.block.Finish != nil {
					job.faultLine, job.fault = job.block.Finish(&job.block)
					if job.fault != nil {
						return nil
					}
				}
				job.rows.Reset(job.block.Data)
				err := work(&job.rows, &job.result)
				job.faultLine = job.rows.Line
				job.fault = job.rows.Err()
				return err
			}
		},
		Deliver: func(job *scanJob[Result]) error {
			if job.fault != nil {
				// If the file was truncated or rewritten meanwhile, that is the real cause of a malformed row.
				if err := t.Verify(); err != nil && !errors.Is(job.fault, context.Canceled) {
					return info.ErrorAt(0, err)
				}
				return info.ErrorAt(line+int64(job.faultLine), job.fault)
			}
			firstLine := line
			line += int64(job.rows.Lines)
			return pass.Deliver(&job.block, firstLine, &job.result)
		},
	})
}
