package write

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/state"
)

// databaseOf finds the table behind a target, which may be tied to others.
func databaseOf(target Target) (*database, bool) {
	if tied, ok := target.(*member); ok {
		return tied.database, true
	}
	d, ok := target.(*database)
	return d, ok
}

// Followed returns how far a target has followed its source. A log would not bring back the
// rows of a table that was dropped or emptied, so its position is void then.
func Followed(ctx context.Context, target Target) (state.Capture, error) {
	stored := Stored(target).Capture
	switch d, inDatabase := databaseOf(target); {
	case !inDatabase:
	case !d.Exists:
		left, err := state.Load(ctx, d.writer, d.Name)
		if err != nil {
			return stored, d.Info.ErrorAt(0, err)
		} else if left != nil {
			return left.Capture.Void(), nil
		}
	case stored.HasRows:
		if hasRows, err := d.hasRows(ctx); err != nil {
			return stored, d.Info.ErrorAt(0, err)
		} else if !hasRows {
			return stored.Void(), nil
		}
	}
	return stored, nil
}

// CheckSettings fails for options that contradict what is stored about a target that follows a log.
func CheckSettings(target Target, options layout.Options) error {
	found := target.Describe()
	if Stored(target).Capture.By != state.ByLog {
		return nil
	}
	if _, err := options.Settle(found); err != nil {
		return found.Info.ErrorAt(0, err)
	}
	return nil
}

func (d *database) hasRows(ctx context.Context) (bool, error) {
	rows, err := engine.All(ctx, d.writer, d.dialect.Traits().Limit("SELECT 1 FROM "+d.from, 1), 1)
	return len(rows) > 0, err
}

// Locked returns the session that holds a target's lock, and the table's name. The session is nil for a file or a cluster.
func Locked(target Target) (engine.Writer, address.TableName) {
	d, inDatabase := databaseOf(target)
	if !inDatabase {
		return nil, address.TableName{}
	}
	return d.writer, d.Name
}
