package layout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// The values of --deletes.
const (
	applyDeletes  = state.ApplyDeletes
	IgnoreDeletes = state.IgnoreDeletes
	FlagDeletes   = state.FlagDeletes
)

// DeletePolicies are the values of --deletes.
var DeletePolicies = []string{applyDeletes, IgnoreDeletes, FlagDeletes}

// Options are the flags of sync and apply. Zero values mean the defaults.
type Options struct {
	Equality  equality.Options
	Limits    spill.Limits
	CacheSize int64
	Notify    func(string)

	SCD   int
	Track []string
	// History has the names that were given, and not the open end.
	History       state.History
	OpenEnd, AsOf time.Time
	Deletes       string
	HashColumn    string
	MaxDeletes    string
	// ByColumn is the source's column of --by column. The target stores it and keeps it current, even if it is not compared.
	ByColumn string
	// Capture commits with the rows. A run without one drops the stored one, which its writes void.
	Capture state.Capture

	// Captured, if set, gives the Capture of a feed that is a log, once it has been read.
	Captured func() state.Capture
	// LoggedTable is the table whose log that is.
	LoggedTable *engine.Table
	// Rejects, if set, takes the records of a feed that cannot be used.
	Rejects io.Writer
	// Record, if set, gets the changes to a mirror just before they are written. What it writes commits with them.
	Record func(context.Context, *stream.Journal) error

	AddColumns, DryRun, Reconcile, Reset bool
	// Force is the user's --force. It lifts the checks for conflicts, and those for a run that looks like a mistake.
	Force bool
	// WritesReplica is a --force that outlasts the first pass. It only allows a target that the server's own replication feeds.
	WritesReplica bool
	// Whole vouches for an input that lacks its last line end.
	Whole bool

	// Partial is set for a run that does not see every row of the target.
	Partial bool
	// Stated is set for a change file, or a feed that is no log.
	Stated bool
	// CopiesDown is set for such a feed, whose rows keep their cells in the columns that it lacks.
	CopiesDown bool
}

// IsComparison reports whether the run compares the target with a table, and is not given its changes by a file, a feed or a log.
func (o *Options) IsComparison() bool { return !o.Stated && o.Captured == nil }

// Check fails for options that are wrong whatever the tables are.
func (o *Options) Check() error {
	_, err := ParseDeleteLimit(o.MaxDeletes)
	switch {
	case o.SCD < 0 || o.SCD > 3:
		return fmt.Errorf("--scd %d is unknown; give 1 for a mirror, 2 for a row for each version, or 3 for previous values", o.SCD)
	case o.Deletes != "" && !slices.Contains(DeletePolicies, o.Deletes):
		return fmt.Errorf("unknown --deletes %q; %s", o.Deletes, display.Suggest(o.Deletes, DeletePolicies))
	case o.SCD < 2 && len(o.Track) > 0:
		return errors.New("--track needs history; add --scd 2 or --scd 3")
	case o.SCD != 2 && (o.History != state.History{} || !o.OpenEnd.IsZero()):
		return errors.New("--history-columns, --surrogate-key and --open-end are for versions; add --scd 2")
	case !o.OpenEnd.IsZero() && (!o.OpenEnd.After(time.Now()) || !o.OpenEnd.After(o.AsOf)):
		return errors.New("--open-end must be later than any version; give a date such as 9999-12-31")
	}
	return err
}
