package database

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/sqltext"
)

// cascadeWalk follows a run's deletes through foreign keys, one level of children at a time.
// It names rows by literals, since a dry run may not create a temporary table.
type cascadeWalk struct {
	*lockedTable
	limits spill.Limits
	tables map[address.TableName]*reachedTable
	// pending are deleted rows whose children have yet to be counted.
	pending []deletedRows
	seed    maphash.Seed
	// ownRows counts the target's rows that only a cascade would delete.
	ownRows int64
}

// deletedRows holds records of a table's fetched columns.
type deletedRows struct {
	of   *reachedTable
	rows *spill.List
}

func (d *lockedTable) walkCascades(ctx context.Context, r *plan.Plan) (*cascadeWalk, error) {
	tables, err := d.findReached(ctx, r.Settings.Key)
	if err != nil {
		return nil, err
	}
	w := &cascadeWalk{lockedTable: d, limits: r.Run.Limits, tables: tables, seed: maphash.MakeSeed()}
	if len(tables[d.Name].keys) == 0 {
		return w, nil
	}
	defer w.close()
	if err := w.start(ctx, r); err != nil {
		return nil, err
	}
	for len(w.pending) > 0 {
		next := w.pending[0]
		for _, key := range next.of.keys {
			if err := w.follow(ctx, next, key); err != nil {
				return nil, err
			}
		}
		next.rows.Close()
		w.pending = w.pending[1:]
	}
	return w, nil
}

func (w *cascadeWalk) close() {
	for _, left := range w.pending {
		left.rows.Close()
	}
}

// start fetches the rows that the run itself deletes.
func (w *cascadeWalk) start(ctx context.Context, r *plan.Plan) error {
	root := deletedRows{of: w.tables[w.Name], rows: w.limits.NewList()}
	w.pending = append(w.pending, root)
	batch := w.newBatch(r.Settings.Key, r.Described(r.Key), func(condition string) error {
		return w.fetch(ctx, root.of, condition, root.rows.Add)
	})
	row := record.New(&r.Info.Layout)
	err := r.Actions.Each(ctx, r.Actions.Whole(plan.Remove), func(_ int64, a plan.Action) error {
		row.Load(a.Row)
		return batch.add(row, r.Key)
	})
	if err != nil {
		return err
	}
	return batch.flush()
}

// follow counts the rows that refer to some deleted ones by a key.
func (w *cascadeWalk) follow(ctx context.Context, parents deletedRows, key engine.ForeignKey) error {
	child := w.tables[key.Child]
	if child.relation == nil {
		child.isReachedUnseen = child.isReachedUnseen || key.Deletes
		return nil
	}
	children := deletedRows{of: child, rows: w.limits.NewList()}
	var places []int
	var columns []*engine.Column
	for _, name := range key.Referenced {
		place := slices.IndexFunc(parents.of.fetched, func(column *engine.Column) bool { return strings.EqualFold(column.Name, name) })
		places = append(places, place)
		columns = append(columns, parents.of.fetched[place])
	}
	batch := w.newBatch(key.Columns, columns, func(condition string) error { return w.countChildren(ctx, children, key, condition) })
	batch.skipsNulls = true
	spelling := source.TypedLayout(len(parents.of.fetched))
	row := record.New(&spelling)
	err := parents.rows.Each(ctx, func(raw []byte) error {
		row.Load(raw)
		return batch.add(row, places)
	})
	if err == nil {
		err = batch.flush()
	}
	if children.rows.IsEmpty() {
		children.rows.Close()
	} else {
		w.pending = append(w.pending, children)
	}
	return err
}

func (w *cascadeWalk) countChildren(ctx context.Context, children deletedRows, key engine.ForeignKey, condition string) error {
	t := children.of
	if key.Deletes && len(t.fetched) > 0 {
		return w.fetch(ctx, t, condition, func(raw []byte) error {
			if t.name == w.Name {
				w.ownRows++
				return nil
			}
			t.deleted++
			return children.rows.Add(raw)
		})
	}
	count, err := w.count(ctx, t.relation.From, condition)
	if key.Deletes {
		t.deleted += count
	} else {
		t.changed += count
	}
	return err
}

// fetch passes on the rows that meet a condition, and that have not come before.
func (w *cascadeWalk) fetch(ctx context.Context, t *reachedTable, condition string, emit func([]byte) error) error {
	var list []string
	for _, column := range t.fetched {
		list = append(list, w.dialect.Output(w.operand("", column)))
	}
	query := "SELECT " + strings.Join(list, ", ") + " FROM " + t.relation.From + " WHERE " + condition
	return w.writer.Query(ctx, query, t.fetched, func(raw []byte) error {
		if t.seen != nil {
			hash := maphash.Bytes(w.seed, raw)
			if _, isKnown := t.seen[hash]; isKnown {
				return nil
			}
			t.seen[hash] = struct{}{}
		}
		return emit(raw)
	})
}

// conditionBatch makes conditions that each select the rows with one of some hundred values.
type conditionBatch struct {
	dialect engine.Dialect
	// names are the columns in the condition, and kinds those that the values come from.
	names []string
	kinds []*engine.Column
	// skipsNulls leaves out values with a NULL, to which no row refers.
	skipsNulls bool
	run        func(condition string) error
	// singles are the literals of a condition on one column, and others whole conditions.
	singles, others []string
}

func (w *cascadeWalk) newBatch(names []string, kinds []*engine.Column, run func(condition string) error) *conditionBatch {
	return &conditionBatch{dialect: w.dialect, names: names, kinds: kinds, run: run}
}

func (b *conditionBatch) add(row *record.Record, places []int) error {
	// Oracle takes 1,000 values in a list.
	const most = 1000
	var parts []string
	for i, place := range places {
		name := b.dialect.Quote(b.names[i])
		text, isNull := row.Cell(place)
		if isNull && b.skipsNulls {
			return nil
		}
		if isNull {
			parts = append(parts, name+" IS NULL")
			continue
		}
		literal, err := b.dialect.Traits().Script.AppendLiteral(nil, sqltext.Value{Kind: b.kinds[i].Kind, Text: text, Single: b.kinds[i].Size == 32})
		if err != nil {
			return err
		}
		if b.kinds[i].Type == "money" {
			// PostgreSQL compares it with no other type.
			literal = []byte("CAST(" + string(literal) + " AS money)")
		}
		if len(places) == 1 {
			b.singles = append(b.singles, string(literal))
		} else {
			parts = append(parts, name+" = "+string(literal))
		}
	}
	if len(parts) > 0 {
		b.others = append(b.others, strings.Join(parts, " AND "))
	}
	if len(b.singles)+len(b.others) < most {
		return nil
	}
	return b.flush()
}

func (b *conditionBatch) flush() error {
	conditions := b.others
	if len(b.singles) > 0 {
		conditions = append(conditions, b.dialect.Quote(b.names[0])+" IN ("+strings.Join(b.singles, ", ")+")")
	}
	b.singles = nil
	b.others = nil
	if len(conditions) == 0 {
		return nil
	}
	return b.run(engine.Nest(conditions, "(", " OR ", ")"))
}
