package postgres

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Locate uses the ids of the cluster and the database, which a copy by dump or template does not keep. A clone
// of the disks keeps them, but has both another address and another start time.
func (s *session) Locate(ctx context.Context, _ address.TableName) (engine.Location, error) {
	cluster, err := s.Try(ctx, "SELECT system_identifier FROM pg_control_system()")
	if err != nil && !errors.Is(err, engine.ErrRefused) {
		return engine.Location{}, err
	}
	cells, err := engine.One(ctx, s, "SELECT oid, pg_postmaster_start_time() FROM pg_database WHERE datname = current_database()", 2)
	if err != nil {
		return engine.Location{}, err
	}
	database := cells[0]
	started := cells[1]
	return engine.Location{Server: cluster, Database: cluster + " " + database, Identifiers: []string{s.scope.Server, started}}, nil
}
