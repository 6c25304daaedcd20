package oracle

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func (w *writer) ForeignKeys(ctx context.Context, schema string) ([]engine.ForeignKey, error) {
	return w.foreignKeys(ctx, w.isSchema("k.owner", schema))
}

func (w *writer) ForeignKeysTo(ctx context.Context, parent address.TableName) ([]engine.ForeignKey, error) {
	return w.foreignKeys(ctx, w.isTable("p.", parent))
}

func (w *writer) foreignKeys(ctx context.Context, condition string) ([]engine.ForeignKey, error) {
	return engine.QueryForeignKeys(ctx, w, "SELECT k.owner, k.table_name, k.constraint_name, p.owner, p.table_name, c.column_name, p.column_name,"+
		" CASE k.delete_rule WHEN 'NO ACTION' THEN 0 WHEN 'CASCADE' THEN 2 ELSE 1 END"+
		" FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name"+
		" JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name AND p.position = c.position"+
		" WHERE k.constraint_type = 'R' AND k.status = 'ENABLED' AND "+condition+" ORDER BY k.owner, k.constraint_name, c.position")
}
