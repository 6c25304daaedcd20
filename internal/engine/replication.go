package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// ReplicationInspector is a Writer whose server can itself copy changes into a table that others may write too.
type ReplicationInspector interface {
	// RunningReplication names what does so now, as in "the subscription orders", or else is
	// empty. The table need not exist.
	RunningReplication(ctx context.Context, name address.TableName) (string, error)
}
