package engine

import "context"

// IsolationInspector is a Session that may have to read without a snapshot.
type IsolationInspector interface {
	// MayMissRows reports whether a scan can pass over a row that is updated meanwhile.
	MayMissRows(ctx context.Context) (bool, error)
}

// MayMissRows is that of the table's session, if it has one.
func (t *Table) MayMissRows(ctx context.Context) (bool, error) {
	if inspector := t.Session.Abilities().IsolationInspector; inspector != nil {
		return inspector.MayMissRows(ctx)
	}
	return false, nil
}
