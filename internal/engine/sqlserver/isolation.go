package sqlserver

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// MayMissRows is true if READ COMMITTED reads by locks. An update can then move a row to a part of an index that the scan has passed.
func (s *session) MayMissRows(ctx context.Context) (bool, error) {
	if s.hasSnapshots {
		return false, nil
	}
	versioned, err := engine.All(ctx, s, "SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 1", 1)
	return len(versioned) == 0, err
}
