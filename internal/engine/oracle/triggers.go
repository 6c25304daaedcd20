package oracle

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// MayRewrite is true for any view.
func (w *writer) MayRewrite(ctx context.Context, t *engine.Table) (bool, error) {
	owner := w.dialect.Text(t.Name.Schema)
	name := w.dialect.Text(t.Name.Name)
	found, err := engine.All(ctx, w, "SELECT 1 FROM all_triggers WHERE table_owner = "+owner+" AND table_name = "+name+" AND status = 'ENABLED'"+
		" UNION ALL SELECT 1 FROM all_views WHERE owner = "+owner+" AND view_name = "+name, 1)
	return len(found) > 0, err
}

// markComputedDefaults is only for a target, since the text of a default is a LONG, which is slow to fetch.
func (w *writer) markComputedDefaults(ctx context.Context, t *engine.Table) error {
	return engine.Each(ctx, w, "SELECT column_name, data_default FROM all_tab_cols WHERE "+w.isTable("", t.Name)+" AND default_length > 0", 2, func(cells []string) error {
		for i := range t.Columns {
			if t.Columns[i].Name == cells[0] {
				t.Columns[i].ComputesDefault = engine.IsExpression(cells[1])
			}
		}
		return nil
	})
}
