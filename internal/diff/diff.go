// Package diff chooses how to compare two tables.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/diff/pushdown"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

const (
	byAuto     = "auto"
	byLocal    = "local"
	byUnion    = "union"
	byJoin     = "join"
	byChecksum = "checksum"
)

// Strategies and Comparisons are the values of --strategy and --compare.
var (
	Strategies  = []string{byAuto, byLocal, byUnion, byJoin, byChecksum}
	Comparisons = []string{string(pushdown.ByColumns), string(pushdown.ByConcat), string(pushdown.ByHash)}
)

// Options choose a strategy, and tune it. Empty names mean the defaults.
type Options struct {
	Strategy, Compare string
	Local             local.Options
}

// Check fails for names that Choose does not know.
func (o Options) Check() error {
	switch {
	case o.Strategy != "" && !slices.Contains(Strategies, o.Strategy):
		return fmt.Errorf("unknown --strategy %q; %s", o.Strategy, display.Suggest(o.Strategy, Strategies))
	case o.Compare != "" && !slices.Contains(Comparisons, o.Compare):
		return fmt.Errorf("unknown --compare %q; %s", o.Compare, display.Suggest(o.Compare, Comparisons))
	case o.Compare != "" && !slices.Contains([]string{"", byAuto, byJoin}, o.Strategy):
		return fmt.Errorf("--compare is for --strategy join, not %s; leave one of them out", o.Strategy)
	}
	return nil
}

// Choice is a strategy that is ready to run, and why it was chosen.
type Choice struct {
	Stream stream.Stream
	Reason string
	SQL    []string
}

type planner struct {
	Options
	tables [2]source.Table
	plan   *equality.Plan
}

// Choose plans a comparison. It may probe a server, but reads no rows.
func Choose(ctx context.Context, tables [2]source.Table, plan *equality.Plan, options Options) (Choice, error) {
	_, oldIsServed := tables[equality.Old].(*engine.Table)
	_, newIsServed := tables[equality.New].(*engine.Table)
	options.Local.Early = oldIsServed && newIsServed
	p := planner{options, tables, plan}
	for side, shape := range []*stream.Side{&plan.Shape.Before, &plan.Shape.After} {
		if t, ok := tables[side].(*engine.Table); ok {
			shape.Dialect = t.Session.Dialect().Traits().Script
			if t.Name.Name != "" {
				shape.Table = []string{t.Name.Schema, t.Name.Name}
				shape.Script = t.ForScript()
			}
		}
	}
	forced := cmp.Or(options.Strategy, byAuto) != byAuto
	if options.Strategy == byLocal {
		return p.local("--strategy says so"), nil
	}
	// A server may only rule out rows that are surely equal, and knows of none. So every strategy comes down to this one.
	if slices.ContainsFunc(tables[:], isMasked) {
		return p.local("a masked column can only be compared here"), nil
	}
	choice, err := p.pushDown(ctx, forced)
	unable, isUnable := errors.AsType[pushdown.Unable](err)
	switch {
	case isUnable && forced:
		return Choice{}, fmt.Errorf("--strategy %s cannot be used: %w; leave out --strategy, or use --strategy local", options.Strategy, unable)
	case isUnable:
		return p.local(string(unable)), nil
	}
	return choice, err
}

func isMasked(t source.Table) bool {
	inDatabase, ok := t.(*engine.Table)
	return ok && len(inDatabase.Masks.Stored) > 0
}

func (p planner) local(reason string) Choice {
	choice := Choice{Stream: local.Diff(p.tables[equality.Old], p.tables[equality.New], p.plan, p.Local), Reason: reason}
	for _, t := range p.tables {
		if inDatabase, ok := t.(*engine.Table); ok {
			query, _ := inDatabase.SelectRows("")
			choice.SQL = append(choice.SQL, query)
		}
	}
	return choice
}

func (p planner) pushDown(ctx context.Context, forced bool) (Choice, error) {
	var tables [2]*engine.Table
	for side, t := range p.tables {
		var ok bool
		if tables[side], ok = t.(*engine.Table); !ok {
			return Choice{}, pushdown.Unable(t.Info().Name + " is not in a database")
		}
	}
	comparison, err := pushdown.New(tables, p.plan, p.Local)
	if err != nil {
		return Choice{}, err
	}
	name := p.Strategy
	reason := "--strategy says so"
	if !forced {
		name, reason = p.fastest(tables, comparison)
	}
	var strategy pushdown.Strategy
	switch name {
	case byUnion:
		strategy, err = comparison.Union()
	case byJoin:
		strategy, err = comparison.Join(ctx, cmp.Or(pushdown.Payload(p.Compare), pushdown.ByColumns), !forced && p.Compare == "")
	case byChecksum:
		strategy, err = comparison.Checksum(ctx)
	default:
		return p.local(reason), nil
	}
	return Choice{Stream: strategy.Stream, Reason: reason, SQL: strategy.SQL}, err
}

// fastest follows the measurements in docs/benchmarks.md.
func (p planner) fastest(tables [2]*engine.Table, comparison *pushdown.Comparison) (name, reason string) {
	traits := tables[equality.Old].Session.Dialect().Traits()
	_, apart := comparison.Together()
	switch {
	case p.Compare != "" && apart == nil:
		return byJoin, "--compare asks for a join"
	case p.Local.Unchanged:
		return byLocal, "--unchanged needs every row"
	case comparison.KeysNeedReading():
		return byLocal, "only the rules applied here can tell which keys repeat"
	case comparison.InCluster() && !p.plan.Keyed():
		return byUnion, "one cluster holds both tables, and without a key there is no join"
	case apart == nil && !p.plan.Keyed():
		return byLocal, "without a key there is no join, and reading both tables is faster than a union"
	case apart == nil && traits.JoinsFast:
		return byJoin, "one connection reaches both tables, and on " + traits.Name + " a join is the fastest"
	case apart == nil:
		return byLocal, "on " + traits.Name + " reading both tables is faster than a join or a union"
	case traits.Embedded || tables[equality.New].Session.Dialect().Traits().Embedded:
		return byLocal, "a database file is read faster than it is checksummed"
	case tables[equality.Old].Name.Name == "" || tables[equality.New].Name.Name == "":
		return byLocal, "checksums would run the query several times"
	}
	return byChecksum, "the tables are on different connections, so sums of digests travel instead of rows"
}
