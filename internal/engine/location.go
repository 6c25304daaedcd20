package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// Location tells a table from its copies, which have the same rows and state.
//
// No one fact does that: an address also reaches a restored dump, and a server's own ids
// survive a clone of its disks. Two locations are the same if they agree in Database
// and in at least one of Signs.
type Location struct {
	// Server tells apart servers that have one address on different machines, such as localhost. It may be empty.
	Server string
	// Database stays the same for as long as the database stays where it is.
	Database string
	// Identifiers are facts of which an ordinary event, such as a restart or a new host name, changes only some.
	Identifiers []string
}

// Locator is a Session that knows more of where it is than its Scope says.
type Locator interface {
	// Locate has Signs that hold only for a table that is made once, and never altered.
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
