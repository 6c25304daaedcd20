package mysql

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// Locate uses three facts, of which any two must match: the address, the server's own name, and the table's
// creation time. Each can change alone. MariaDB takes the creation time from a file, so even a chown changes
// it.
func (s *session) Locate(ctx context.Context, table address.TableName) (engine.Location, error) {
	cells, err := engine.One(ctx, s, "SELECT CONCAT_WS(' ', @@hostname, @@port), "+
		"(SELECT CONCAT(MAX(create_time)) FROM information_schema.tables"+s.whereNamed(table)+")", 2)
	if err != nil {
		return engine.Location{}, err
	}
	server := cells[0]
	created := cells[1]
	return engine.Location{Server: server, Identifiers: []string{
		s.scope.Server + " " + server,
		s.scope.Server + " " + created,
		server + " " + created,
	}}, nil
}
