package database

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/target"
)

// transaction is one Commit.
type transaction struct {
	writer engine.Writer
	// keys are the foreign keys between its tables, as far as they are known.
	keys []engine.ForeignKey
	// allKeys also has those of the tables that are left out.
	allKeys []engine.ForeignKey
	Options
	// writes has an entry for each of the target's tables.
	writes []*tableWrite
	// stages is the counter of staging tables for a table that is written alone. Only remedies need one.
	stages int
}

// tableWrite is one table's part in a transaction.
type tableWrite struct {
	*lockedTable
	// index is the table's index in Target.Tables.
	index int
	// plan is nil for a table that is left alone.
	plan *plan.Plan
	// afterRows are the statements to run once the rows are written.
	afterRows []string
	// inserter is set once the plan's steps are made.
	inserter *inserter
	// givenSurrogate is the highest surrogate key before versions were discarded, or 0.
	givenSurrogate int64
	// knowsSelfReferences is set once the transaction's keys include those by which the table refers to itself.
	knowsSelfReferences bool
	// unswappableColumn names a unique column that took no temporary values, for the error message.
	unswappableColumn string
}

// failed attributes an error to the table. It returns nil for nil.
func (w *tableWrite) failed(err error) error {
	if err == nil {
		return nil
	}
	return &target.TableError{Index: w.index, Err: err}
}

// Commit fulfils target.Target.
func (t *Target) Commit(ctx context.Context, plans []*plan.Plan) (target.Receipt, error) {
	tx := &transaction{writer: t.Writer(), keys: slices.Clip(t.ties), allKeys: t.keys, Options: t.options}
	for i, locked := range t.tables {
		tx.writes = append(tx.writes, &tableWrite{lockedTable: locked, index: i, plan: plans[i], knowsSelfReferences: locked.isTied()})
	}
	receipt := target.Receipt{NeedsRepair: tx.changesReferencedValues(t.keys)}
	if receipt.NeedsRepair {
		tx.voidPositions()
	}
	err := tx.run(ctx)
	t.hasFailed = err != nil
	return receipt, err
}

func (tx *transaction) run(ctx context.Context) error {
	writing := slices.DeleteFunc(tx.parentsFirst(), func(w *tableWrite) bool { return w.plan == nil || !w.plan.ChangesTarget() })
	if len(writing) == 0 && tx.BeforeCommit == nil {
		return nil
	}
	// All DDL comes before any row, since in some engines it commits.
	if err := tx.createStateTables(ctx, writing); err != nil {
		return err
	}
	for _, w := range writing {
		if err := w.prepare(ctx); err != nil {
			return w.failed(err)
		}
	}
	if err := tx.writeRows(ctx, writing); err != nil {
		return err
	}
	for _, w := range writing {
		if err := w.finish(ctx, !tx.SavesNoState); err != nil {
			return w.failed(err)
		}
	}
	if tx.BeforeCommit != nil {
		if err := tx.BeforeCommit(ctx, tx.writer); err != nil {
			return err
		}
	}
	// From here on a cancellation could only hide whether the run took effect.
	return tx.writer.Commit(context.WithoutCancel(ctx))
}

// createStateTables makes sure of one in each schema in which a table is to get its first state, and likewise for observations.
func (tx *transaction) createStateTables(ctx context.Context, writing []*tableWrite) error {
	isCreated := map[string]bool{}
	for _, w := range writing {
		if !w.plan.Observations.IsEmpty() {
			if err := w.observedTable().Create(ctx, tx.writer); err != nil {
				return w.failed(err)
			}
		}
		if w.State != nil || tx.SavesNoState || isCreated[w.Name.Schema] {
			continue
		}
		if err := state.Create(ctx, tx.writer, w.Name); err != nil {
			return w.failed(err)
		}
		isCreated[w.Name.Schema] = true
	}
	return nil
}

// changesReferencedValues reports whether an update writes a column that a tied table refers to.
func (tx *transaction) changesReferencedValues(keys []engine.ForeignKey) bool {
	return slices.ContainsFunc(keys, func(key engine.ForeignKey) bool {
		parent := tx.named(key.Parent)
		if parent == nil || parent.plan == nil || parent.plan.Actions.Counts[plan.Update] == 0 {
			return false
		}
		return slices.ContainsFunc(parent.plan.Updated, func(index int) bool { return includes(key.Referenced, &parent.plan.Columns[index]) })
	})
}

// voidPositions drops the positions and row digests that would let the next run skip rows. An ON UPDATE
// action may have changed any row, and the pass that repairs those rows may never commit.
func (tx *transaction) voidPositions() {
	for _, w := range tx.writes {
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
func (tx *transaction) parentsFirst() (ordered []*tableWrite) {
	seen := map[*tableWrite]bool{}
	var visit func(*tableWrite)
	visit = func(w *tableWrite) {
		if w == nil || seen[w] {
			return
		}
		seen[w] = true
		for _, key := range tx.keys {
			if key.Child == w.Name {
				visit(tx.named(key.Parent))
			}
		}
		ordered = append(ordered, w)
	}
	for _, w := range tx.writes {
		visit(w)
	}
	return ordered
}

// named returns nil for a table that is not the target's.
func (tx *transaction) named(name address.TableName) *tableWrite {
	for _, w := range tx.writes {
		if w.Name == name {
			return w
		}
	}
	return nil
}
