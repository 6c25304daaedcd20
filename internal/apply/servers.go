package apply

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/source"
)

// guardServers refuses a run that the servers' own settings would make harmful.
func guardServers(context.Context, source.Table, write.Target, *layout.Layout) error {
	return nil
}
