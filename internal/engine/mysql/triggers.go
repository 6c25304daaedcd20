package mysql

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/engine"
)

func (w writer) UpdateKeepingSQL(table, stage string, columns, kept []string, condition string) string {
	statement := w.UpdateSQL(table, stage, columns, condition)
	for _, name := range kept {
		statement += ", t." + name + " = t." + name
	}
	return statement
}

// MayRewrite is true for any view. MySQL, unlike MariaDB, shows triggers only to users with the TRIGGER
// privilege, so it is also true for a user without that.
func (w writer) MayRewrite(ctx context.Context, t *engine.Table) (bool, error) {
	schema := w.dialect.Text(t.Name.Schema)
	name := w.dialect.Text(t.Name.Name)
	query := "SELECT EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = " + schema + " AND event_object_table = " + name + ")" +
		" OR EXISTS (SELECT 1 FROM information_schema.views" + w.whereNamed(t.Name) + ")"
	if !w.dialect.mariaDB {
		const mayCreate = " WHERE privilege_type = 'TRIGGER' AND grantee = CONCAT(QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', 1)), '@', QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))"
		query += " OR NOT EXISTS (SELECT 1 FROM information_schema.user_privileges" + mayCreate +
			" UNION ALL SELECT 1 FROM information_schema.schema_privileges" + mayCreate + " AND " + schema + " LIKE table_schema)"
	}
	cells, err := engine.One(ctx, w, query, 1)
	return err == nil && cells[0] == "1", err
}
