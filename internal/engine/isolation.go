package engine

import "context"

// IsolationInspector is for engines that may have to read without a snapshot.
type IsolationInspector interface {
	// MayMissRows reports whether a scan can miss a row that is updated while it runs.
	MayMissRows(ctx context.Context) (bool, error)
}

// MayMissRows asks the session's IsolationInspector. It is false if there is none.
func (t *Table) MayMissRows(ctx context.Context) (bool, error) {
	if inspector := t.Session.Abilities().IsolationInspector; inspector != nil {
		return inspector.MayMissRows(ctx)
	}
	return false, nil
}
