package cluster

import (
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/guard"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/scd"
	"github.com/rowdrift/rowdrift/internal/state"
)

// statements carry out the changes that were counted.
func (m *merge) statements(tally *plan.Tally) (all []string) {
	c := m.cluster
	if !c.Exists {
		return []string{m.createSQL()}
	}
	for _, definition := range engine.Definitions(c.dialect, m.MissingColumns()) {
		all = append(all, c.dialect.Traits().AddColumn(c.from, definition))
	}
	if tally.Changed() == 0 {
		return all
	}
	changes := m.changesSQL()
	// The source may change before the MERGE reads it, so the MERGE itself must enforce the guard's limit on deletes.
	maxDeletes := max(tally.Deleted, guard.MostDeletes(m.Mapping, tally.Live))
	if m.Settings.Deletes != state.IgnoreDeletes && maxDeletes < tally.Live {
		changes = m.limitDeletes(changes, maxDeletes)
	}
	return append(all, m.mergeSQL(changes))
}

// changesSQL has the keys that change. The tables may have changed since they were counted, so it checks them again.
func (m *merge) changesSQL() string {
	return fmt.Sprintf("SELECT * FROM (%s) classified\nWHERE CASE WHEN fault IS NOT NULL THEN %s ELSE step <> %d END", m.classifiedSQL(),
		m.cluster.dialect.Fail("a table changed during the run, and now has a repeated key or a value that does not fit", "run again to see which"), scd.Keep)
}

// limitDeletes makes a query of changes fail if it has too many deletes.
func (m *merge) limitDeletes(changes string, most int64) string {
	// All deletes fall into one partition, where they are counted. The other rows stay spread over the nodes by key.
	var partition []string
	for _, index := range m.Key {
		partition = append(partition, "CASE WHEN op <> 'D' THEN "+groupName(index)+" END")
	}
	return fmt.Sprintf("SELECT * FROM (SELECT *, SUM(CASE WHEN op = 'D' THEN 1 ELSE 0 END) OVER (PARTITION BY %s) AS deletes\nFROM (%s) changes) counted\nWHERE CASE WHEN deletes > %d THEN %s ELSE true END",
		strings.Join(partition, ", "), changes, most,
		m.cluster.dialect.Fail("a table changed during the run, which would now delete more rows than --max-deletes allows", "check the source, and run again"))
}

// newRow has each column's value in an inserted row.
func (m *merge) newRow() []string {
	values := make([]string, len(m.Columns))
	for i := range values {
		values[i] = m.Cast(i, "NULL")
	}
	for _, a := range m.policy.Write(m.policy.InsertStep()).Insert {
		values[a.Column] = a.SQL(m)
	}
	return values
}

// createSQL makes the target with its rows, or not at all.
func (m *merge) createSQL() string {
	list := m.newRow()
	for i := range list {
		list[i] += " AS " + m.quoted(i)
	}
	return fmt.Sprintf("CREATE TABLE %s AS SELECT %s\nFROM (%s) changes", m.cluster.from, strings.Join(list, ", "), m.changesSQL())
}

// mergeSQL gives a key up to two rows: one that finds its current row, and one that inserts.
func (m *merge) mergeSQL(changes string) string {
	var selected selectList
	on := m.matchSQL(&selected)
	var clauses []string
	for _, step := range m.policy.UpdateSteps() {
		var assignments []string
		for _, a := range m.policy.Write(step).Update {
			assignments = append(assignments, m.quoted(a.Column)+" = "+selected.add(a.SQL(m)))
		}
		when := fmt.Sprintf("WHEN MATCHED AND s.step = %d THEN ", step)
		if step == scd.Delete {
			clauses = append(clauses, when+"DELETE")
		} else if len(assignments) > 0 {
			clauses = append(clauses, when+"UPDATE SET "+strings.Join(assignments, ", "))
		}
	}
	var values []string
	for _, value := range m.newRow() {
		values = append(values, selected.add(value))
	}
	columns := engine.Quoted(m.cluster.dialect, m.EngineColumns(m.All()))
	return fmt.Sprintf("MERGE INTO %s t\nUSING (SELECT step, inserts, %s\nFROM (%s) changes\nCROSS JOIN (VALUES true, false) passes (inserts)\n"+
		"WHERE CASE WHEN inserts THEN step = %d ELSE in_old > 0 END) s\nON %s\n%s\nWHEN NOT MATCHED AND s.inserts THEN INSERT (%s) VALUES (%s)",
		m.cluster.from, strings.Join(selected, ", "), changes, m.policy.InsertStep(), on, strings.Join(clauses, "\n"),
		strings.Join(columns, ", "), strings.Join(values, ", "))
}

// matchSQL pairs a key with its current row.
func (m *merge) matchSQL(selected *selectList) string {
	dialect := m.cluster.dialect
	conditions := []string{"NOT s.inserts"}
	if m.Settings.SCD == 2 {
		conditions = append(conditions, m.Settings.History.IsCurrent(dialect, "t."))
	}
	for _, index := range m.Key {
		column := &m.Columns[index].Column
		// New rows keep their keys too, or they would all go to one node.
		key := selected.add("CASE WHEN in_old > 0 THEN " + m.Stored(index) + " ELSE " + m.Incoming(index) + " END")
		conditions = append(conditions, dialect.Same(engine.Operand{Column: column, SQL: "t." + m.quoted(index)}, engine.Operand{Column: column, SQL: key}))
	}
	return strings.Join(conditions, " AND ")
}

// selectList is that of a MERGE's source. Values are computed there, where no name of the target can hide one of theirs.
type selectList []string

// add selects a value, and returns the name by which the MERGE refers to it.
func (l *selectList) add(value string) string {
	name := fmt.Sprint("v", len(*l))
	*l = append(*l, value+" AS "+name)
	return "s." + name
}
