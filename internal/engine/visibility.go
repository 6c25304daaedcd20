package engine

import "context"

// AllRows is the visibility of a table from which row security hides nothing.
const AllRows = "all"

// RowSecurityInspector is a Session whose engine can hide rows from a user without an error.
type RowSecurityInspector interface {
	// Visibility returns AllRows, or a digest of the policies that filter the table and of
	// the user to whom they apply. It is empty if the catalog cannot tell.
	Visibility(ctx context.Context, t *Table) (string, error)
}

// VisibilityUnder returns the visibility for rows that describe the policies in force, in a fixed order.
func VisibilityUnder(policies [][]string) string {
	if len(policies) == 0 {
		return AllRows
	}
	return Fingerprint(policies...)
}
