package mysql

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/table"
)

var (
	mysqlScript   = newScript("mysql", "@ = CAST(? AS JSON)")
	mariaDBScript = newScript("mariadb", "")
)

// scriptSettings are those of a sync: 0 is an id like any other, and no value is cut without a word.
const scriptSettings = "SET NAMES utf8mb4;\nSET time_zone = '+00:00';\n" +
	"SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';\n"

func newScript(flag, isSameJSON string) *sqltext.Dialect {
	return &sqltext.Dialect{
		Flag: flag, Quote: sqltext.QuoteWith("`", "`"),
		Unsafe: `\`, UnsafeProblem: "holds a backslash, which the mysql client acts on",
		Literals: sqltext.Literals{
			AppendText: appendScriptText, AppendFloat: sqltext.CastSingles("FLOAT"),
			// A literal has no zone, so the session must be in UTC.
			AppendMoment: func(dst []byte, m sqltext.Moment) ([]byte, bool) {
				return m.AppendQuoted(dst, ""), m.Year >= 0 && m.Year <= 9999
			},
		},
		Statements: sqltext.Statements{
			Transaction: sqltext.Affixes{Before: scriptSettings + "START TRANSACTION;\n", After: "COMMIT;\n"},
			DeleteOne: func(target string, _ []string) (sqltext.Affixes, error) {
				return sqltext.Affixes{Before: "DELETE FROM " + target + " WHERE ", After: " LIMIT 1"}, nil
			},
			IsNullOrEmpty: "(@ IS NULL OR LENGTH(@) = 0)",
			// Its first half can use an index.
			IsSameText: "@ = ? AND CAST(CONVERT(@ USING utf8mb4) AS BINARY) = CAST(? AS BINARY)",
			IsSameJSON: isSameJSON,
		},
	}
}

var _ engine.ColumnScripter = dialect{}

func (d dialect) ScriptColumn(column *engine.Column) sqltext.Column {
	scripted := sqltext.Column{Fit: engine.CheckedBy(column, func(column *engine.Column, text []byte) error {
		return cmp.Or(engine.CheckSize(column, text), checkQuirks(column, text))
	})}
	switch {
	case column.Type == "bit" && column.Kind == table.Integer:
		// Its Size is no integer's, and the server refuses a number that is too large.
		scripted.Fit = nil
	case column.Type == "bit" && column.Kind == table.Text:
		scripted.IsSame = "@ = ?"
		scripted.AppendLiteral = func(dst []byte, v sqltext.Value) ([]byte, error) {
			return sqltext.AppendQuoted(append(dst, 'b'), v.Text), nil
		}
	case column.Type == "enum":
		scripted.Fit = withErrorValue(column, scripted.Fit)
	case column.Kind == table.JSON && d.mariaDB:
		scripted.IsExactly = mariaDBScript.IsSameText
	}
	return scripted
}

// withErrorValue spells the error value of an ENUM as the number 0 in quotes, which strict mode lets pass.
func withErrorValue(column *engine.Column, fit func(sqltext.Value) (sqltext.Value, error)) func(sqltext.Value) (sqltext.Value, error) {
	labels := parseLabels(column.Declared)
	zero := "0"
	for slices.Contains(labels, zero) {
		zero += "0"
	}
	return func(v sqltext.Value) (sqltext.Value, error) {
		if len(v.Text) == 0 && !slices.Contains(labels, "") {
			return sqltext.Value{Text: []byte(zero)}, nil
		}
		return fit(v)
	}
}

// appendScriptText has no backslash, whose meaning depends on NO_BACKSLASH_ESCAPES.
func appendScriptText(dst, text []byte) ([]byte, error) {
	if bytes.ContainsFunc(text, sqltext.IsControlOrBackslash) {
		return append(hex.AppendEncode(append(dst, "_utf8mb4 X'"...), text), '\''), nil
	}
	return sqltext.AppendQuoted(dst, text), nil
}
