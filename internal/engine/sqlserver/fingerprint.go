package sqlserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// TableFingerprint covers the time of the last DDL, because a new default or a switched partition changes rows
// without changing their rowversion. It also covers the recovery fork, which a restore changes.
func (s *session) TableFingerprint(ctx context.Context, t *engine.Table) (string, error) {
	fork, err := s.Try(ctx, "SELECT MAX(CAST(recovery_fork_guid AS nchar(36))) FROM sys.database_recovery_status WHERE database_id = DB_ID()")
	if err != nil && !errors.Is(err, engine.ErrRefused) {
		return "", err
	}
	objects, err := engine.All(ctx, s, "SELECT DB_NAME(), object_id, modify_date FROM sys.objects WHERE object_id = "+s.objectID(t.Name), 3)
	return fmt.Sprintf("%s %q", fork, objects), err
}
