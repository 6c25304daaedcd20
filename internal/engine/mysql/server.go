package mysql

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

var _ engine.ServerNamer = (*session)(nil)

func (s *session) ServerName(ctx context.Context) (string, error) {
	cells, err := engine.One(ctx, s, "SELECT CONCAT_WS(':', @@hostname, @@port, @@server_id)", 1)
	if err != nil {
		return "", err
	}
	return cells[0], nil
}
