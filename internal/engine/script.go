package engine

import "github.com/rowdrift/rowdrift/internal/sqltext"

// ColumnScripter is for engines with types that need special treatment in a --format sql script.
type ColumnScripter interface {
	// ScriptColumn fills in only what is particular to the engine. Table.ForScript adds the rest.
	ScriptColumn(*Column) sqltext.Column
}

// ForScript returns what a script must know to change the table as a sync would.
func (t *Table) ForScript() *sqltext.Table {
	described := &sqltext.Table{Scope: t.Where, OwnScope: t.OwnRows != "", Unique: t.Unique, Managed: t.Managed}
	for i := range t.Columns {
		own := &t.Columns[i]
		var column sqltext.Column
		if scripter := t.Session.Dialect().Abilities().ColumnScripter; scripter != nil {
			column = scripter.ScriptColumn(own)
		}
		column.Generated = own.Generated
		column.NotNull = own.NotNull
		column.UpdatesItself = own.AutoUpdated
		column.ReadsTextAs = own.ReadsTextAs()
		described.Columns = append(described.Columns, column)
	}
	return described
}

// ScriptCheck returns a sqltext.Column.Fit that validates each value and leaves it unchanged.
func ScriptCheck(column *Column, check func(*Column, []byte) error) func(sqltext.Value) (sqltext.Value, error) {
	return func(v sqltext.Value) (sqltext.Value, error) { return v, check(column, v.Text) }
}

// ScriptFit is ScriptCheck with a Writer's Fit as the check.
func ScriptFit(column *Column, fit func(dst []byte, column *Column, text []byte) ([]byte, error)) func(sqltext.Value) (sqltext.Value, error) {
	var fitted []byte
	return ScriptCheck(column, func(column *Column, text []byte) (err error) {
		fitted, err = fit(fitted[:0], column, text)
		return err
	})
}
