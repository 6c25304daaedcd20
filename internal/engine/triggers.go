package engine

import "context"

// TriggerInspector finds the tables that may store something other than what they are sent.
type TriggerInspector interface {
	// MayRewrite reports whether a table has triggers or the like, or may have some that the user cannot see.
	MayRewrite(ctx context.Context, t *Table) (bool, error)
}

// IdentityOverrider lets an update set a column that is IdentityAlways.
type IdentityOverrider interface {
	// OverrideIdentity allows that within the transaction. Run the statement that it returns before the commit.
	OverrideIdentity(ctx context.Context, table string, column *Column) (restore string, err error)
}

// AutoUpdateSuppressor is for engines that have AutoUpdated columns.
type AutoUpdateSuppressor interface {
	// UpdateKeepingSQL is Writer.UpdateSQL, but the AutoUpdated columns in kept do not change.
	UpdateKeepingSQL(table, stage string, columns, kept []string, condition string) string
}
