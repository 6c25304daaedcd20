package sqlite

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Locate identifies the database by its path, in which SQLite has resolved any links.
func (s *session) Locate(ctx context.Context, _ address.TableName) (engine.Location, error) {
	cells, err := engine.One(ctx, s, "SELECT file FROM pragma_database_list WHERE name = 'main'", 1)
	if err != nil {
		return engine.Location{}, err
	}
	return engine.LocateOnDisk(cells[0]), nil
}
