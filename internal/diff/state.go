package diff

import (
	"context"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// derivedTable is made of a table that a sync may maintain, as a history's past is.
type derivedTable interface{ State() *state.State }

// StoredState returns nil for a table that no sync maintains.
func StoredState(ctx context.Context, t source.Table) (*state.State, error) {
	if derived, ok := t.(derivedTable); ok {
		return derived.State(), nil
	}
	if inLake, ok := t.(*delta.Table); ok {
		property, err := state.ParseProperty(inLake.Property(state.PropertyName))
		if err != nil {
			return nil, t.Info().ErrorAt(0, err)
		}
		return property.State, nil
	}
	kept, ok := t.(*engine.Table)
	if !ok || kept.Name.Name == "" {
		return nil, nil
	}
	stored, err := state.Load(ctx, kept.Session, kept.Name)
	if err != nil {
		return nil, t.Info().ErrorAt(0, err)
	}
	return stored, nil
}

// ApplyStoredState makes a table that a sync maintains comparable with its source, by its StoredState.
//
// The table is keyed by its stored key. Columns that rowdrift fills, such as valid_to, are hidden unless the other
// table has them too. If that hides the end of validity or the flag of deleted rows, only the current rows are read.
// A history that is read whole is keyed by its key and its version.
func ApplyStoredState(ctx context.Context, older, newer source.Table, states [2]*state.State, notify func(string)) {
	tables := [2]source.Table{older, newer}
	columns := [2][]source.Column{older.Info().Columns, newer.Info().Columns}
	for side, t := range tables {
		stored := states[side]
		inDatabase, _ := t.(*engine.Table)
		inLake, _ := t.(*delta.Table)
		if stored == nil || inDatabase == nil && inLake == nil {
			continue
		}
		key := &t.Info().Key
		if inDatabase != nil {
			stored.Describe(inDatabase)
			key = &inDatabase.Key
		} else {
			stored.DescribeInfo(t.Info())
		}
		// The stored key takes precedence over the other table's primary key.
		hasStoredKey := slices.Equal(*key, stored.Key)
		if hasStoredKey && side == 1 {
			older.Info().Key = nil
		}
		hidden := hide(stored, columns[side], columns[1-side])
		if hidden.end != "" {
			t.Info().HistoryKey = stored.Key
		} else if hasStoredKey {
			*key = slices.Concat(*key, versionKey(stored.History, columns[side], hidden.names))
		}
		if hidden.hidesRows() {
			notify(t.Info().Name + ": compared by its current rows only; " + hidden.remedy(inDatabase != nil))
		}
		if inDatabase != nil {
			hidden.narrowQuery(inDatabase)
		} else if len(hidden.names) > 0 {
			inLake.Narrow(ctx, hidden.names, hidden.testFor)
		}
	}
}

// hiddenColumns are those that rowdrift fills in a table, and that the other table lacks.
type hiddenColumns struct {
	history state.History
	names   []string
	// Each of these is among them, or is empty. It tells the rows that are closed, flagged, or versions for a delete.
	end, flag, isDeleted string
}

func hide(stored *state.State, own, others []source.Column) hiddenColumns {
	h := hiddenColumns{history: stored.History}
	for _, name := range stored.Managed() {
		found := findColumn(own, name)
		if found == "" || findColumn(others, name) != "" {
			continue
		}
		h.names = append(h.names, found)
		switch name {
		case stored.History.To:
			h.end = found
		case state.DeletedAt:
			h.flag = found
		case stored.History.Dbt.IsDeleted:
			h.isDeleted = found
		}
	}
	return h
}

func (h hiddenColumns) hidesRows() bool { return h.end+h.flag+h.isDeleted != "" }

func (hiddenColumns) remedy(isInDatabase bool) string {
	if isInDatabase {
		return "name a query to compare others"
	}
	return "add ?as-of= to compare those of another time"
}

func (h hiddenColumns) narrowQuery(t *engine.Table) {
	dialect := t.Session.Dialect()
	var conditions []string
	if h.end != "" {
		conditions = append(conditions, h.history.IsCurrent(dialect, ""))
	}
	if h.flag != "" {
		conditions = append(conditions, dialect.Quote(h.flag)+" IS NULL")
	}
	if h.isDeleted != "" {
		index := slices.IndexFunc(t.Columns, func(column engine.Column) bool { return column.Name == h.isDeleted })
		conditions = append(conditions, state.IsNotDeleted(dialect, &t.Columns[index]))
	}
	t.Managed = h.names
	t.Narrow(func(name string) bool { return slices.Contains(h.names, name) }, strings.Join(conditions, " AND "))
}

// testFor is narrowQuery's condition, for rows that have some columns.
func (h hiddenColumns) testFor(columns []source.Column) source.NewTest {
	names := source.Names(columns)
	end := slices.Index(names, h.end)
	flag := slices.Index(names, h.flag)
	isDeleted := slices.Index(names, h.isDeleted)
	cellOf := func(row *record.Record, index int) (text []byte) {
		if index >= 0 {
			text, _ = row.Cell(index)
		}
		return text
	}
	openFrom := h.history.OpenFromTime()
	isCurrent := func(row *record.Record) bool {
		return !state.IsEnd(cellOf(row, end), openFrom) && len(cellOf(row, flag)) == 0 && !state.IsTrue(cellOf(row, isDeleted))
	}
	return func() func(*record.Record) bool { return isCurrent }
}

// versionKey returns the compared column that tells the versions of a key apart, if there is one.
func versionKey(history state.History, columns []source.Column, hidden []string) []string {
	for _, name := range []string{history.Version, history.From} {
		if own := findColumn(columns, name); own != "" && !slices.Contains(hidden, own) {
			return []string{own}
		}
	}
	return nil
}

// findColumn returns the name of the column that matches name, exactly or else ignoring case, or "" if none does.
func findColumn(columns []source.Column, name string) (found string) {
	for _, column := range columns {
		if column.Name == name || found == "" && strings.EqualFold(column.Name, name) {
			found = column.Name
		}
	}
	return found
}
