package sqlite

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/machine"
)

// TableFingerprint covers the file and its schema version, which any DDL in the file raises.
func (s *session) TableFingerprint(ctx context.Context, _ *engine.Table) (string, error) {
	cells, err := engine.One(ctx, s, "SELECT file, schema_version FROM pragma_database_list, pragma_schema_version WHERE name = 'main'", 2)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(cells, machine.FileNumber(cells[0])), nil
}
