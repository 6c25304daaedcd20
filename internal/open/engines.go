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

const inAzure = "az://container/path, with the account in AZURE_STORAGE_ACCOUNT"

var otherSchemes = map[string]string{
	"s3a": "s3://bucket/path", "s3n": "s3://bucket/path", "gcs": "gs://bucket/path",
	"azure": inAzure, "abfs": inAzure, "abfss": inAzure, "wasb": inAzure, "wasbs": inAzure,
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
	if cloud, found := otherSchemes[scheme]; found {
		return engine.Engine{}, fmt.Errorf("%s:// is another program's name for a bucket; write it as %s", scheme, cloud)
	}
	slices.Sort(schemes)
	return engine.Engine{}, fmt.Errorf("no engine is named %q; %s", scheme, display.Suggest(scheme, schemes))
}
