package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/amount"
	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/private"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Diff opens two tables and pairs their columns. Their rows are read and
// compared when the Changes are used, for which ctx must still be alive.
func Diff(ctx context.Context, spec Spec) (*Changes, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	changes := newChanges(ctx, spec)
	if err := changes.diff(spec); err != nil {
		_ = changes.Close()
		return nil, err
	}
	terms := &changes.stream.Shape.Terms
	terms.AddWhere(spec.Where)
	terms.Add(stream.ScopeLabel, spec.From.describeQuery("old"), spec.To.describeQuery("new"))
	// A run over a schema judges its tables together.
	if !spec.isOfSchema {
		changes.stream.Shape.MaxChanges = spec.changeLimit()
	}
	return changes, nil
}

func (c *Changes) diff(spec Spec) error {
	oldSide, newSide := spec.Command.Sides()
	oldRequest := spec.request(spec.From, oldSide, c.notify, c.limits)
	newRequest := spec.request(spec.To, newSide, c.notify, c.limits)
	if oldRequest.ReadsStdin() && newRequest.ReadsStdin() {
		return errors.New("both tables are standard input; name a file or a pipe for one of them")
	}
	if spec.Where != "" && (!oldRequest.InDatabase() || !newRequest.InDatabase()) {
		return errWhereWithFile
	}
	pair, err := c.openPair([2]open.Request{oldRequest, newRequest}, spec)
	if err != nil {
		return err
	}
	return c.compare(pair, spec)
}

// open opens a table that Close will close.
func (c *Changes) open(request open.Request) (source.Table, error) {
	opened, err := open.Table(c.ctx, request)
	if err != nil {
		return nil, err
	}
	c.tables = append(c.tables, opened)
	return opened, nil
}

func (c *Changes) compare(pair openedPair, spec Spec) error {
	older := pair.tables[equality.Old]
	newer := pair.tables[equality.New]
	if err := diff.CheckHiddenSheets(older.Info(), newer.Info()); err != nil {
		return err
	}
	rules := pair.rules.Comparison(spec.Rules)
	diff.DropRowVersions(older, newer, slices.Concat(rules.Key, rules.Columns, rules.Ignore), c.notify)
	diff.ApplyStoredState(c.ctx, older, newer, pair.states, c.notify)
	masked, err := pair.rules.Tables(pair.tables)
	if err != nil {
		return err
	}
	older = masked[equality.Old]
	newer = masked[equality.New]
	// A repair hands the rows on to a sync, which reads each column as its own kind.
	if spec.Command == CommandDiff {
		diff.Adapt(older, newer, rules.Rename)
	}
	plan, err := c.newPlan(pair, older.Info(), newer.Info(), rules, spec)
	if err != nil {
		return err
	}
	for side, stored := range pair.states {
		if stored != nil {
			plan.SetKnownCurrencies(equality.Side(side), stored.Currencies)
		}
	}
	c.plan = plan
	plan.Shape.Terms.Add(privateLabel, pair.rules.Describe()...)
	wantsHints := spec.Notify != nil
	if wantsHints && !plan.Keyed() {
		c.notify(keyHint(plan.LikelyKey()))
	}
	shared, err := c.skipSharedFiles(pair.tables, spec)
	if err != nil {
		return err
	}
	c.amounts = amount.New(plan, older, amount.Options{Rules: rules, IsOff: spec.SkipsSums, IsMoving: spec.Recheck > 0, SkipsFiles: shared.Files > 0})
	finding, sorting := spec.splitMemory(c.limits)
	compared := [2]source.Table{older, newer}
	// A masked table has other cells than it stores.
	if pair.rules == (private.Sides{}) {
		compared = c.pairStored(compared, spec, finding)
	}
	choice, err := diff.Choose(c.ctx, compared, plan, diff.Options{
		Strategy: spec.Strategy,
		Compare:  spec.Compare,
		Local:    local.Options{Limits: finding, CacheSize: machine.CacheSize() / 2, Unchanged: spec.Unchanged, Watch: c.amounts.Read},
	})
	if err != nil {
		return err
	}
	if c.dropped != nil {
		choice.Stream = withUnchanged(choice.Stream, c.dropped)
	}
	choice = withSharedFiles(choice, shared)
	c.stream = choice.Stream
	c.explanation = Explanation{Strategy: choice.Stream.Strategy, Reason: choice.Reason, SQL: choice.SQL}
	if spec.Recheck > 0 {
		c.recheck(masked, pair.states, plan, spec)
	}
	if wantsHints {
		c.stream = plan.WithHints(c.stream, c.notify)
	}
	if spec.Sort {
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

// describeQuery returns "" unless the table is a query.
func (t Table) describeQuery(side string) string {
	database, _, _ := address.ParseDatabase(t.Address)
	if database.Query == "" || t.isSupplied() {
		return ""
	}
	oneLine := strings.Join(strings.Fields(database.Query), " ")
	return "the " + side + " table is (" + address.HidePasswords(oneLine) + ")"
}
