package source

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/record"
)

// EachRow visits a table's rows in order, and then verifies it.
func EachRow(ctx context.Context, t Table, workers, blockSize int, visit func(row *record.Record, line int64) error) error {
	row := record.New(&t.Info().Layout)
	err := Scan(ctx, t, Pass[struct{}]{
		Workers: workers, BlockSize: blockSize,
		NewWorker: func() func(*record.Scanner, *struct{}) error {
			checked := record.New(&t.Info().Layout)
			return func(rows *record.Scanner, _ *struct{}) error {
				for rows.Next(checked) {
				}
				return nil
			}
		},
		Deliver: func(block *Block, firstLine int64, _ *struct{}) (err error) {
			var rows record.Scanner
			rows.Reset(block.Data)
			for err == nil && rows.Next(row) {
				err = visit(row, firstLine+int64(rows.Line))
			}
			return err
		},
	})
	if changed := t.Verify(); changed != nil && ctx.Err() == nil {
		return t.Info().ErrorAt(0, changed)
	}
	return err
}
