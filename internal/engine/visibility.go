package engine

import "context"

// AllRows is the visibility of a table from which row security hides nothing.
const AllRows = "all"

// RowSecurityInspector is for engines that can silently hide rows from a user. A sync would take those rows for
// deleted.
type RowSecurityInspector interface {
	// Visibility returns AllRows, or a digest of the policies that filter the table and of
	// the user to whom they apply. It is empty if the catalog cannot tell.
	Visibility(ctx context.Context, t *Table) (string, error)
}

// VisibilityUnder returns the visibility under some policies, each described by a row. The rows must be in a
// stable order.
func VisibilityUnder(policies [][]string) string {
	if len(policies) == 0 {
		return AllRows
	}
	return Fingerprint(policies...)
}
