package sqlserver

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func (w *writer) ForeignKeys(ctx context.Context, schema string) ([]engine.ForeignKey, error) {
	return w.foreignKeys(ctx, w.isSchema(schema))
}

func (w *writer) ForeignKeysTo(ctx context.Context, parent address.TableName) ([]engine.ForeignKey, error) {
	return w.foreignKeys(ctx, "f.referenced_object_id = "+w.objectID(parent))
}

func (w *writer) foreignKeys(ctx context.Context, condition string) ([]engine.ForeignKey, error) {
	return engine.QueryForeignKeys(ctx, w, "SELECT s.name, o.name, k.object_id, ps.name, po.name, c.name, pc.name, CASE k.delete_referential_action WHEN 0 THEN 0 WHEN 1 THEN 2 ELSE 1 END"+
		" FROM sys.foreign_keys k JOIN sys.foreign_key_columns f ON f.constraint_object_id = k.object_id"+
		" JOIN sys.objects o ON o.object_id = f.parent_object_id JOIN sys.schemas s ON s.schema_id = o.schema_id"+
		" JOIN sys.objects po ON po.object_id = f.referenced_object_id JOIN sys.schemas ps ON ps.schema_id = po.schema_id"+
		" JOIN sys.columns c ON c.object_id = f.parent_object_id AND c.column_id = f.parent_column_id"+
		" JOIN sys.columns pc ON pc.object_id = f.referenced_object_id AND pc.column_id = f.referenced_column_id"+
		" WHERE k.is_disabled = 0 AND "+condition+" ORDER BY k.object_id, f.constraint_column_id")
}
