package file

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// readStyles reads a file once more, for the styles of its columns.
func readStyles(ctx context.Context, open func() (source.Table, error)) (mapping.Styles, error) {
	rows, err := open()
	if err != nil {
		return nil, err
	}
	defer rows.Close() //nolint:errcheck // it was only read
	styles := make(mapping.Styles, len(rows.Info().Columns))
	row := record.New(&rows.Info().Layout)
	// A single worker takes the blocks in their order.
	err = source.Scan(ctx, rows, source.Pass[struct{}]{
		Workers: 1, BlockSize: 1 << 20,
		NewWorker: func() func(*record.Scanner, *struct{}) error {
			return func(scanner *record.Scanner, _ *struct{}) error {
				for scanner.Next(row) {
					addRow(styles, row)
				}
				return nil
			}
		},
		Deliver: func(*source.Block, int64, *struct{}) error { return nil },
	})
	return styles, err
}

func addRow(styles mapping.Styles, row *record.Record) {
	for index := range styles {
		text, isNull := row.Cell(index)
		if isNull {
			continue
		}
		column := &styles[index]
		if !column.Numbers.IsConclusive() {
			column.Numbers.Add(table.Decimal, text)
		}
		if !column.Dates.IsConclusive() {
			column.Dates.Add(table.Timestamp, text)
		}
	}
}
