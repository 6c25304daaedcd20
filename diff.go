package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// DiffOptions are the flags of "rowdrift diff" that decide what a change is.
// Column names ignore letter case and surrounding spaces, unless that is ambiguous.
type DiffOptions struct {
	// Key names the columns that identify a row. The default is the key that a target
	// remembers, or else a primary key. With none at all, Diff compares the rows as a
	// multiset, which gives only inserts and deletes, and the other calls fail.
	Key []string
	// Columns, if any, are the only ones compared, and those in Ignore are not.
	Columns, Ignore []string
	// Rename pairs columns of the old table with differently named ones of the new.
	Rename map[string]string
	// Trim, IgnoreCase and Normalize relax the comparison of text, in keys too.
	// Normalize ignores the Unicode form, and how lines end within a cell.
	Trim, IgnoreCase, Normalize bool
	// Types says as what kind a column is compared. Text compares spellings.
	Types map[string]table.Kind
	// Tolerance is the distance, such as "0.01", within which numbers outside the
	// key are equal. Tolerances overrides it for some columns.
	Tolerance  string
	Tolerances map[string]string
	// TimePrecision, if set, cuts times to a power of ten from a nanosecond to a second.
	TimePrecision time.Duration
	// Timezone is the zone of timestamps without one. Comparing them with instants needs it.
	Timezone *time.Location
	// ZeroDatesAreNull reads a date whose month or day is 0 as NULL.
	ZeroDatesAreNull bool
	// Unchanged adds the rows that did not change.
	Unchanged bool
	// Sort orders the changes by key.
	Sort bool
	// Where is an SQL condition that scopes both tables, which must be in databases.
	Where string
	// Strategy and Compare say how to find the changes. They never affect which are found.
	Strategy Strategy
	Compare  Compare

	Files     FileOptions
	Resources Resources
	// Notify, if set, hears of guesses that could be wrong, and gets hints. Calls
	// may come from any goroutine, but never overlap.
	Notify func(note string)
}

// Diff opens two tables and pairs their columns. Their rows are read and
// compared when the Changes are used, for which ctx must still be alive.
func Diff(ctx context.Context, older, newer Source, options DiffOptions) (*Changes, error) {
	limits, err := options.Resources.limits()
	if err = cmp.Or(err, options.strategy().Check()); err != nil {
		return nil, err
	}
	changes := &Changes{ctx: ctx, notify: serialised(options.Notify), tempDir: limits.TempDir}
	if err = changes.open(older, newer, options, limits); err == nil {
		err = changes.compare(options, limits)
	}
	if err != nil {
		_ = changes.Close()
		return nil, err
	}
	terms := &changes.stream.Shape.Terms
	terms.AddWhere(options.Where)
	terms.Add(stream.ScopeLabel, older.describeQuery("old"), newer.describeQuery("new"))
	return changes, nil
}

func (o DiffOptions) equality() equality.Options {
	return equality.Options{
		Key: o.Key, Columns: o.Columns, Ignore: o.Ignore, Rename: o.Rename,
		Trim: o.Trim, IgnoreCase: o.IgnoreCase, Normalize: o.Normalize,
		Types: o.Types, Tolerance: o.Tolerance, Tolerances: o.Tolerances,
		TimePrecision: o.TimePrecision, Timezone: o.Timezone, ZeroDatesAreNull: o.ZeroDatesAreNull,
	}
}

// share divides the memory between finding changes and sorting them.
func (o DiffOptions) share(limits spill.Limits) (finding, sorting spill.Limits) {
	sorting = limits.WithMemory(0)
	if o.Sort {
		sorting.Memory = limits.Memory / 3
	}
	return limits.WithMemory(limits.Memory - sorting.Memory), sorting
}

// refuseWhere is for the calls that cannot keep to a scope.
func (o DiffOptions) refuseWhere(call string) error {
	if o.Where == "" {
		return nil
	}
	return errors.New(call + " takes no --where; name a query, as in URL#(select … where …)")
}

var errWhereWithFile = errors.New("--where needs both tables in databases; to filter one side, name a query, as in URL#(select … where …)")

func (c *Changes) open(older, newer Source, options DiffOptions, limits spill.Limits) error {
	requests := []open.Request{options.request(older, "old", c.notify, limits), options.request(newer, "new", c.notify, limits)}
	if requests[0].ReadsStdin() && requests[1].ReadsStdin() {
		return errors.New("both tables are standard input; name a file or a pipe for one of them")
	}
	if options.Where != "" && (!requests[0].InDatabase() || !requests[1].InDatabase()) {
		return errWhereWithFile
	}
	for _, request := range requests {
		t, err := open.Table(c.ctx, request)
		if err != nil {
			return err
		}
		c.tables = append(c.tables, t)
	}
	return nil
}

func (c *Changes) compare(options DiffOptions, limits spill.Limits) error {
	older := c.tables[0]
	newer := c.tables[1]
	if err := diff.CheckHiddenSheets(older.Info(), newer.Info()); err != nil {
		return err
	}
	diff.DropStamps(older, newer, slices.Concat(options.Key, options.Columns, options.Ignore), c.notify)
	if err := diff.FollowState(c.ctx, older, newer, c.notify); err != nil {
		return err
	}
	diff.Adapt(older, newer, options.Rename)
	plan, err := equality.NewPlan(older.Info(), newer.Info(), options.equality())
	if err != nil {
		return err
	}
	if !plan.Keyed() && options.Notify != nil {
		c.notify(keyHint(plan.LikelyKey()))
	}
	finding, sorting := options.share(limits)
	tuning := options.strategy()
	tuning.Local = local.Options{Limits: finding, CacheSize: machine.CacheSize() / 2, Unchanged: options.Unchanged}
	choice, err := diff.Choose(c.ctx, [2]source.Table{older, newer}, plan, tuning)
	if err != nil {
		return err
	}
	c.stream = choice.Stream
	c.explanation = Explanation{Strategy(choice.Stream.Strategy), choice.Reason, choice.SQL}
	if options.Notify != nil {
		c.stream = plan.WithHints(c.stream, c.notify)
	}
	if options.Sort {
		c.stream = c.stream.SortedBy(plan.NewOrder, sorting)
	}
	return nil
}

func keyHint(likely []string) string {
	const noKey = "without a key, an updated row shows as a delete and an insert; "
	if len(likely) == 0 {
		return noKey + "name the columns that identify a row with -k"
	}
	return noKey + "a likely key is -k " + display.ShellWord(strings.Join(likely, ","))
}

func serialised(notify func(string)) func(string) {
	var mutex sync.Mutex
	return func(note string) {
		if notify != nil {
			mutex.Lock()
			defer mutex.Unlock()
			notify(note)
		}
	}
}
