package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// checkOptions fails for a sync that the cluster could not carry out exactly.
func (m *merge) checkOptions() error {
	c := m.cluster
	switch {
	case m.Hash != mapping.None:
		return errors.New("--hash-column spares reading rows, but here the cluster compares them; leave it out")
	case m.Settings.History.Surrogate != "":
		return errors.New("--surrogate-key needs a lock to number versions, and a cluster has none; leave it out, and use the key with row_version")
	case m.wouldCutTimes():
		return errors.New("--as-of or --open-end is more precise than its columns for times, and would be cut; give a coarser time")
	case c.Exists && engine.HasSubquery(c.Table.Where) && m.rows.Session.Scope() != c.merger.Scope():
		return errors.New("a subquery in --where could mean another table for each side; give both addresses the same catalog, and name the source's table in a query")
	}
	if err := m.checkRules(); err != nil {
		return err
	}
	if err := m.checkTypes(); err != nil {
		return err
	}
	return checkTimeColumns(m.Mapping)
}

// checkRules fails for a rule of comparison that has no exact form in SQL.
func (m *merge) checkRules() error {
	for _, pair := range m.Comparison.Pairs() {
		column := &m.Columns[pair.Cells[equality.Old]]
		incoming := &m.rows.Columns[pair.Cells[equality.New]]
		if pair.Lenient || pair.Declared && pair.Kind != incoming.Kind {
			return fmt.Errorf("column %q is compared in the cluster, which cannot follow --trim, --ignore-case, --normalize, --tolerance, --time-precision, --zero-dates or --type; "+
				"leave that out, and convert the column in a query, as in #(select …)", column.Name)
		}
		if pair.Key && pair.Kind == table.JSON {
			return fmt.Errorf("column %q is %s, which the cluster cannot match as a key; choose another key", column.Name, incoming.Declared)
		}
	}
	return nil
}

// checkTypes fails for a column whose values the cluster cannot compare or copy exactly.
func (m *merge) checkTypes() error {
	for _, index := range m.sourcedColumns() {
		column := &m.Columns[index]
		incoming := m.incoming(index)
		if !isAssignable(incoming.Column, &column.Column) || !m.cluster.dialect.Exact(incoming.Column, &column.Column) {
			return fmt.Errorf("column %q is %s in %s, which the cluster cannot compare exactly with the target's %s; cast it in a query, as in #(select …)",
				column.Name, incoming.Declared, m.rows.Info().Name, column.Declared)
		}
		// The server would silently round a value to fit.
		if column.Previous != mapping.None && m.Columns[column.Previous].Declared != column.Declared {
			return fmt.Errorf("its column %q is %s, but is to hold the earlier values of %q; give it that column's type, %s",
				m.Columns[column.Previous].Name, m.Columns[column.Previous].Declared, column.Name, column.Declared)
		}
	}
	return nil
}

// wouldCutTimes holds --as-of to all the columns for times, and the open end to the one that takes it.
func (m *merge) wouldCutTimes() bool {
	isCut := func(at time.Time, unit time.Duration) bool { return !at.Equal(at.Truncate(unit)) }
	if m.To != mapping.None && isCut(m.openEnd(), mapping.TimeUnitOf(&m.Columns[m.To].Column)) {
		return true
	}
	return isCut(m.Run.AsOf, m.TimeUnit)
}

// isAssignable reports whether a value can go from one column to another without being parsed.
func isAssignable(from, to *engine.Column) bool {
	return from.Kind == to.Kind || engine.IsNumber(from.Kind) && engine.IsNumber(to.Kind) || from.Zoneless() && to.Zoneless()
}

// fault is a condition on a key's row in classifiedSQL that stops the run.
type fault struct {
	condition string
	// shown is the value at fault, if there is one.
	shown *engine.Operand
	// explain takes a row with the key, and that value.
	explain func(key []mapping.Cell, shown string) error
}

func (m *merge) faults() []fault {
	about := func(format string, arguments ...any) func([]mapping.Cell, string) error {
		return func(key []mapping.Cell, _ string) error {
			return m.Info.ErrorAt(0, fmt.Errorf("%s: %w", m.ShowKey(key), fmt.Errorf(format, arguments...)))
		}
	}
	faults := []fault{
		{condition: "in_new > 1", explain: m.repeatedIn(m.rows.Info())},
		{condition: "in_old > 1", explain: m.repeatedIn(&m.Info)},
		{condition: "outside > 0 AND in_new + in_old > 0", explain: about("it has a row in the target that is outside --where; widen --where")},
	}
	if m.Settings.SCD == 2 {
		faults = append(faults, fault{
			condition: "op = 'I' AND in_old = 0 AND latest > " + m.timeLiteral(value.Later(m.Now, m.Run.AsOf).AddDate(10, 0, 0)),
			explain:   about("its last version ends so late that it looks like an open end; say so with --open-end"),
		})
	}
	const written = "op IN ('I', 'U') AND "
	for _, index := range m.sourcedColumns() {
		column := &m.Columns[index].Column
		incoming := m.incoming(index)
		if column.NotNull {
			faults = append(faults, fault{
				condition: written + incoming.SQL + " IS NULL",
				explain:   about("column %q is NULL, which the target does not allow; correct the row or change the column", column.Name),
			})
		}
		if stored := m.Incoming(index); stored != incoming.SQL {
			faults = append(faults, fault{
				condition: written + m.cluster.dialect.Differs(incoming, engine.Operand{Column: column, SQL: stored}, column.Kind), shown: &incoming,
				explain: func(key []mapping.Cell, shown string) error {
					return about("column %q: %s %w", column.Name, shown, engine.FitError(column, "is too precise or too large"))(key, "")
				},
			})
		}
	}
	return faults
}

func (m *merge) repeatedIn(info *source.Info) func([]mapping.Cell, string) error {
	return func(row []mapping.Cell, _ string) error {
		repeated := &table.DuplicateKeyError{Table: info.Name, Side: info.Side, Columns: m.Settings.Key, InHistory: info.IsHistoryBy(m.Settings.Key)}
		for _, index := range m.Key {
			value := table.Null()
			if row[index].Set {
				value = table.NewValue(m.Columns[index].Kind, string(row[index].Text))
			}
			repeated.Key = append(repeated.Key, value)
		}
		return repeated
	}
}

// count counts the changes, and fails if any key has a fault.
func (m *merge) count(ctx context.Context) (plan.Tally, error) {
	conditions := []string{"op = 'I'", "op = 'U'", "op = 'D'", "op = 'S'", "live", "fault IS NOT NULL"}
	compared := m.comparedColumns()
	for _, index := range compared {
		conditions = append(conditions, "op = 'U' AND "+changedName(index))
	}
	query := "SELECT COUNT(*) FILTER (WHERE " + strings.Join(conditions, "), COUNT(*) FILTER (WHERE ") + ")\nFROM (" + m.classifiedSQL() + ") classified"
	cells, err := engine.One(ctx, m.cluster.session, query, len(conditions))
	if err != nil {
		return plan.Tally{}, m.errorOfBoth(err)
	}
	const faultsAt, columnsAt = 5, 6
	if cells[faultsAt] != "0" {
		return plan.Tally{}, m.explainFault(ctx)
	}
	number := func(i int) int64 { return engine.Number(cells[i]) }
	found := plan.Tally{Inserted: number(0), Updated: number(1), Deleted: number(2), Unchanged: number(3), Live: number(4), Cells: make([]int64, len(m.Columns))}
	for i, index := range compared {
		found.Cells[index] = number(columnsAt + i)
	}
	return found, nil
}

func (m *merge) errorOfBoth(err error) error {
	return m.Info.ErrorAt(0, fmt.Errorf("read together with %s (%s): %w", m.rows.Info().Name, m.rows.Info().Side, err))
}

// explainFault fetches one key that has a fault, and returns the error for it.
func (m *merge) explainFault(ctx context.Context) error {
	dialect := m.cluster.dialect
	faults := m.faults()
	list := []string{"fault", "in_new"}
	columns := []*engine.Column{nil, nil}
	add := func(operand engine.Operand) {
		list = append(list, dialect.Output(operand))
		columns = append(columns, operand.Column)
	}
	for _, index := range m.Key {
		add(m.stored(index))
		add(m.incoming(index))
	}
	shownAt := make([]int, len(faults))
	for i, f := range faults {
		if f.shown != nil {
			shownAt[i] = len(list)
			add(*f.shown)
		}
	}
	layout := source.TypedLayout(len(list))
	cells := record.New(&layout)
	found := make([]mapping.Cell, len(list))
	key := make([]mapping.Cell, len(m.Columns))
	explained := m.Info.ErrorAt(0, errors.New("a table changed while it was read; run again"))
	query := dialect.Traits().Limit("SELECT "+strings.Join(list, ", ")+"\nFROM ("+m.classifiedSQL()+") classified\nWHERE fault IS NOT NULL", 1)
	err := m.cluster.session.Query(ctx, query, columns, func(raw []byte) error {
		cells.Load(slices.Clone(raw))
		mapping.ReadRow(found, cells)
		isInSource := found[1].Number(&mapping.PlainColumn) > 0
		for i, index := range m.Key {
			storedAt := 2 + 2*i
			key[index] = found[storedAt]
			if isInSource {
				key[index] = found[storedAt+1]
			}
		}
		i := found[0].Number(&mapping.PlainColumn)
		explained = faults[i].explain(key, found[shownAt[i]].Show(&mapping.PlainColumn))
		return nil
	})
	if err != nil {
		return m.errorOfBoth(err)
	}
	return explained
}

func (m *merge) timeLiteral(at time.Time) string {
	return m.cluster.dialect.Traits().TimeLiteral(at.UTC().Format("2006-01-02 15:04:05.000000"))
}
