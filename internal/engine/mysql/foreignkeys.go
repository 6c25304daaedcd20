package mysql

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

func (w writer) ForeignKeys(ctx context.Context, schema string) ([]engine.ForeignKey, error) {
	return w.foreignKeys(ctx, w.isSchema("constraint_schema", schema), w.isSchema("k.table_schema", schema))
}

// ForeignKeysTo finds only those of tables on which the user has some right.
func (w writer) ForeignKeysTo(ctx context.Context, parent address.TableName) ([]engine.ForeignKey, error) {
	// MariaDB opens every table that the query does not exclude by name.
	const ofUsers = " NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
	schema := w.dialect.Text(parent.Schema)
	name := w.dialect.Text(parent.Name)
	keys, err := w.foreignKeys(ctx,
		"constraint_schema"+ofUsers+" AND unique_constraint_schema = "+schema+" AND referenced_table_name = "+name,
		"k.table_schema"+ofUsers+" AND k.referenced_table_schema = "+schema+" AND k.referenced_table_name = "+name)
	// The catalog's own comparison can ignore case.
	return slices.DeleteFunc(keys, func(key engine.ForeignKey) bool { return key.Parent != parent }), err
}

// foreignKeys takes one condition for referential_constraints, and one for key_column_usage. A key whose rule
// the user may not see counts as ON DELETE CASCADE.
func (w writer) foreignKeys(ctx context.Context, ofRules, ofColumns string) ([]engine.ForeignKey, error) {
	return engine.QueryForeignKeys(ctx, w, `SELECT k.table_schema, k.table_name, k.constraint_name, k.referenced_table_schema, k.referenced_table_name,
			k.column_name, k.referenced_column_name,
			CASE WHEN r.delete_rule IN ('RESTRICT', 'NO ACTION') THEN 0 WHEN r.delete_rule LIKE 'SET %' THEN 1 ELSE 2 END
		FROM information_schema.key_column_usage k
		LEFT JOIN (SELECT DISTINCT constraint_schema, table_name, constraint_name, delete_rule FROM information_schema.referential_constraints
			WHERE `+ofRules+`) r ON r.constraint_schema = k.table_schema AND r.table_name = k.table_name AND r.constraint_name = k.constraint_name
		WHERE k.referenced_table_name IS NOT NULL AND `+ofColumns+`
		ORDER BY k.table_schema, k.table_name, k.constraint_name, k.ordinal_position`)
}
