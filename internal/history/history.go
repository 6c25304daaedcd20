// Package history reads a table of versions (SCD 2), whoever wrote it. It never writes to it.
//
// [Open] finds which columns describe a version. The rows are then sorted by key and time, on disk if need be, and
// everything else is a walk over that order which keeps only a version or two: the [checker] finds faults, and the
// [narrator] turns versions into the inserts, updates and deletes that made them.
package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// Names name the columns that describe a version.
type Names struct{ From, To, Current, Version string }

// Options say what a table's state does not, or overrule it.
type Options struct {
	Key []string
	// LikelyKey is the key if none is given or stored, and the table has all its columns.
	LikelyKey []string
	Names     Names
	// OpenEnd, if set, is the earliest end that marks a version as current.
	OpenEnd time.Time
	// InclusiveEnds is nil to have it detected.
	InclusiveEnds *bool
	// Columns, if any, are the only ones compared from version to version, and those in Ignore are not.
	Columns, Ignore []string
	// Only, if set, has the value of each column of the one key to read.
	Only map[string]string
	// SkipsData is set if only the key and the columns that describe a version are needed.
	SkipsData bool
	Limits    spill.Limits
	Notify    func(string)

	needsNoKey bool
}

// History is a table of versions. It can be read once.
type History struct {
	table   source.Table
	info    *source.Info
	options Options
	names   columnNames
	layout  layout
	// plan compares the table with itself, and so a version with the one before.
	plan *equality.Plan
	// only is nil if all keys are read.
	only *keyFilter
	// inclusiveEnds is final once the versions are sorted.
	inclusiveEnds bool
	// longestTick is the longest that lies between two versions of a key, or 0. It is known at the same time.
	longestTick time.Duration
}

// Open prepares to read t, which the caller must close. stored is nil if no sync maintains it.
func Open(ctx context.Context, t source.Table, stored *state.State, options Options) (*History, error) {
	served, isInDatabase := t.(*engine.Table)
	if stored != nil && stored.SCD != 2 {
		// A mirror of somebody's history has a key that tells versions apart, and no history columns on record.
		stored = nil
	}
	if isInDatabase && stored != nil {
		stored.Describe(served)
	} else if stored != nil {
		stored.DescribeInfo(t.Info())
	}
	h := &History{table: t, info: t.Info(), options: options}
	names, err := findColumns(h.info, stored, options)
	if err != nil {
		return nil, h.info.ErrorAt(0, err)
	}
	if isInDatabase && options.SkipsData {
		needed := slices.Concat(names.key, names.describing())
		served.Narrow(func(name string) bool { return !slices.Contains(needed, name) }, "")
	}
	h.names = names
	h.layout = newLayout(h.info, names, stored, options)
	rules := equality.Options{Key: names.key, Columns: options.Columns, Ignore: slices.Concat(options.Ignore, names.describing())}
	if !options.SkipsData {
		rules.Ignore = append(rules.Ignore, names.bookkeeping...)
	}
	if h.plan, err = equality.NewPlan(h.info, h.info, rules); err != nil {
		return nil, err
	}
	if len(options.Only) == 0 {
		return h, nil
	}
	if h.only, err = newKeyFilter(h.info, names.key, options.Only); err != nil {
		return nil, err
	}
	if isInDatabase {
		err = h.only.narrow(ctx, served)
	}
	return h, err
}

// Name is the table's, safe to show.
func (h *History) Name() string { return h.info.Name }

// KeyNames names the columns of the key.
func (h *History) KeyNames() []string { return h.plan.Shape.KeyNames() }

// describeKey formats a key as the command line takes it, safe to show.
func describeKey(names []string, key table.Row) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = display.Text(name) + "=" + describeValue(key[i])
	}
	return strings.Join(parts, " ")
}

func describeValue(v table.Value) string {
	if v.IsNull() {
		return "NULL"
	}
	return display.Text(v.Text())
}

// noteFaults warns that what was shown of a history rests on versions that contradict each other.
func (h *History) noteFaults(count int64) {
	if count > 0 {
		h.options.Notify(fmt.Sprintf("%s: these versions have %s; rowdrift history check lists them", h.Name(), display.Counted(count, "fault")))
	}
}
