package database

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/target"
)

// inserter loads new rows straight into the table, each completed by a target.Completer.
type inserter struct {
	*plan.Plan
	table *lockedTable
	// closed is in the order of the actions' numbers.
	closed []closedVersions
	// lastSurrogate is the highest surrogate key so far.
	lastSurrogate int64
	// each gives the actions of a span.
	each func(ctx context.Context, span plan.Span, visit func(number int64, a plan.Action) error) error
}

func (w *tableWrite) newInserter(ctx context.Context, p *plan.Plan) (ins *inserter, err error) {
	ins = &inserter{Plan: p, table: w.lockedTable, each: p.Actions.Each}
	if p.Surrogate != mapping.None {
		ins.lastSurrogate, err = w.lastSurrogate(ctx, p)
	}
	return ins, err
}

func (w *tableWrite) insertSteps(ctx context.Context, p *plan.Plan) (steps []step, err error) {
	if p.Actions.Count(plan.Inserts...) == 0 || w.preloaded != nil {
		return nil, nil
	}
	ins, err := w.newInserter(ctx, p)
	if err != nil {
		return nil, err
	}
	counts := p.Actions.Counts
	if err := w.checkScope(ctx, p); err != nil {
		return nil, err
	}
	if counts[plan.Reopen] > 0 {
		if err := ins.readClosedVersions(ctx); err != nil {
			return nil, err
		}
	}
	// readBack needs the inserter of the table's own plan. Later calls are for plans that remedies derive.
	if w.inserter == nil {
		w.inserter = ins
	}
	for _, op := range plan.Inserts {
		if counts[op] > 0 {
			steps = append(steps, step{p.Actions.Whole(op), ins.load})
		}
	}
	return steps, nil
}

// lastSurrogate returns the highest surrogate key that was ever given out.
func (w *tableWrite) lastSurrogate(ctx context.Context, p *plan.Plan) (int64, error) {
	column := &p.Columns[p.Surrogate].Column
	if err := target.CheckSurrogate(p.Mapping); err != nil {
		return 0, err
	}
	highest, err := engine.One(ctx, w.writer, "SELECT COALESCE(MAX("+w.dialect.Quote(column.Name)+"), 0) FROM "+w.from, 1)
	if err != nil {
		return 0, err
	}
	inTable := mapping.Cell{Text: []byte(highest[0])}.Number(&mapping.PlainColumn)
	return max(inTable, w.givenSurrogate, p.Settings.History.LastSurrogate), nil
}

// load inserts the rows of a span.
//
// The last columns may be carried ones, which the source does not fill. Rows that have no value in any of those are
// loaded without naming them, so that they get their defaults. That is not done for the next version of a
// current row, which keeps the NULLs of the version before it.
func (ins *inserter) load(ctx context.Context, span plan.Span) error {
	if ins.IsKeyless() {
		return ins.loadSome(ctx, span, ins.Address, func(*record.Record) bool { return true })
	}
	all := len(ins.Columns)
	required := ins.requiredColumns()
	isNextVersion := span.Op == plan.Insert && ins.Settings.SCD == 2
	if required == all || isNextVersion {
		return ins.table.writer.Load(ctx, ins.table.from, ins.EngineColumns(ins.All()), ins.rows(span))
	}
	// NULL is an empty field, so carried cells that are all NULL are nothing but their delimiters.
	hasSpareValues := func(row *record.Record) bool { return len(row.Fields(required, all)) >= all-required }
	if err := ins.loadSome(ctx, span, required, func(row *record.Record) bool { return !hasSpareValues(row) }); err != nil {
		return err
	}
	return ins.loadSome(ctx, span, all, hasSpareValues)
}

// requiredColumns counts the columns before the carried ones at the end.
func (ins *inserter) requiredColumns() int {
	carried := ins.Carried()
	count := len(ins.Columns)
	for slices.Contains(carried, count-1) {
		count--
	}
	return count
}

// loadSome inserts the first so many columns of the picked rows of a span.
func (ins *inserter) loadSome(ctx context.Context, span plan.Span, width int, picks func(*record.Record) bool) error {
	row := record.New(&ins.Info.Layout)
	columns := ins.EngineColumns(ins.All()[:width])
	return ins.table.writer.Load(ctx, ins.table.from, columns, func(ctx context.Context, emit func([]byte) error) error {
		return ins.rows(span)(ctx, func(raw []byte) error {
			row.Load(raw)
			if !picks(row) {
				return nil
			}
			return emit(row.Fields(0, width))
		})
	})
}

// rows returns a producer of a span's rows as they are to be stored. A row gets the same surrogate key on every attempt.
func (ins *inserter) rows(span plan.Span) func(context.Context, func([]byte) error) error {
	firstSurrogate := ins.lastSurrogate + 1 + ins.Actions.Count(plan.Inserts[:slices.Index(plan.Inserts, span.Op)]...)
	return func(ctx context.Context, emit func([]byte) error) error {
		completer := target.NewCompleter(ins.Mapping)
		return ins.each(ctx, span, func(number int64, a plan.Action) error {
			var earlier target.ClosedVersions
			if span.Op == plan.Reopen {
				earlier = ins.closedVersionsOf(number)
			}
			line, err := completer.Complete(a.Row, earlier, firstSurrogate+number)
			if err != nil {
				return err
			}
			return emit(line)
		})
	}
}
