package pushdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/equality"
)

// Union compares by grouping the rows of both tables. A group with as many rows
// from each is unchanged, unless a window over the key finds that key repeated.
func (c *Comparison) Union() (Strategy, error) {
	session, err := c.Together()
	if err != nil {
		return Strategy{}, err
	}
	pairs := c.all()
	if !c.plan.Keyed() && len(pairs) < len(c.plan.Shape.Schema.Columns) {
		return Strategy{}, Unable("it needs a key, which -k gives, to carry the columns that are not compared")
	}
	dialect := session.Dialect()
	u := union{branches: [2][]string{{"1 AS from_old", "0 AS from_new"}, {"0", "1"}}, grouped: []string{"SUM(from_old) AS in_old", "SUM(from_new) AS in_new"}}
	var groups []string
	// outputs holds the name under which each side's columns come out of the grouping.
	var outputs [2][]string
	for _, side := range sides {
		outputs[side] = make([]string, len(c.tables[side].Columns))
	}
	for i, pair := range pairs {
		name := fmt.Sprint("g", i+1)
		var values [2]string
		for _, side := range sides {
			var isOutput bool
			values[side], isOutput = dialect.Groupable(c.tables[side].Operand(pair.Cells[side]), c.column(1-side, pair), pair.Kind)
			if isOutput {
				outputs[side][pair.Cells[side]] = name
			}
		}
		u.add(name, values, name)
		groups = append(groups, name)
	}
	var list []string
	for side, count := range []string{"in_old", "in_new"} {
		list = append(list, count)
		for i, name := range outputs[side] {
			// A group that is kept has one row, or rows that are all equal, so any will do.
			if name == "" {
				if err := checkOpaque(&c.tables[side].Columns[i]); err != nil {
					return Strategy{}, err
				}
				name = fmt.Sprint(aliases[side], i+1)
				values := [2]string{"NULL", "NULL"}
				values[side] = dialect.Output(c.tables[side].Operand(i))
				u.add(name, values, "MAX("+name+") AS "+name)
			}
			list = append(list, name)
		}
	}
	strategy := c.together("union", session, "", []string{c.unionSQL(u, groups, list)}, true)
	return c.counted(strategy, func() counting { return c.countUnion(session) }), nil
}

// union holds the select lists of the two branches, and of the grouping over them.
type union struct {
	branches [2][]string
	grouped  []string
}

func (u *union) add(name string, values [2]string, grouped string) {
	u.branches[equality.Old] = append(u.branches[equality.Old], values[equality.Old]+" AS "+name)
	u.branches[equality.New] = append(u.branches[equality.New], values[equality.New])
	u.grouped = append(u.grouped, grouped)
}

func (c *Comparison) unionSQL(u union, groups, list []string) string {
	suspect := "in_old <> in_new"
	having := ""
	if c.options.Unchanged {
		suspect = "1 = 1"
	} else if !c.plan.Keyed() || c.KeysIndexed() {
		// No key can repeat, so the window need not see the unchanged groups.
		having = "\nHAVING SUM(from_old) <> SUM(from_new)"
	}
	if c.plan.Keyed() {
		key := strings.Join(groups[:len(c.identity)], ", ")
		u.grouped = slices.Concat(u.grouped, []string{
			"SUM(SUM(from_old)) OVER (PARTITION BY " + key + ") AS key_in_old",
			"SUM(SUM(from_new)) OVER (PARTITION BY " + key + ") AS key_in_new",
		})
		suspect += " OR key_in_old > 1 OR key_in_new > 1"
	}
	return fmt.Sprintf("SELECT %s\nFROM (SELECT %s\nFROM (%s\nUNION ALL\n%s) both_tables\nGROUP BY %s%s) counted\nWHERE %s",
		strings.Join(list, ", "), strings.Join(u.grouped, ", "),
		c.tables[equality.Old].Select(u.branches[equality.Old], ""), c.tables[equality.New].Select(u.branches[equality.New], ""),
		strings.Join(groups, ", "), having, suspect)
}
