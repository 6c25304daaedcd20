package pushdown

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// counting is a query that returns one row of totals: duplicate keys, matched rows, inserts, deletes and updates,
// and then the changed cells of each payload column.
type counting struct {
	session engine.Session
	query   string
	// byJoin is set for a query that cannot pair NULL keys, and where a repeated key may show only in the number of rows.
	byJoin bool
}

const rowTotals = 5

// counted lets a strategy leave the counting to the cluster when only totals are wanted.
func (c *Comparison) counted(strategy Strategy, how func() counting) Strategy {
	if c.countable() {
		k := how()
		strategy.SQL = append(strategy.SQL, "-- In place of the last, when only the totals are wanted:\n"+k.query)
		strategy.Stream.Totals = func(ctx context.Context) (*stream.Totals, error) { return c.count(ctx, k) }
	}
	return strategy
}

// count runs the query. It returns nil totals if the counts suggest a duplicate key that checkKeys then does not
// find, as when a table without snapshots changes meanwhile. The caller then runs the full comparison.
func (c *Comparison) count(ctx context.Context, k counting) (*stream.Totals, error) {
	var sizes [2]int64
	if k.byJoin {
		found, nullKeys, err := c.sizes(ctx, k.session)
		if err != nil {
			return nil, err
		}
		sizes = found
		if nullKeys {
			k = c.countUnion(k.session)
		}
	}
	sums, err := c.oneRow(ctx, k.session, k.query, rowTotals+len(c.payload))
	if err != nil {
		return nil, err
	}
	repeats := sums[0]
	paired := sums[1]
	totals := &stream.Totals{Inserted: sums[2], Deleted: sums[3], Updated: sums[4], Unchanged: paired - sums[4], Cells: make([]int64, len(c.plan.Shape.Schema.Columns))}
	if repeats > 0 || k.byJoin && sizes != [2]int64{paired + totals.Deleted, paired + totals.Inserted} {
		return nil, c.checkKeys(ctx)
	}
	for i, pair := range c.payload {
		totals.Cells[pair.Column] = sums[rowTotals+i]
	}
	return totals, nil
}

// changeCounts counts the pairs in which any of some conditions holds, and then those in which each does.
func changeCounts(paired string, differences []string) (list []string) {
	for _, condition := range append([]string{engine.Nest(append([]string{"false"}, differences...), "(", " OR ", ")")}, differences...) {
		list = append(list, "COUNT(*) FILTER (WHERE "+paired+" AND "+condition+")")
	}
	return list
}

// countJoin groups the rows that lack a partner by their keys, and the others together.
func (c *Comparison) countJoin(j joining) counting {
	var differences []string
	for _, pair := range c.payload {
		differences = append(differences, c.dialect(equality.Old).Differs(
			c.joined(equality.Old, pair.Cells[equality.Old]), c.joined(equality.New, pair.Cells[equality.New]), pair.Kind))
	}
	differences, flags := named("d", differences)
	changes, names := named("u", changeCounts("paired", flags))
	first := c.identity[0].Cells
	return counting{session: j.session, byJoin: true, query: fmt.Sprintf(
		"SELECT COUNT(*) FILTER (WHERE LEAST(o, n) = 0 AND o + n > 1), SUM(LEAST(o, n)), SUM(n) FILTER (WHERE o = 0), SUM(o) FILTER (WHERE n = 0), SUM(%s)\n"+
			"FROM (SELECT COUNT(%s) AS o, COUNT(%s) AS n, %s\nFROM %s\nCROSS JOIN LATERAL (SELECT %s) judged\nGROUP BY %s) counted",
		strings.Join(names, "), SUM("), c.joined(equality.Old, first[equality.Old]).SQL, c.joined(equality.New, first[equality.New]).SQL, strings.Join(changes, ", "), j.from,
		strings.Join(append(differences, c.has(equality.Old)+" AND "+c.has(equality.New)+" AS paired"), ", "), c.keyIf("NOT paired"))}
}

// countUnion groups the rows of both tables by their identity.
func (c *Comparison) countUnion(session engine.Session) counting {
	cluster := session.Dialect().Abilities().Cluster
	var branches [2]string
	var key, payload []string
	for _, side := range sides {
		var keyList, payloadList []string
		t := c.tables[side]
		keyList, key = named("g", c.groupables(side, c.identity, t.Operand))
		payloadList, payload = named("v", c.groupables(side, c.payload, t.Operand))
		branches[side] = t.Select(slices.Concat([]string{fmt.Sprint(side == equality.Old, " AS is_old")}, keyList, payloadList), "")
	}
	for i, name := range payload {
		payload[i] = fmt.Sprintf("%[1]s FILTER (WHERE is_old) IS DISTINCT FROM %[1]s FILTER (WHERE NOT is_old)", cluster.Any(name))
	}
	differences, flags := named("d", payload)
	repeats := "0"
	if c.plan.Keyed() {
		repeats = "COUNT(*) FILTER (WHERE o > 1 OR n > 1)"
	}
	return counting{session: session, query: fmt.Sprintf(
		"SELECT %s, SUM(LEAST(o, n)), SUM(GREATEST(n - o, 0)), SUM(GREATEST(o - n, 0)), %s\nFROM (SELECT %s\nFROM (%s\nUNION ALL\n%s) both_tables\nGROUP BY %s) counted",
		repeats, strings.Join(changeCounts("o = n", flags), ", "),
		strings.Join(append(differences, "COUNT(*) FILTER (WHERE is_old) AS o", "COUNT(*) FILTER (WHERE NOT is_old) AS n"), ", "),
		branches[equality.Old], branches[equality.New], strings.Join(key, ", "))}
}
