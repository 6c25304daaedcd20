package write

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// RunningReplication names the server's own replication that feeds a target, or else is empty.
func RunningReplication(ctx context.Context, target Target) (string, error) {
	d, inDatabase := databaseOf(target)
	if !inDatabase {
		return "", nil
	}
	inspector, ok := d.writer.(engine.ReplicationInspector)
	if !ok {
		return "", nil
	}
	return inspector.RunningReplication(ctx, d.Name)
}
