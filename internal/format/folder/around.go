package folder

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// CheckStandsAlone refuses to write a file that lies in a table whose log says which files count, and what they hold.
func CheckStandsAlone(ctx context.Context, store storage.Store, file string) error {
	for _, parent := range store.Parents(file) {
		for _, m := range markers {
			if m.isIn(ctx, store, parent) {
				return fmt.Errorf("it lies in %s, which is %s, and writing one file behind its %s folder would damage that; name a file elsewhere", parent, m.what, m.folder)
			}
		}
	}
	return nil
}
