package cluster

import (
	"fmt"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
)

// changesSQL has the keys that change. The tables may have changed since the survey, so it checks them again.
func (m *merge) changesSQL(guardsDeletes bool) string {
	dialect := m.cluster.dialect
	changes := fmt.Sprintf("SELECT * FROM (%s) judged\nWHERE CASE WHEN fault IS NOT NULL THEN %s ELSE op IN ('I', 'U', 'D') END", m.judgedSQL(),
		dialect.Fail("a table changed during the run, and now has a repeated key or a value that does not fit", "run again to see which"))
	if !guardsDeletes {
		return changes
	}
	// Only the deletes meet on one node.
	var partition []string
	for _, place := range m.Key {
		partition = append(partition, fmt.Sprintf("CASE WHEN op <> 'D' THEN g%d END", place))
	}
	return fmt.Sprintf("SELECT * FROM (SELECT *, SUM(CASE WHEN op = 'D' THEN 1 ELSE 0 END) OVER (PARTITION BY %s) AS deletes\nFROM (%s) changes) counted\nWHERE CASE WHEN deletes > %d THEN %s ELSE true END",
		strings.Join(partition, ", "), changes, m.mostDeletes,
		dialect.Fail("a table changed during the run, which would now delete more rows than --max-deletes allows", "check the source, and run again"))
}

// typed gives a value the type of a column.
func (m *merge) typed(place int, sql string) string {
	return "CAST(" + sql + " AS " + m.Columns[place].Declared + ")"
}

func (m *merge) flag(current bool) string {
	var arena []byte
	return m.typed(m.Current, m.cluster.dialect.Text(string(layout.FlagCell(&arena, &m.Columns[m.Current].Column, current).Text)))
}

// at is when the changes take effect.
func (m *merge) at() string { return m.moment(m.TimeOf(time.Time{})) }

// turn is when a key's version ends and the next begins: never before its last.
func (m *merge) turn() string { return fmt.Sprintf("GREATEST(%[1]s, COALESCE(latest, %[1]s))", m.at()) }

// inserted is a column's value in a new row.
func (m *merge) inserted(place int) string {
	switch openEnd, _ := value.ParseTime([]byte(m.Settings.History.OpenEnd)); {
	case m.Columns[place].Fed != layout.None:
		return m.converted(place)
	case m.Columns[place].IsSpare:
		return m.held(place).SQL
	case place == m.From:
		return m.typed(place, m.turn())
	case place == m.To && !openEnd.IsZero():
		return m.typed(place, m.moment(openEnd))
	case place == m.Current:
		return m.flag(true)
	case place == m.Version:
		return m.typed(place, "COALESCE("+m.held(place).SQL+", 0) + 1")
	}
	return m.typed(place, "NULL")
}

// createSQL makes the target with its rows, or not at all.
func (m *merge) createSQL() string {
	var list []string
	for place := range m.Columns {
		list = append(list, m.inserted(place)+" AS "+m.quoted(place))
	}
	return fmt.Sprintf("CREATE TABLE %s AS SELECT %s\nFROM (%s) changes", m.cluster.from, strings.Join(list, ", "), m.changesSQL(false))
}

// mergeSQL gives a key up to two rows: one that finds its current row, and one that inserts.
func (m *merge) mergeSQL(guardsDeletes bool) string {
	s := &mergeStatement{merge: m}
	inserts := "in_old = 0"
	on := []string{"NOT s.inserts"}
	if m.Settings.SCD == 2 {
		inserts = "(op = 'I' OR op = 'U' AND " + m.anyChanged(func(own *layout.Column) bool { return own.Tracked }) + ")"
		on = append(on, m.Settings.History.IsCurrent(m.cluster.dialect, "t."))
	}
	for _, place := range m.Key {
		// New rows keep their keys too, or they would all go to one node.
		own := &m.Columns[place].Column
		key := s.carry("CASE WHEN in_old > 0 THEN " + m.held(place).SQL + " ELSE " + m.converted(place) + " END")
		on = append(on, m.cluster.dialect.Same(engine.Operand{Column: own, SQL: "t." + m.quoted(place)}, engine.Operand{Column: own, SQL: key}))
	}
	switch {
	case m.Deletes == layout.FlagDeletes:
		s.update(" AND s.op = 'D'", s.set(m.DeletedAt, m.typed(m.DeletedAt, m.at())))
	case m.Settings.SCD == 2:
		s.update(" AND s.op = 'D'", s.closing()...)
	default:
		s.clauses = append(s.clauses, "WHEN MATCHED AND s.op = 'D' THEN DELETE")
	}
	if m.Settings.SCD == 2 {
		s.update(" AND "+s.carry(inserts), s.closing()...)
	}
	s.update("", s.overwriting()...)
	var values []string
	for place := range m.Columns {
		values = append(values, s.carry(m.inserted(place)))
	}
	return fmt.Sprintf("MERGE INTO %s t\nUSING (SELECT op, inserts, %s\nFROM (%s) changes\nCROSS JOIN (VALUES true, false) passes (inserts)\n"+
		"WHERE CASE WHEN inserts THEN %s ELSE in_old > 0 END) s\nON %s\n%s\nWHEN NOT MATCHED AND s.inserts THEN INSERT (%s) VALUES (%s)",
		m.cluster.from, strings.Join(s.carried, ", "), m.changesSQL(guardsDeletes), inserts, strings.Join(on, " AND "), strings.Join(s.clauses, "\n"),
		strings.Join(engine.Quoted(m.cluster.dialect, m.Described(m.All())), ", "), strings.Join(values, ", "))
}

// mergeStatement collects the select list of a MERGE's source, and its clauses for matched rows.
type mergeStatement struct {
	*merge
	carried, clauses []string
}

// carry computes a value in the source, where no name of the target can hide its own.
func (s *mergeStatement) carry(sql string) string {
	s.carried = append(s.carried, fmt.Sprint(sql, " AS v", len(s.carried)))
	return fmt.Sprint("s.v", len(s.carried)-1)
}

func (s *mergeStatement) set(place int, sql string) string {
	return s.quoted(place) + " = " + s.carry(sql)
}

func (s *mergeStatement) update(condition string, assignments ...string) {
	if len(assignments) > 0 {
		s.clauses = append(s.clauses, "WHEN MATCHED"+condition+" THEN UPDATE SET "+strings.Join(assignments, ", "))
	}
}

func (s *mergeStatement) closing() []string {
	assignments := []string{s.set(s.To, s.typed(s.To, s.turn()))}
	if s.Current != layout.None {
		assignments = append(assignments, s.set(s.Current, s.flag(false)))
	}
	return assignments
}

func (s *mergeStatement) overwriting() (assignments []string) {
	for _, place := range s.fedPlaces() {
		own := &s.Columns[place]
		if !own.IsKey {
			assignments = append(assignments, s.set(place, s.converted(place)))
		}
		// Filling a new column is no change of its value.
		if own.Previous == layout.None || !own.Compared || own.Missing {
			continue
		}
		ifChanged := func(kept int, sql string) string {
			return s.set(kept, "CASE WHEN "+changedName(place)+" THEN "+sql+" ELSE "+s.held(kept).SQL+" END")
		}
		assignments = append(assignments, ifChanged(own.Previous, s.held(place).SQL), ifChanged(own.ChangedAt, s.typed(own.ChangedAt, s.at())))
	}
	if s.DeletedAt != layout.None {
		assignments = append(assignments, s.set(s.DeletedAt, s.typed(s.DeletedAt, "NULL")))
	}
	return assignments
}
