package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/plan"
)

func (d *lockedTable) Cascades(ctx context.Context, p *plan.Plan) (plan.Cascades, error) {
	if p.Actions.Counts[plan.Remove] == 0 {
		return plan.Cascades{}, nil
	}
	walk, err := d.walkCascades(ctx, p)
	if err != nil {
		return plan.Cascades{}, fmt.Errorf("counting the rows that its deletes cascade to: %w", err)
	}
	cascades := plan.Cascades{ToItself: walk.tables[d.Name].ways > 1, ToKeptRows: walk.ownRows > 0}
	for t := range maps.Values(walk.tables) {
		if t.name != d.Name && (t.deleted+t.changed > 0 || t.isReachedUnseen) {
			cascades.Tables = append(cascades.Tables, d.cascadeTo(t))
		}
	}
	slices.SortFunc(cascades.Tables, func(a, b plan.Cascade) int { return cmp.Compare(a.Table, b.Table) })
	return cascades, nil
}

func (d *lockedTable) cascadeTo(t *reachedTable) plan.Cascade {
	cascade := plan.Cascade{Table: t.name.Name, Deleted: t.deleted, Changed: t.changed, IsHidden: t.isReachedUnseen}
	if t.name.Schema != d.Name.Schema {
		cascade.Table = t.name.Schema + "." + t.name.Name
	}
	if t.relation != nil {
		cascade.SQL = t.relation.From
	}
	return cascade
}

func (d *lockedTable) count(ctx context.Context, from, condition string) (int64, error) {
	return engine.Count(ctx, d.writer, "SELECT COUNT(*) FROM "+from+" WHERE "+condition)
}

var errCascadesToKept = errors.New("a delete would cascade to rows that stay")

// sparingOwnRows rejects a delete that would take rows of its own table along, which the source still has.
// It is for after the updates, which may have given those rows other parents.
func (d *lockedTable) sparingOwnRows(r *plan.Plan, deletion step) step {
	return step{deletion.Span, func(ctx context.Context, s plan.Span) error {
		walk, err := d.walkCascades(ctx, r)
		if err != nil {
			return err
		}
		if walk.ownRows > 0 {
			return &engine.ServerError{
				Message: fmt.Sprintf("its deletes would cascade to %s of its own that the run does not delete", display.Counted(walk.ownRows, "row")),
				Remedy:  "correct the references to deleted rows in the source", Cause: errCascadesToKept, Rejected: true,
			}
		}
		return deletion.run(ctx, s)
	}}
}

// reachedTable is a table that deletes can reach.
type reachedTable struct {
	name address.TableName
	// relation is nil if the user may not read the table. isReachedUnseen is set once a delete may have reached such a table.
	relation        *engine.Relation
	isReachedUnseen bool
	// keys are the cascading ones that refer to it.
	keys []engine.ForeignKey
	// ways counts the keys by which its rows can be deleted. With several, seen has the hashes of the rows that were counted.
	ways int
	seen map[uint64]struct{}
	// fetched are the columns that tell its rows apart, and those that keys refer to.
	fetched          []*engine.Column
	deleted, changed int64
}

// findReached describes the target and every table that a delete from it can reach.
func (d *lockedTable) findReached(ctx context.Context, key []string) (map[address.TableName]*reachedTable, error) {
	root := &reachedTable{name: d.Name, relation: &d.Table.Relation, ways: 1}
	tables := map[address.TableName]*reachedTable{d.Name: root}
	lister := d.writer.WriteAbilities().ReferenceLister
	for queue := []*reachedTable{root}; lister != nil && len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		keys, err := lister.ForeignKeysTo(ctx, parent.name)
		if err != nil {
			return nil, err
		}
		parent.keys = slices.DeleteFunc(keys, func(key engine.ForeignKey) bool { return !key.Cascades || slices.Contains(d.tiedTo, key.Child) })
		for _, key := range parent.keys {
			child := tables[key.Child]
			if child == nil {
				if child, err = d.describeReached(ctx, key.Child); err != nil {
					return nil, err
				}
				tables[key.Child] = child
			}
			if !key.Deletes {
				continue
			}
			child.ways++
			if child.ways == 1 && child.relation != nil {
				queue = append(queue, child)
			}
		}
	}
	for _, t := range tables {
		switch {
		case t == root:
			t.chooseFetched(key)
		case t.relation != nil:
			t.chooseFetched(t.relation.Key)
		}
	}
	return tables, nil
}

func (d *lockedTable) describeReached(ctx context.Context, name address.TableName) (*reachedTable, error) {
	t := &reachedTable{name: name}
	_, err := d.writer.Try(ctx, "SELECT COUNT(*) FROM "+d.dialect.Quote(name.Schema)+"."+d.dialect.Quote(name.Name)+" WHERE 1 = 0")
	if errors.Is(err, engine.ErrRefused) {
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	t.relation, err = d.writer.DescribeTable(ctx, name)
	return t, err
}

func (t *reachedTable) chooseFetched(key []string) {
	var wanted []string
	for _, foreign := range t.keys {
		wanted = append(wanted, foreign.Referenced...)
	}
	if t.ways > 1 {
		wanted = append(wanted, key...)
		t.seen = map[uint64]struct{}{}
	}
	for i := range t.relation.Columns {
		column := &t.relation.Columns[i]
		if slices.ContainsFunc(wanted, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
			t.fetched = append(t.fetched, column)
		}
	}
}
