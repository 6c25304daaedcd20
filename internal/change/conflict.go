package change

import "github.com/rowdrift/rowdrift/table"

// Found is what a change finds under its key.
type Found struct {
	// Live is set if the key has a row that is not marked as deleted.
	Live bool
	// MayBeDeleted is set if deleted rows are kept without a mark, so that a live row may be one of them.
	MayBeDeleted bool
	// UpToDate is set if applying the change would leave the key as it is.
	UpToDate bool
}

// Outcome says whether a change can be applied.
type Outcome byte

const (
	// Applies means that the key is as the change expects it.
	Applies Outcome = iota
	// AlreadyApplied means that the key is as the change leaves it.
	AlreadyApplied
	// RowExists is the conflict of an insert that finds a row with other values.
	RowExists
	// RowMissing is the conflict of an update that finds no row.
	RowMissing
	// OldValuesDiffer is the conflict of an update or a delete that was made to another version of the row.
	OldValuesDiffer
)

// IsConflict reports whether applying the change could overwrite or hide another.
func (o Outcome) IsConflict() bool { return o != Applies && o != AlreadyApplied }

// Check decides whether a change conflicts with the row under its key.
//
// A key that is already as the change leaves it is never a conflict, so the same change
// can be applied twice. Otherwise the key must be as the change expects: an insert expects
// no live row, an update expects one, and any old values that an update or a delete has
// must be that row's. A snapshot expects nothing. For an update of price from 10 to 12:
//
//	the row has 10    Applies
//	the row has 12    AlreadyApplied
//	the row has 11    OldValuesDiffer
//	there is no row   RowMissing
//
// oldValuesDiffer is called only if the outcome depends on it, and so only for a live row.
// It must return false for a change without old values.
func Check(op table.Op, found Found, oldValuesDiffer func() bool) Outcome {
	switch {
	case found.UpToDate, op == table.Delete && !found.Live:
		return AlreadyApplied
	case op == table.Insert && found.Live && !found.MayBeDeleted:
		return RowExists
	case op == table.Insert, op == Snapshot:
		return Applies
	case !found.Live:
		return RowMissing
	case oldValuesDiffer():
		return OldValuesDiffer
	}
	return Applies
}
