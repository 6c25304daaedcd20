package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// ReplicationInspector finds out whether the server's own replication writes to a table.
type ReplicationInspector interface {
	// RunningReplication describes the replication that does so now, as in "the subscription orders". It is
	// empty if there is none. The table need not exist.
	RunningReplication(ctx context.Context, name address.TableName) (string, error)
}
