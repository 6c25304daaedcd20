package sqlserver

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// MayRewrite is true for any view.
func (w *writer) MayRewrite(ctx context.Context, t *engine.Table) (bool, error) {
	id := w.objectID(t.Name)
	found, err := engine.All(ctx, w, "SELECT 1 FROM sys.triggers WHERE parent_id = "+id+" AND is_disabled = 0"+
		" UNION ALL SELECT 1 FROM sys.objects WHERE object_id = "+id+" AND type = 'V'", 1)
	return len(found) > 0, err
}
