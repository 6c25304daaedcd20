package database

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/target"
)

// transaction is one Commit.
type transaction struct {
	writer engine.Writer
	keys   []engine.ForeignKey
	// writes has an entry for each of the target's tables.
	writes []*tableWrite
	// stages numbers the staging tables of a table that is written by itself, once it needs several of a kind.
	stages int
}

// tableWrite is one table's part in a transaction.
type tableWrite struct {
	*lockedTable
	// index is the table's among those of the target.
	index int
	// plan is nil for a table that is left alone.
	plan *plan.Plan
	// closing are the statements that follow the rows.
	closing []string
	// inserter is set once the plan's steps are made.
	inserter *inserter
	// takesNoStandIn names a unique column that could not be given temporary values.
	takesNoStandIn string
}

func (w *tableWrite) failed(err error) error { return &target.TableError{Index: w.index, Err: err} }

// Commit fulfils target.Target.
func (t *Target) Commit(ctx context.Context, plans []*plan.Plan) (target.Receipt, error) {
	tx := &transaction{writer: t.writer, keys: t.keys}
	for i, d := range t.tables {
		tx.writes = append(tx.writes, &tableWrite{lockedTable: d, index: i, plan: plans[i]})
	}
	receipt := target.Receipt{NeedsRepair: tx.changesReferencedValues()}
	if receipt.NeedsRepair {
		tx.voidPositions()
	}
	return receipt, tx.run(ctx)
}

func (t *transaction) run(ctx context.Context) error {
	writing := slices.DeleteFunc(t.parentsFirst(), func(w *tableWrite) bool { return w.plan == nil || !w.plan.ChangesTarget() })
	if len(writing) == 0 {
		return nil
	}
	// Every definition comes before any row, since in some engines it commits.
	for _, w := range writing {
		if err := w.prepare(ctx); err != nil {
			return w.failed(err)
		}
	}
	if err := t.writeRows(ctx, writing); err != nil {
		return err
	}
	for _, w := range writing {
		if err := w.complete(ctx); err != nil {
			return w.failed(err)
		}
	}
	// From here on a cancellation could only hide whether the run took effect.
	return t.writer.Commit(context.WithoutCancel(ctx))
}

// changesReferencedValues reports whether an update writes a column that a tied table refers to.
func (t *transaction) changesReferencedValues() bool {
	return slices.ContainsFunc(t.keys, func(key engine.ForeignKey) bool {
		parent := t.named(key.Parent)
		if parent == nil || parent.plan == nil || parent.plan.Actions.Counts[plan.Update] == 0 {
			return false
		}
		return slices.ContainsFunc(parent.plan.Updated, func(index int) bool { return names(key.Referenced, &parent.plan.Columns[index]) })
	})
}

// voidPositions makes the next run compare whole rows, should the repair not commit.
func (t *transaction) voidPositions() {
	for _, w := range t.writes {
		if w.plan == nil {
			continue
		}
		voided := *w.plan
		voided.State.Capture = voided.State.Capture.Void()
		voided.State.Hash.Version = 0
		w.plan = &voided
	}
}

// parentsFirst puts each table after those that it refers to, except within a cycle.
func (t *transaction) parentsFirst() (ordered []*tableWrite) {
	seen := map[*tableWrite]bool{}
	var visit func(*tableWrite)
	visit = func(w *tableWrite) {
		if w == nil || seen[w] {
			return
		}
		seen[w] = true
		for _, key := range t.keys {
			if key.Child == w.Name {
				visit(t.named(key.Parent))
			}
		}
		ordered = append(ordered, w)
	}
	for _, w := range t.writes {
		visit(w)
	}
	return ordered
}

// named returns nil for a table that is not the target's.
func (t *transaction) named(name address.TableName) *tableWrite {
	for _, w := range t.writes {
		if w.Name == name {
			return w
		}
	}
	return nil
}
