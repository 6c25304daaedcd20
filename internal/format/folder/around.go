package folder

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// CheckStandsAlone refuses to write a file that lies in a table whose log says which files count, and what they hold.
func CheckStandsAlone(ctx context.Context, store storage.Store, file string) error {
	return checkAbove(ctx, store, file, func(m marker, parent string) error {
		return fmt.Errorf("it lies in %s, which is %s, and writing there behind its %s folder would damage that; name a place outside it", parent, m.what, m.folder)
	})
}
