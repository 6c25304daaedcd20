package postgres

import (
	"errors"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// printSettings make the script's session print values as the comparison's did.
const printSettings = "SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL TimeZone = 'UTC';\n" +
	"SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';\n"

func (d dialect) ScriptColumn(column *engine.Column) sqltext.Column {
	scripted := sqltext.Column{Fit: engine.ScriptFit(column, writer{}.Fit)}
	d.scriptMatch(&scripted, column)
	switch {
	case column.Type == "bit" && column.Kind == table.Boolean:
		scripted.AppendLiteral = appendBit
	case column.Type == typeArray && column.Kind == table.JSON:
		scriptAsJSON(&scripted, column)
	}
	if column.AutoIncrement && engine.IsNumber(column.Kind) {
		scriptAutoIncrement(&scripted, column)
	}
	return scripted
}

// scriptMatch compares by text where a type has no =, as xml, or where its = is too loose, as that of box.
func (d dialect) scriptMatch(scripted *sqltext.Column, column *engine.Column) {
	sameText := d.Output(engine.Operand{Column: column, SQL: "@"}) + ` = ? COLLATE "C"`
	switch {
	case column.Type == "money":
		scripted.IsSame = "@ = CAST(? AS money)"
	case slices.Contains([]string{"text", "varchar", "bpchar"}, column.Type):
		// Its first half can use an index.
		scripted.IsExactly = "@ = ? AND " + sameText
	case column.Type == "jsonb":
		scripted.IsSame = "@ = ?"
	case column.Kind == table.Text || column.Kind == table.Interval || column.Kind == table.JSON:
		scripted.IsExactly = sameText
		scripted.Settings = printSettings
	}
	if column.Type == typeOther {
		// A row of NULLs passes IS NULL too.
		scripted.IsNull = "@::text IS NULL"
	}
}

func appendBit(dst []byte, v sqltext.Value) ([]byte, error) {
	if string(v.Text) == "true" {
		return append(dst, "B'1'"...), nil
	}
	return append(dst, "B'0'"...), nil
}

// scriptAsJSON is for an array that was read as JSON. The script matches it as JSON, but stores it as an array
// literal.
func scriptAsJSON(scripted *sqltext.Column, column *engine.Column) {
	scripted.IsSame = scripted.IsExactly
	fit := scripted.Fit
	scripted.Fit = func(v sqltext.Value) (_ sqltext.Value, err error) {
		switch {
		case v.Kind != table.JSON:
		case !column.Array:
			return v, errors.New("cannot be stored in an array of that type; choose another format")
		default:
			if v.Text, err = value.JSONToArray(v.Text, column.Element); err != nil {
				return v, err
			}
		}
		return fit(sqltext.Value{Text: v.Text})
	}
}

// scriptAutoIncrement moves a column's sequence, if the user may, and lifts GENERATED ALWAYS within the transaction.
func scriptAutoIncrement(scripted *sqltext.Column, column *engine.Column) {
	moving := func(name []string) sqltext.Affixes {
		block := "BEGIN PERFORM " + advanceSequenceSQL(plainName(name...), column) + "; EXCEPTION WHEN insufficient_privilege OR numeric_value_out_of_range THEN NULL; END"
		return sqltext.Affixes{After: "DO " + nameLiteral(block) + ";\n"}
	}
	scripted.Inserting = moving
	scripted.Updating = moving
	if !column.IdentityAlways {
		return
	}
	scripted.InsertClause = "OVERRIDING SYSTEM VALUE"
	scripted.Updating = func(name []string) sqltext.Affixes {
		alter := "ALTER TABLE " + script.Name(name...) + " ALTER " + quote(column.Name) + " SET GENERATED "
		// A table with checks that are still deferred cannot be altered.
		return sqltext.Affixes{Before: alter + "BY DEFAULT;\n", After: "SET CONSTRAINTS ALL IMMEDIATE;\n" + alter + "ALWAYS;\n" + moving(name).After}
	}
}

// nameLiteral quotes text that is made of names, and so has no NUL.
func nameLiteral(text string) string {
	literal, _ := appendScriptText(nil, []byte(text))
	return string(literal)
}
