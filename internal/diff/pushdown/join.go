package pushdown

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
)

// Payload says how a join compares the columns outside the key.
type Payload string

// The ways to compare payloads.
const (
	ByColumns Payload = "columns"
	ByConcat  Payload = "concat"
	ByHash    Payload = "hash"
)

var aliases = [2]string{"o", "n"}

// Join compares by an outer join on the key. A NULL key matches nothing there,
// so its rows come back from both sides and are paired here.
//
// If it isOptional, both tables are read in its place where a sample shows that much differs.
func (c *Comparison) Join(ctx context.Context, payload Payload, isOptional bool) (Strategy, error) {
	session, err := c.Together()
	if err != nil {
		return Strategy{}, err
	}
	if !c.plan.Keyed() {
		return Strategy{}, Unable("it needs a key, which -k gives")
	}
	dialect := session.Dialect()
	differs, err := c.payloadDiffers(ctx, dialect, payload)
	if err != nil {
		return Strategy{}, err
	}
	var list, matches []string
	var from, present [2]string
	var lists [2][]string
	for _, side := range sides {
		t := c.tables[side]
		var inner []string
		// A constant makes the server build each row anew, so a column that is never NULL serves where there is one.
		if len(t.Unique) > 0 && dialect.Traits().FullJoin {
			present[side] = c.joined(side, slices.IndexFunc(t.Columns, func(own engine.Column) bool { return own.Name == t.Unique[0][0] })).SQL
		} else {
			present[side] = aliases[side] + ".present"
			inner = []string{"1 AS present"}
		}
		list = append(list, "CASE WHEN "+present[side]+" IS NOT NULL THEN 1 END")
		for i := range t.Columns {
			inner = append(inner, fmt.Sprintf("%s AS c%d", t.Operand(i).SQL, i+1))
			list = append(list, dialect.Output(c.joined(side, i)))
		}
		lists[side] = inner
		from[side] = "(" + t.Select(inner, "") + ") " + aliases[side]
	}
	for _, pair := range c.identity {
		matches = append(matches, dialect.Match(c.joined(equality.Old, pair.Cells[equality.Old]), c.joined(equality.New, pair.Cells[equality.New]), pair.Kind))
	}
	statement := func(left equality.Side, join, condition string) string {
		return fmt.Sprintf("SELECT %s\nFROM %s\n%s JOIN %s\nON %s\nWHERE %s",
			strings.Join(list, ", "), from[left], join, from[1-left], strings.Join(matches, " AND "), condition)
	}
	noOld := present[equality.Old] + " IS NULL"
	noNew := present[equality.New] + " IS NULL"
	if dialect.Traits().FullJoin {
		var sample string
		if isOptional {
			sample = c.joinSampleSQL(dialect, lists, matches, noNew+" OR "+differs)
		}
		strategy := c.together("join", session, sample, []string{statement(equality.Old, "FULL", noOld+" OR "+noNew+" OR "+differs)}, false)
		j := joining{session, from[equality.Old] + "\nFULL JOIN " + from[equality.New] + "\nON " + strings.Join(matches, " AND "), differs}
		if c.InCluster() && !c.KeysNeedReading() && !c.options.Unchanged {
			strategy = c.joinInCluster(j, strategy)
		}
		return c.counted(strategy, func() counting { return c.countJoin(j) }), nil
	}
	return c.together("join", session, "", []string{
		statement(equality.Old, "LEFT", noNew+" OR "+differs),
		statement(equality.New, "LEFT", noOld),
	}, false), nil
}

// joined refers to a column of one side of the join.
func (c *Comparison) joined(side equality.Side, column int) engine.Operand {
	return engine.Operand{Column: &c.tables[side].Columns[column], SQL: fmt.Sprintf("%s.c%d", aliases[side], column+1)}
}

func (c *Comparison) payloadDiffers(ctx context.Context, dialect engine.Dialect, payload Payload) (string, error) {
	switch {
	case c.options.Unchanged:
		return "1 = 1", nil
	case len(c.payload) == 0:
		return "1 = 0", nil
	case payload == ByColumns:
		var differences []string
		for _, pair := range c.payload {
			differences = append(differences,
				dialect.Differs(c.joined(equality.Old, pair.Cells[equality.Old]), c.joined(equality.New, pair.Cells[equality.New]), pair.Kind))
		}
		return engine.Nest(differences, "(", " OR ", ")"), nil
	}
	whole := func(side equality.Side, cells []engine.Cell) string { return c.dialect(side).Concat(cells) }
	if payload == ByHash {
		digester, err := c.newDigester(ctx)
		if err != nil {
			return "", err
		}
		whole = digester.digest
	}
	var wholes [2]string
	for _, side := range sides {
		wholes[side] = whole(side, c.cells(side, c.payload, func(column int) engine.Operand { return c.joined(side, column) }))
	}
	return "CASE WHEN " + wholes[equality.Old] + " = " + wholes[equality.New] + " THEN 0 ELSE 1 END = 1", nil
}
