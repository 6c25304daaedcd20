package sqlite

import (
	"context"
	"fmt"
	"os"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/machine"
)

// Locate identifies the database by its path, in which SQLite has resolved any links. The host name changes
// with each container, and the inode with a restore in place. Both change together only on another machine.
func (s *session) Locate(ctx context.Context, _ address.TableName) (engine.Location, error) {
	cells, err := engine.One(ctx, s, "SELECT file FROM pragma_database_list WHERE name = 'main'", 1)
	if err != nil {
		return engine.Location{}, err
	}
	path := cells[0]
	host, _ := os.Hostname() // the path alone must then do
	location := engine.Location{Database: path, Identifiers: []string{"host " + host}}
	if number := machine.FileNumber(path); number != 0 {
		location.Identifiers = append(location.Identifiers, fmt.Sprint("file ", number))
	}
	return location, nil
}
