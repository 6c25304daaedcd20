package database

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
)

func (d *lockedTable) Position(ctx context.Context) (state.Capture, error) {
	if !d.Exists {
		left, err := state.Load(ctx, d.writer, d.Name)
		if left == nil {
			return state.Capture{}, err
		}
		return left.Capture.Void(), nil
	}
	stored := d.Stored().Capture
	if !stored.HasRows {
		return stored, nil
	}
	hasRows, err := d.hasRows(ctx)
	if !hasRows {
		return stored.Void(), err
	}
	return stored, nil
}

func (d *lockedTable) hasRows(ctx context.Context) (bool, error) {
	rows, err := engine.All(ctx, d.writer, d.dialect.Traits().Limit("SELECT 1 FROM "+d.from, 1), 1)
	return len(rows) > 0, err
}
