package engine

import (
	"context"
	"fmt"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Each runs a query whose rows have width cells of numbers or plain text, and passes each row to visit. NULL
// reads as "".
func Each(ctx context.Context, session Session, query string, width int, visit func(cells []string) error) error {
	layout := source.TypedLayout(width)
	row := record.New(&layout)
	return session.Query(ctx, query, make([]*Column, width), func(raw []byte) error {
		row.Load(raw)
		cells := make([]string, width)
		for i := range cells {
			text, _ := row.Cell(i)
			cells[i] = string(text)
		}
		return visit(cells)
	})
}

// All returns the whole of a small result.
func All(ctx context.Context, session Session, query string, width int) (rows [][]string, err error) {
	err = Each(ctx, session, query, width, func(cells []string) error {
		rows = append(rows, cells)
		return nil
	})
	return rows, err
}

// One returns the only row of a result.
func One(ctx context.Context, session Session, query string, width int) ([]string, error) {
	rows, err := All(ctx, session, query, width)
	if err == nil && len(rows) != 1 {
		err = fmt.Errorf("the server gave %d rows where one was expected", len(rows))
	}
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// Count runs a query that gives a single number.
func Count(ctx context.Context, session Session, query string) (int64, error) {
	cells, err := One(ctx, session, query, 1)
	if err != nil {
		return 0, err
	}
	return Number(cells[0]), nil
}

// Number reads a cell of a catalog, where NULL means 0.
func Number(cell string) int64 {
	number, _ := strconv.ParseFloat(cell, 64)
	return int64(number)
}

// QueryNames reads a schema and a name from each row.
func QueryNames(ctx context.Context, session Session, query string) (names []address.TableName, err error) {
	err = Each(ctx, session, query, 2, func(cells []string) error {
		names = append(names, address.TableName{Schema: cells[0], Name: cells[1]})
		return nil
	})
	return names, err
}
