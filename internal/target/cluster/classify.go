package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/scd"
)

// merge makes the statements for a sync within a cluster. It is the scd.Operands of one key's row in keysSQL.
type merge struct {
	*mapping.Mapping
	policy  scd.Policy
	cluster *Target
	rows    *engine.Table
}

// sourcedColumns are the indexes of the columns that the source fills.
func (m *merge) sourcedColumns() []int {
	return slices.DeleteFunc(m.All(), func(index int) bool { return m.Columns[index].SourceIndex == mapping.None })
}

func (m *merge) comparedColumns() []int {
	return slices.DeleteFunc(m.All(), func(index int) bool { return !m.Columns[index].Compared })
}

// sourceIndex is the index in the source of the column that fills one of the target.
func (m *merge) sourceIndex(index int) int {
	return m.Comparison.Shape.After.Cells[m.Columns[index].SourceIndex]
}

// incoming and stored are a key's cell in the source and in the target, as keysSQL names them.
func (m *merge) incoming(index int) engine.Operand {
	return engine.Operand{Column: &m.rows.Columns[m.sourceIndex(index)], SQL: fmt.Sprint("n", index)}
}

func (m *merge) stored(index int) engine.Operand {
	return engine.Operand{Column: &m.Columns[index].Column, SQL: fmt.Sprint("o", index)}
}

// groupName is the column of keysSQL that has a key column in a form that can be grouped by.
func groupName(index int) string { return fmt.Sprint("g", index) }

// changedName is the column of classifiedSQL that says whether a cell differs.
func changedName(index int) string { return fmt.Sprint("d", index) }

// quoted is a column of the target as SQL.
func (m *merge) quoted(index int) string { return m.cluster.dialect.Quote(m.Columns[index].Name) }

// keysSQL has a row for each key, with what the source and the target hold for it.
//
// It groups the union of both tables, in which each row is labelled with its part: 'new' in the source, and 'old',
// 'closed' or 'outside' of --where in the target. That reads each table once. Unlike a join, it also pairs NULL keys,
// counts repeated keys and sees closed versions. The result has these columns:
//
//	in_new, in_old, outside  the number of the key's rows in each part
//	n0, n1, …                the source's cells
//	o0, o1, …                the cells of the target's current row
//	latest                   in a history, when the current version began, or else when the last one ended
func (m *merge) keysSQL() string {
	dialect := m.cluster.dialect
	inScope := "true"
	isCurrent := "true"
	if m.cluster.Exists && m.cluster.Table.Where != "" {
		inScope = "COALESCE((" + m.cluster.Table.Where + "\n), false)"
	}
	if m.Settings.SCD == 2 {
		isCurrent = m.Settings.History.IsCurrent(dialect, "")
	}
	sourceList := []string{"'new' AS part"}
	targetList := []string{"CASE WHEN NOT " + isCurrent + " THEN 'closed' WHEN " + inScope + " THEN 'old' ELSE 'outside' END"}
	grouped := []string{"COUNT(*) FILTER (WHERE part = 'new') AS in_new", "COUNT(*) FILTER (WHERE part = 'old') AS in_old", "COUNT(*) FILTER (WHERE part = 'outside') AS outside"}
	// add selects a column in both halves of the union, and aggregates it for each key.
	add := func(name, inSource, inTarget, aggregate string) {
		sourceList = append(sourceList, inSource+" AS "+name)
		targetList = append(targetList, inTarget)
		grouped = append(grouped, aggregate+" AS "+name)
	}
	var key []string
	for index := range m.Columns {
		column := &m.Columns[index]
		name := m.stored(index).SQL
		absent := "NULL"
		inTarget := m.quoted(index)
		if column.Missing {
			absent = "CAST(NULL AS " + column.Declared + ")"
			inTarget = "NULL"
		}
		aggregate := dialect.Any(name) + " FILTER (WHERE part = 'old')"
		if index == m.Version {
			aggregate = "MAX(" + name + ")"
		}
		add(name, absent, inTarget, aggregate)
		if column.SourceIndex == mapping.None {
			continue
		}
		incoming := m.rows.Operand(m.sourceIndex(index))
		add(m.incoming(index).SQL, incoming.SQL, "NULL", dialect.Any(m.incoming(index).SQL))
		if column.IsKey {
			inSource, _ := dialect.Groupable(incoming, &column.Column, column.Kind)
			inTarget, _ = dialect.Groupable(engine.Operand{Column: &column.Column, SQL: inTarget}, incoming.Column, column.Kind)
			group := groupName(index)
			key = append(key, group)
			add(group, inSource, inTarget, group)
		}
	}
	if m.Settings.SCD == 2 {
		grouped = append(grouped, fmt.Sprintf("COALESCE(%s FILTER (WHERE part = 'old'), MAX(%s) FILTER (WHERE part = 'closed')) AS latest",
			dialect.Any(m.stored(m.From).SQL), m.stored(m.To).SQL))
	}
	both := m.rows.Select(sourceList, "")
	if m.cluster.Exists {
		both += "\nUNION ALL\nSELECT " + strings.Join(targetList, ", ") + "\nFROM " + m.cluster.from
	}
	return "SELECT " + strings.Join(grouped, ", ") + "\nFROM (" + both + ") both_tables\nGROUP BY " + strings.Join(key, ", ")
}

// anyChanged is the condition that one of some compared columns differs.
func (m *merge) anyChanged(among func(column *mapping.Column) bool) string {
	names := []string{"false"}
	for _, index := range m.comparedColumns() {
		if among(&m.Columns[index]) {
			names = append(names, changedName(index))
		}
	}
	return engine.Nest(names, "(", " OR ", ")")
}

// classifiedSQL adds to each key what differs, its operation and its step by the policy, and the number of its first fault.
func (m *merge) classifiedSQL() string {
	facts := scd.SQLFacts{
		InSource: "in_new > 0", HasRow: "in_old > 0", IsFlagged: "false",
		Differs:        m.anyChanged(func(*mapping.Column) bool { return true }),
		TrackedDiffers: m.anyChanged(func(column *mapping.Column) bool { return column.Tracked }),
	}
	if m.DeletedAt != mapping.None {
		facts.IsFlagged = m.Stored(m.DeletedAt) + " IS NOT NULL"
	}
	list := []string{"*", facts.HasRow + " AND NOT (" + facts.IsFlagged + ") AS live"}
	for _, index := range m.comparedColumns() {
		list = append(list, m.cluster.dialect.Differs(m.stored(index), m.incoming(index), m.Columns[index].Kind)+" AS "+changedName(index))
	}
	firstFault := "CASE"
	for i, f := range m.faults() {
		firstFault += fmt.Sprintf(" WHEN %s THEN %d", f.condition, i)
	}
	return fmt.Sprintf("SELECT *, %s END AS fault\nFROM (SELECT *, %s AS op, %s AS step\nFROM (SELECT %s\nFROM (%s) by_key) compared) decided",
		firstFault, m.policy.OpSQL(facts), m.policy.StepSQL(facts), strings.Join(list, ", "), m.keysSQL())
}
