package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/machine"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/warehouse"
)

// TableStatus is how one table of a schema came out.
type TableStatus string

// The statuses are those of "--format stats".
const (
	// TableEqual needed no change, and TableDifferent does or, after a sync, did.
	TableEqual     TableStatus = "equal"
	TableDifferent TableStatus = "different"
	// TableOnlyOld and TableOnlyNew come from [DiffTables], which does not read them.
	TableOnlyOld TableStatus = "only_old"
	TableOnlyNew TableStatus = "only_new"
	// TableCreated and TableOnlyTarget come from [SyncTables], which leaves the latter alone.
	TableCreated    TableStatus = "created"
	TableOnlyTarget TableStatus = "only_target"
	TableFailed     TableStatus = "failed"
)

// TableResult is one table's part in a run over a schema.
type TableResult struct {
	// Name has no schema.
	Name   string
	Status TableStatus
	// Result is set for a table that was read, and only its Stats by [DiffTables].
	Result
	// Err is set for TableFailed.
	Err error
}

// schemaRun is what DiffTables and SyncTables share.
type schemaRun struct {
	options DiffOptions
	schemas [2]*open.Schema
	pairs   []warehouse.Pair
	// columns is nil unless an option names some.
	columns warehouse.Columns
	results []TableResult
}

// checkForMany refuses the options that describe one table.
func (o DiffOptions) checkForMany() error {
	switch {
	case len(o.Key) > 0:
		return errors.New("--key is for one table, and with * each has its own; leave it out. A table without a primary key takes one run by itself with -k, which sync remembers")
	case len(o.Columns) > 0:
		return errors.New("--columns is for one table; with *, leave columns out with --ignore")
	case len(o.Rename) > 0:
		return errors.New("--rename is for one table; name that table in a run of its own")
	}
	return nil
}

func newSchemaRun(ctx context.Context, addresses, sides [2]string, options DiffOptions) (_ *schemaRun, err error) {
	r := &schemaRun{options: options}
	r.options.Notify = serialised(options.Notify)
	var requests [2]open.Request
	for i, side := range sides {
		if _, _, err := address.ParseDatabase(addresses[i]); err != nil {
			return nil, fmt.Errorf("the %s side: %w", side, err)
		}
		requests[i] = open.Request{Address: addresses[i], Side: side, Wait: options.Resources.waiting(r.options.Notify)}
		if !address.NamesEveryTable(addresses[i]) {
			return nil, fmt.Errorf("the %s side is one table, and the other is many; end both in #* or #schema.*, as in 'shop.db#*'", side)
		}
	}
	for i, side := range sides {
		if r.schemas[i], err = open.List(ctx, requests[i], side == "target"); err != nil {
			return nil, err
		}
	}
	r.pairs = warehouse.Pairs(r.schemas[0], r.schemas[1])
	var names [2][]address.TableName
	for _, pair := range r.pairs {
		r.results = append(r.results, TableResult{Name: pair.Name()})
		names[0] = append(names[0], pair.First)
		names[1] = append(names[1], pair.Second)
	}
	for i, side := range sides {
		if side == "target" || slices.ContainsFunc(names[i], func(name address.TableName) bool { return name.Name != "" }) {
			continue
		}
		empty := fmt.Sprintf("%s (%s) has no tables; check the database, the schema and the user's rights", r.schemas[i].Name, side)
		if side == "source" || len(r.pairs) == 0 {
			return nil, errors.New(empty)
		}
		r.options.Notify(empty)
	}
	return r, r.describeColumns(ctx, requests, names)
}

// noteVirtual names the tables that are left out although they may hold rows.
func (r *schemaRun) noteVirtual() {
	var names []string
	for _, name := range slices.Concat(r.schemas[0].Virtual, r.schemas[1].Virtual) {
		if !slices.ContainsFunc(r.pairs, func(pair warehouse.Pair) bool { return pair.First == name || pair.Second == name }) {
			names = append(names, name.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		r.options.Notify(name + ": it is a virtual table, which * leaves out; name it in a run of its own")
	}
}

func (r *schemaRun) describeColumns(ctx context.Context, requests [2]open.Request, names [2][]address.TableName) error {
	o := r.options
	if len(o.Ignore)+len(o.Types)+len(o.Tolerances) == 0 {
		return nil
	}
	r.columns = make(warehouse.Columns, len(r.pairs))
	for i, request := range requests {
		if err := r.columns.Add(ctx, request, names[i]); err != nil {
			return err
		}
	}
	return cmp.Or(r.columns.Check("ignore", o.Ignore), r.columns.Check("type", slices.Sorted(maps.Keys(o.Types))),
		r.columns.Check("tolerance", slices.Sorted(maps.Keys(o.Tolerances))))
}

// optionsFor keeps the names of those columns that a table has, and puts the table's name before its notes.
func (r *schemaRun) optionsFor(place int) DiffOptions {
	o := r.options
	o.Notify = func(note string) { r.options.Notify(r.pairs[place].Name() + ": " + note) }
	lacks := func(name string) bool { return !r.columns.Has(place, name) }
	o.Ignore = slices.DeleteFunc(slices.Clone(o.Ignore), lacks)
	o.Types = without(o.Types, lacks)
	o.Tolerances = without(o.Tolerances, lacks)
	return o
}

func without[T any](settings map[string]T, drop func(name string) bool) map[string]T {
	kept := maps.Clone(settings)
	maps.DeleteFunc(kept, func(name string, _ T) bool { return drop(name) })
	return kept
}

// each runs so many pieces of work, up to most at once, each with its share of the memory.
func (r *schemaRun) each(pieces, most int, work func(piece int)) {
	const (
		// Each piece holds two connections.
		mostAtOnce = 8
		// With less, tables would spill that need not.
		leastShare = 4 * leastMemory
	)
	resources := &r.options.Resources
	memory := machine.Affordable(cmp.Or(resources.Memory, defaultMemory))
	lanes := max(min(pieces, most, mostAtOnce, cmp.Or(resources.Workers, runtime.GOMAXPROCS(0)), int(memory/leastShare)), 1)
	if lanes > 1 {
		resources.Memory = memory / int64(lanes)
	}
	var running errgroup.Group
	running.SetLimit(lanes)
	for piece := range pieces {
		running.Go(func() error {
			work(piece)
			return nil
		})
	}
	_ = running.Wait() // no piece returns an error
}

func (r *schemaRun) record(place int, result Result, err error) {
	own := &r.results[place]
	result.Target = own.Target
	if errors.Is(err, layout.ErrNoKey) {
		err = errors.New("no key is known; give the table a primary key, or sync it once by itself with -k, which the target remembers")
	}
	own.Result = result
	switch {
	case err != nil:
		own.Status = TableFailed
		own.Result = Result{Target: result.Target}
		own.Err = err
	case result.Created:
		own.Status = TableCreated
	case result.Stats.Equal():
		own.Status = TableEqual
	default:
		own.Status = TableDifferent
	}
}

// failures joins the errors of the tables.
func (r *schemaRun) failures() error {
	var errs []error
	for _, result := range r.results {
		errs = append(errs, result.Err)
	}
	return errors.Join(errs...)
}
