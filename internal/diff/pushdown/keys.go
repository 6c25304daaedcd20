package pushdown

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// Rows that are ruled out never reach the local comparison, so a key that repeats
// among them has to be found in another way.

// KeysNeedReading reports whether only the local rules can tell which keys are
// the same, so that all keys have to be read.
func (c *Comparison) KeysNeedReading() bool {
	return c.plan.Keyed() && slices.ContainsFunc(c.identity, func(pair equality.Pair) bool {
		converted := func(column *engine.Column) bool {
			return column.Mixed || column.Kind == table.Text && pair.Kind != table.Text
		}
		// Against a table that cannot tell them apart, NULL and empty text are one key.
		folds := func(side equality.Side) bool {
			return pair.Kind == table.Text && !c.column(side, pair).NotNull && !c.dialect(side).Traits().EmptyIsNull && c.dialect(1-side).Traits().EmptyIsNull
		}
		return pair.Lenient || slices.ContainsFunc(sides[:], folds) || pair.Kind == table.JSON || converted(c.column(equality.Old, pair)) || converted(c.column(equality.New, pair))
	})
}

// KeysIndexed reports whether a unique index on each side proves that no key repeats.
func (c *Comparison) KeysIndexed() bool {
	return c.provenUnique(equality.Old) && c.provenUnique(equality.New)
}

func (c *Comparison) provenUnique(side equality.Side) bool {
	// An index may treat more values as equal than rowdrift does, as under a case-insensitive collation, but never
	// fewer. So values that it keeps apart are distinct keys.
	inKey := func(name string) bool {
		return slices.ContainsFunc(c.identity, func(pair equality.Pair) bool { return c.column(side, pair).Name == name })
	}
	return c.plan.Keyed() && slices.ContainsFunc(c.tables[side].Unique, func(index []string) bool {
		return !slices.ContainsFunc(index, func(name string) bool { return !inKey(name) })
	})
}

// keySQL selects a side's keys, as rows whose other cells are NULL. It selects all keys if KeysNeedReading, and
// otherwise one duplicate. The query is empty if no key can repeat.
func (c *Comparison) keySQL(side equality.Side) (query string, columns []*engine.Column) {
	all := c.KeysNeedReading()
	if !c.plan.Keyed() || !all && c.provenUnique(side) {
		return "", nil
	}
	t := c.tables[side]
	dialect := c.dialect(side)
	list := slices.Repeat([]string{"NULL"}, len(t.Columns))
	columns = make([]*engine.Column, len(t.Columns))
	var groups []string
	for _, pair := range c.identity {
		cell := pair.Cells[side]
		operand := t.Operand(cell)
		list[cell] = dialect.Output(operand)
		columns[cell] = operand.Column
		if !all {
			group, _ := dialect.Groupable(operand, operand.Column, pair.Kind)
			list[cell] = "MAX(" + list[cell] + ")"
			groups = append(groups, group)
		}
	}
	for i := range list {
		list[i] += " AS rowdrift_" + strconv.Itoa(i+1)
	}
	query = t.Select(list, "")
	if !all {
		query = dialect.Traits().Limit(query+"\nGROUP BY "+strings.Join(groups, ", ")+"\nHAVING COUNT(*) > 1", 1)
	}
	return query, columns
}

func (c *Comparison) keyStatements() []string {
	return forEachSide(func(side equality.Side) string {
		query, _ := c.keySQL(side)
		return query
	})
}

// checkKeys fails if a key repeats on either side.
func (c *Comparison) checkKeys(ctx context.Context) error {
	for _, side := range sides {
		query, columns := c.keySQL(side)
		if query == "" {
			continue
		}
		// The local comparison makes the error, so that it reads as for any other table. The query returns a
		// duplicate key once, so it is emitted twice.
		rows := [2]source.Produce{source.NoRows, source.NoRows}
		all := c.KeysNeedReading()
		rows[side] = func(ctx context.Context, emit func([]byte) error) error {
			return c.tables[side].Session.Query(ctx, query, columns, func(row []byte) error {
				if err := emit(row); err != nil || all {
					return err
				}
				return emit(row)
			})
		}
		if err := c.compareLocally(ctx, rows, stream.Discard); err != nil {
			return err
		}
	}
	return nil
}
