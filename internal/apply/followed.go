package apply

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/state"
)

// guardLog keeps an apply, which cannot reach the source, from losing the only record of what is kept there.
func guardLog(ctx context.Context, target write.Target) error {
	followed, err := write.Followed(ctx, target)
	if err != nil || followed.By != state.ByLog {
		return err
	}
	return target.Describe().Info.ErrorAt(0, fmt.Errorf(
		"it follows %s --by log; end that first with rowdrift detach", followed.Source))
}
