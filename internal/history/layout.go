package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/value"
)

var (
	ownNames = Names{From: "valid_from", To: "valid_to", Current: "is_current", Version: "row_version"}
	dbtNames = Names{From: "dbt_valid_from", To: "dbt_valid_to", Current: ownNames.Current, Version: ownNames.Version}
	// dbtBookkeeping are the other columns that dbt fills.
	dbtBookkeeping = []string{"dbt_scd_id", "dbt_updated_at"}
)

// dbtIsDeleted is true in a version that records a delete.
const dbtIsDeleted = "dbt_is_deleted"

var errNoHistory = errors.New("it lacks the columns valid_from and valid_to of a history; name its own with --history-columns from=…,to=…")

// Needed returns the names that may describe a version, before the table is known.
func (n Names) Needed() []string {
	return []string{cmp.Or(n.From, ownNames.From), cmp.Or(n.To, ownNames.To), cmp.Or(n.Current, ownNames.Current), cmp.Or(n.Version, ownNames.Version)}
}

// columnNames are as the table writes them. One that it lacks is empty.
type columnNames struct {
	Names
	key                  []string
	isDeleted, deletedAt string
	// bookkeeping are columns that differ between any two versions, and so are not compared.
	bookkeeping []string
}

// describing returns the columns that say when a version holds.
func (n columnNames) describing() []string {
	all := []string{n.From, n.To, n.Current, n.Version, n.isDeleted, n.deletedAt}
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// ownName returns the table's column of a name, or "".
func ownName(info *source.Info, name string) string {
	names := source.Names(info.Columns)
	if i := source.FindName(name, names); i >= 0 && name != "" {
		return names[i]
	}
	return ""
}

func findColumns(info *source.Info, stored *state.State, options Options) (names columnNames, err error) {
	usual := ownNames
	bookkeeping := dbtBookkeeping
	switch {
	case stored != nil:
		usual = Names{From: stored.History.From, To: stored.History.To, Current: stored.History.Current, Version: stored.History.Version}
		bookkeeping = slices.Concat(bookkeeping, stored.Managed())
		if stored.HasFlags {
			names.deletedAt = ownName(info, state.DeletedAt)
		}
	case ownName(info, ownNames.From) == "" && ownName(info, dbtNames.From) != "":
		usual = dbtNames
	}
	if names.Names, err = chooseNames(info, options.Names, usual); err != nil {
		return names, err
	}
	names.isDeleted = ownName(info, dbtIsDeleted)
	if names.key, err = chooseKey(info, names, stored, options); err != nil {
		return names, err
	}
	for _, name := range bookkeeping {
		if own := ownName(info, name); own != "" && !slices.Contains(names.key, own) {
			names.bookkeeping = append(names.bookkeeping, own)
		}
	}
	return names, nil
}

func chooseNames(info *source.Info, given, usual Names) (Names, error) {
	named := []string{given.From, given.To, given.Current, given.Version}
	for _, name := range named {
		if name != "" && ownName(info, name) == "" {
			return Names{}, fmt.Errorf("it has no column %q, which --history-columns names; %s", name, display.Suggest(name, source.Names(info.Columns)))
		}
	}
	chosen := Names{
		From:    ownName(info, cmp.Or(given.From, usual.From)),
		To:      ownName(info, cmp.Or(given.To, usual.To)),
		Current: ownName(info, cmp.Or(given.Current, usual.Current)),
		Version: ownName(info, cmp.Or(given.Version, usual.Version)),
	}
	if chosen.From == "" || chosen.To == "" {
		return Names{}, errNoHistory
	}
	all := columnNames{Names: chosen}.describing()
	for i, name := range all {
		if slices.Contains(all[:i], name) {
			return Names{}, fmt.Errorf("its column %q would have two jobs; give each part of --history-columns a column of its own", name)
		}
	}
	return chosen, nil
}

// chooseKey takes the first there is of -k, the stored key, a primary key without its part that tells versions
// apart, and the columns of the key to read. Any other primary key is a surrogate, by which no history has a fault.
func chooseKey(info *source.Info, names columnNames, stored *state.State, options Options) ([]string, error) {
	describing := names.describing()
	isDescribing := func(name string) bool { return slices.Contains(describing, name) }
	given := options.Key
	if len(given) == 0 && stored != nil {
		given = stored.Key
	}
	isUnfit := func(name string) bool { return ownName(info, name) == "" || isDescribing(ownName(info, name)) }
	if len(given) == 0 && !slices.ContainsFunc(options.LikelyKey, isUnfit) {
		given = options.LikelyKey
	}
	if len(given) == 0 && slices.ContainsFunc(info.Key, isDescribing) {
		given = slices.DeleteFunc(slices.Clone(info.Key), isDescribing)
	}
	if len(given) == 0 {
		given = slices.Sorted(maps.Keys(options.Only))
	}
	if len(given) == 0 && !options.needsNoKey {
		return nil, errors.New("no key is known; name the columns that all versions of a row share with -k")
	}
	var key []string
	for _, name := range given {
		own := ownName(info, name)
		switch {
		case own == "":
			return nil, fmt.Errorf("it has no column %q for the key; %s", name, display.Suggest(name, source.Names(info.Columns)))
		case isDescribing(own):
			return nil, fmt.Errorf("%q tells versions apart, and so is no part of their key; name only the columns that all versions of a row share", own)
		}
		key = append(key, own)
	}
	return key, nil
}

// none is the index of a column that the table lacks.
const none = -1

// layout says where the records have the columns that describe a version, and how to read those.
type layout struct {
	from, to, current, number int
	isDeleted, deletedAt      int
	// openFrom is the earliest end that stands for none.
	openFrom time.Time
	// inclusiveEnds is nil if only the versions can tell.
	inclusiveEnds *bool
	// mayCountFromZero is set for a table whose numbers rowdrift did not give.
	mayCountFromZero bool
}

func (l layout) mayHaveInclusiveEnds() bool { return l.inclusiveEnds == nil || *l.inclusiveEnds }

func newLayout(info *source.Info, names columnNames, stored *state.State, options Options) layout {
	index := func(name string) int {
		if name == "" {
			return none
		}
		return slices.Index(source.Names(info.Columns), name)
	}
	l := layout{
		from: index(names.From), to: index(names.To), current: index(names.Current), number: index(names.Version),
		isDeleted: index(names.isDeleted), deletedAt: index(names.deletedAt),
		openFrom: openFrom(stored, options.OpenEnd), inclusiveEnds: options.InclusiveEnds, mayCountFromZero: stored == nil,
	}
	if l.inclusiveEnds == nil && (stored != nil || source.NamesAlike(names.To, dbtNames.To)) {
		l.inclusiveEnds = new(false)
	}
	return l
}

// openFrom agrees with sync on a table that has a state. For others it allows
// for the far dates in common use, of which 2099-12-31 is the nearest.
func openFrom(stored *state.State, given time.Time) time.Time {
	var history state.History
	switch {
	case !given.IsZero():
		history.OpenEnd = string(value.AppendTimestamp(nil, given.UTC()))
	case stored != nil:
		history = stored.History
	default:
		return time.Date(2099, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	open, _ := value.ParseTime([]byte(history.OpenFrom())) // it was made of a time
	return open
}
