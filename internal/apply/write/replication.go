package write

import (
	"context"
)

// RunningReplication names the server's own replication that feeds a target, or else is empty.
func RunningReplication(ctx context.Context, target Target) (string, error) {
	d, inDatabase := databaseOf(target)
	if !inDatabase {
		return "", nil
	}
	inspector := d.writer.WriteAbilities().ReplicationInspector
	if inspector == nil {
		return "", nil
	}
	return inspector.RunningReplication(ctx, d.Name)
}
