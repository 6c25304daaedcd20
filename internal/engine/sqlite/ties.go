package sqlite

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// BaseTables leaves out virtual tables and their shadow tables.
func (s *session) BaseTables(ctx context.Context, _ string) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT schema, name FROM pragma_table_list WHERE type = 'table'")
}

func (s *session) VirtualTables(ctx context.Context) ([]address.TableName, error) {
	return engine.QueryNames(ctx, s, "SELECT schema, name FROM pragma_table_list WHERE type = 'virtual'")
}

// ForeignKeys reports no key as cascading, because this connection does not turn on their enforcement.
func (w *writer) ForeignKeys(ctx context.Context, _ string) ([]engine.ForeignKey, error) {
	return engine.QueryForeignKeys(ctx, w, `SELECT 'main', c.name, k.id, 'main', p.name, k."from", k."to", 0
		FROM sqlite_schema c JOIN pragma_foreign_key_list(c.name) k JOIN sqlite_schema p ON p.type = 'table' AND p.name = k."table" COLLATE NOCASE
		WHERE c.type = 'table' ORDER BY c.name, k.id, k.seq`)
}

// AcquireRunLock has nothing to add: the transaction locks the whole file.
func (*writer) AcquireRunLock(context.Context, address.TableName) error { return nil }
