package pushdown

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// A cluster has no index that proves a key unique, and grouping by the key to find duplicates costs as much as the
// join. But a matched key that repeats on one side multiplies the rows of the other, so that the join has more rows
// of that table than the table itself. Comparing those counts finds such duplicates almost for free.

// InCluster reports whether one cluster holds both tables.
func (c *Comparison) InCluster() bool {
	_, apart := c.Together()
	isCluster := c.dialect(equality.Old).Abilities().Cluster != nil
	return isCluster && apart == nil
}

// joining is an outer join of tables without NULL keys, whose sides have the aliases.
type joining struct {
	session engine.Session
	// from follows FROM. differs is the condition for a pair of rows that may be unequal.
	from, differs string
}

// has returns the condition that a row of the outer join includes a row of the given side.
func (c *Comparison) has(side equality.Side) string {
	return c.joined(side, c.identity[0].Cells[side]).SQL + " IS NOT NULL"
}

// keyIf returns expressions that give the key for the rows of the join that meet a condition, and NULL for the rest.
// Grouping by them costs little, since all other rows fall into one group.
func (c *Comparison) keyIf(condition string) string {
	var keys [2][]string
	for _, side := range sides {
		keys[side] = c.groupables(side, c.identity, func(column int) engine.Operand { return c.joined(side, column) })
	}
	list := make([]string, len(c.identity))
	for i := range list {
		list[i] = fmt.Sprintf("CASE WHEN %s THEN COALESCE(%s, %s) END", condition, keys[equality.Old][i], keys[equality.New][i])
	}
	return strings.Join(list, ", ")
}

// groupables returns the expressions by which one side's cells are grouped. refer gives the SQL that refers to a
// column.
func (c *Comparison) groupables(side equality.Side, pairs []equality.Pair, refer func(column int) engine.Operand) (list []string) {
	for _, pair := range pairs {
		value, _ := c.dialect(side).Groupable(refer(pair.Cells[side]), c.column(1-side, pair), pair.Kind)
		list = append(list, value)
	}
	return list
}

// sizesSQL counts each table's rows, those with NULL in the key, and the keys that repeat
// in a sample. A key that is not even nearly unique would make the join too large to wait for.
func (c *Comparison) sizesSQL() string {
	const sampleRows = 20_000
	var counts, nulls [2]string
	for side, t := range c.tables {
		var conditions []string
		for _, pair := range c.identity {
			conditions = append(conditions, t.Operand(pair.Cells[side]).SQL+" IS NULL")
		}
		counts[side] = t.Select([]string{"COUNT(*)"}, "")
		nulls[side] = t.Select([]string{"COUNT(*)"}, "("+strings.Join(conditions, " OR ")+")")
	}
	old := c.tables[equality.Old]
	list, names := named("g", c.groupables(equality.Old, c.identity, old.Operand))
	return fmt.Sprintf("SELECT (%s), (%s),\n(%s) + (%s),\n(SELECT COUNT(*) FROM (SELECT 1 FROM (%s) sample GROUP BY %s HAVING COUNT(*) > 1) repeated)",
		counts[equality.Old], counts[equality.New], nulls[equality.Old], nulls[equality.New],
		c.dialect(equality.Old).Traits().Limit(old.Select(list, ""), sampleRows), strings.Join(names, ", "))
}

// named gives values the aliases prefix1, prefix2 and so on. It returns the select list and the aliases.
func named(prefix string, values []string) (list, names []string) {
	for i, value := range values {
		names = append(names, fmt.Sprint(prefix, i+1))
		list = append(list, value+" AS "+names[i])
	}
	return list, names
}

func (c *Comparison) sizes(ctx context.Context, session engine.Session) (rows [2]int64, nullKeys bool, err error) {
	cells, err := c.oneRow(ctx, session, c.sizesSQL(), 4)
	if err == nil && cells[3] > 0 {
		err = c.checkKeys(ctx)
	}
	if err != nil {
		return rows, false, err
	}
	return [2]int64(cells), cells[2] > 0, nil
}

// oneRow runs a query of numbers on both tables.
func (c *Comparison) oneRow(ctx context.Context, session engine.Session, query string, width int) (numbers []int64, err error) {
	cells, err := engine.One(ctx, session, query, width)
	if err != nil {
		return nil, c.tables[equality.Old].Info().ErrorAt(0, c.nameBothTables(err))
	}
	for _, cell := range cells {
		numbers = append(numbers, engine.Number(cell))
	}
	return numbers, nil
}

// suspectsSQL selects the suspect rows in the form that readBoth takes. All equal pairs are folded into one more
// row, with their count negated.
func (c *Comparison) suspectsSQL(j joining) string {
	cluster := j.session.Dialect().Abilities().Cluster
	suspect := func(side equality.Side, column int) engine.Operand {
		cell := c.joined(side, column)
		cell.SQL = cluster.Any(cell.SQL) + " FILTER (WHERE suspect)"
		return cell
	}
	var list []string
	for _, side := range sides {
		first := c.identity[0].Cells
		list = append(list, fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN COUNT(*) WHEN %s IS NULL THEN -COUNT(*) END",
			suspect(side, first[side]).SQL, suspect(1-side, first[1-side]).SQL))
		for i := range c.tables[side].Columns {
			list = append(list, cluster.Output(suspect(side, i)))
		}
	}
	return fmt.Sprintf("SELECT %s\nFROM %s\nCROSS JOIN LATERAL (SELECT NOT (%s AND %s) OR %s AS suspect) judged\nGROUP BY %s",
		strings.Join(list, ", "), j.from, c.has(equality.Old), c.has(equality.New), j.differs, c.keyIf("suspect"))
}

// joinInCluster checks the keys by the join's size. It leaves NULL keys to the general join.
func (c *Comparison) joinInCluster(j joining, general Strategy) Strategy {
	statement := c.suspectsSQL(j)
	return c.orLocal("join", []string{c.sizesSQL(), statement}, func(ctx context.Context, sink stream.Sink) error {
		sizes, nullKeys, err := c.sizes(ctx, j.session)
		if err != nil {
			return err
		} else if nullKeys {
			return general.Stream.Run(ctx, sink)
		}
		var suspects [2]source.Produce
		var keep [2]func([]byte) error
		for _, side := range sides {
			waiting := c.options.Limits.NewList()
			defer waiting.Close()
			keep[side] = waiting.Add
			suspects[side] = waiting.Each
		}
		joined, err := c.readBoth(ctx, j.session, []string{statement}, keep)
		if err != nil {
			return c.tables[equality.Old].Info().ErrorAt(0, err)
		}
		if joined != sizes {
			if err := c.checkKeys(ctx); err != nil {
				return err
			}
		}
		return c.finish(ctx, suspects, joined[equality.Old], sink)
	})
}

// countable reports whether the cluster compares every column exactly as rowdrift does, so that it can count the
// changes itself.
func (c *Comparison) countable() bool {
	cluster := c.dialect(equality.Old).Abilities().Cluster
	return cluster != nil && !c.KeysNeedReading() && !slices.ContainsFunc(c.all(), func(pair equality.Pair) bool {
		return !pair.Native || pair.Lenient || !cluster.Exact(c.column(equality.Old, pair), c.column(equality.New, pair))
	})
}
