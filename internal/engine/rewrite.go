package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// TriggerInspector is a Writer that can tell which tables store exactly what they are sent.
type TriggerInspector interface {
	// MayRewrite reports whether a table has triggers or the like, or may have some that the user cannot see.
	MayRewrite(ctx context.Context, t *Table) (bool, error)
}

// IdentityOverrider is a Writer that can update a column which OnlyCounts.
type IdentityOverrider interface {
	// OverrideIdentity allows that within the transaction, and returns the statement that ends it before the commit.
	OverrideIdentity(ctx context.Context, table string, column *Column) (restore string, err error)
}

// AutoUpdateSuppressor is a Writer whose tables can have a column that UpdatesItself.
type AutoUpdateSuppressor interface {
	// UpdateKeepingSQL is Update, and keeps some such columns as they are.
	UpdateKeepingSQL(table, stage string, columns, kept []string, condition string) string
}

// ParentTableLister is a Session whose tables can show the rows of others that inherit from them.
type ParentTableLister interface {
	// ParentTables lists those tables.
	ParentTables(ctx context.Context) ([]address.TableName, error)
}

// OwnRowsOption leaves the inherited rows out, if it is true in the address of such a table.
const OwnRowsOption = "only"
