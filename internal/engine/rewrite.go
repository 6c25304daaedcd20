package engine

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
)

// RewriteInspector is a Writer that can tell which tables store exactly what they are sent.
type RewriteInspector interface {
	// MayRewrite reports whether a table has triggers or the like, or may have some that the user cannot see.
	MayRewrite(ctx context.Context, t *Table) (bool, error)
}

// IdentityOverrider is a Writer that can update a column which OnlyCounts.
type IdentityOverrider interface {
	// OverrideIdentity allows that within the transaction, and returns the statement that ends it before the commit.
	OverrideIdentity(ctx context.Context, table string, column *Column) (restore string, err error)
}

// ColumnKeeper is a Writer whose tables can have a column that UpdatesItself.
type ColumnKeeper interface {
	// UpdateKeeping is Update, and keeps some such columns as they are.
	UpdateKeeping(table, stage string, columns, kept []string, condition string) string
}

// ParentLister is a Session whose tables can show the rows of others that inherit from them.
type ParentLister interface {
	// Parents lists those tables.
	Parents(ctx context.Context) ([]address.TableName, error)
}

// OwnRowsOption leaves the inherited rows out, if it is true in the address of such a table.
const OwnRowsOption = "only"
