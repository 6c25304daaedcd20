package engine

import (
	"context"
	"fmt"
	"os"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/machine"
)

// Location distinguishes a table from its copies, which have the same rows and the same stored state.
//
// No single fact can do that. A restored dump may be at the same address, and a clone of a server's disks has
// the same ids. So two locations are the same if they have the same Database and share at least one of their
// Identifiers.
type Location struct {
	// Server distinguishes servers that have the same address on different machines, such as localhost. It may
	// be empty.
	Server string
	// Database stays the same for as long as the database stays where it is.
	Database string
	// Identifiers are chosen so that an ordinary event, such as a restart or a new host name, changes only some
	// of them.
	Identifiers []string
}

// Locator gives a more exact Location than a session's Scope does.
type Locator interface {
	// Locate may use the table's creation time, so pass a table that is created once and never altered.
	Locate(ctx context.Context, table address.TableName) (Location, error)
}

// Locate returns where a table is.
func Locate(ctx context.Context, session Session, table address.TableName) (Location, error) {
	if locator := session.Abilities().Locator; locator != nil {
		return locator.Locate(ctx, table)
	}
	scope := session.Scope()
	return Location{Database: scope.Database, Identifiers: []string{scope.Server}}, nil
}

// LocateOnDisk takes a full path without links. The host name changes with each container,
// and the inode with a restore in place. Both change together only on another machine.
func LocateOnDisk(path string) Location {
	host, _ := os.Hostname() // the path alone must then do
	location := Location{Database: path, Identifiers: []string{"host " + host}}
	if number := machine.FileNumber(path); number != 0 {
		location.Identifiers = append(location.Identifiers, fmt.Sprint("file ", number))
	}
	return location
}
