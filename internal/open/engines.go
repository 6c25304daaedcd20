package open

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/engine/mysql"
	"github.com/rowdrift/rowdrift/internal/engine/oracle"
	"github.com/rowdrift/rowdrift/internal/engine/postgres"
	"github.com/rowdrift/rowdrift/internal/engine/sqlite"
	"github.com/rowdrift/rowdrift/internal/engine/sqlserver"
	"github.com/rowdrift/rowdrift/internal/engine/trino"
	"github.com/rowdrift/rowdrift/internal/sqltext"
)

var engines = []engine.Engine{
	postgres.Engine,
	mysql.Engine,
	sqlite.Engine,
	oracle.Engine,
	sqlserver.Engine,
	trino.Engine,
}

// SQLite is the engine of rowdrift's own files.
func SQLite() engine.Engine { return sqlite.Engine }

// Dialects returns those of all engines.
func Dialects() (all sqltext.Dialects) {
	for _, registered := range engines {
		all = append(all, registered.Scripts...)
	}
	return all
}

func engineOf(scheme string) (engine.Engine, error) {
	if scheme == address.Iceberg {
		return engine.Engine{}, errIcebergUse
	}
	schemes := []string{address.Iceberg}
	for _, registered := range engines {
		if slices.Contains(registered.Schemes, scheme) {
			return registered, nil
		}
		schemes = append(schemes, registered.Schemes...)
	}
	slices.Sort(schemes)
	return engine.Engine{}, fmt.Errorf("no engine is named %q; %s", scheme, display.Suggest(scheme, schemes))
}
