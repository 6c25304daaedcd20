package engine

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Syntax is where an engine's SQL departs from that of PostgreSQL, MySQL and SQLite, which is the zero value.
type Syntax struct {
	Limiting Limiting
	// Savepoints is nil for the standard statements.
	Savepoints *Savepoints
	// Dual follows a SELECT that has no table.
	Dual string
	// BareAdd is set when ALTER TABLE adds a column without the word COLUMN.
	BareAdd bool
	// NoOrdinals is set when GROUP BY takes no place in the select list.
	NoOrdinals bool
	// NoPercent is set when a remainder is written with MOD.
	NoPercent bool
	// LongestList, if set, is the most values that IN takes.
	LongestList int
	// TimeLiteralFormat puts a date and a time, as 2026-01-05 10:00:00, into a constant.
	TimeLiteralFormat string
	// NameType holds a table's name exactly, and DocumentType text of any length.
	NameType, DocumentType string
	// UpperCase is set when a name without quotes stands for its capitals.
	UpperCase bool
	// WithoutTriggers, if set, is an option of an address that turns triggers off.
	WithoutTriggers string
}

// Limiting is a way to ask for only the first rows.
type Limiting int

// The ways to limit, by their keywords.
const (
	ByLimit Limiting = iota
	ByRowNumber
	ByTop
)

// Savepoints are the statements around an attempt. Release may be empty, and so
// may all three in an engine that rejects no row after changing another.
type Savepoints struct{ Set, Rollback, Release string }

// SavepointSQL returns the statements around an attempt.
func (s Syntax) SavepointSQL() Savepoints {
	return *cmp.Or(s.Savepoints, &Savepoints{"SAVEPOINT attempt", "ROLLBACK TO SAVEPOINT attempt", "RELEASE SAVEPOINT attempt"})
}

// Limit keeps a query, which starts with SELECT and a space and names no column twice, to so many rows.
func (s Syntax) Limit(query string, rows int) string {
	switch s.Limiting {
	case ByRowNumber:
		return fmt.Sprintf("SELECT * FROM (%s\n) WHERE ROWNUM <= %d", query, rows)
	case ByTop:
		return fmt.Sprintf("SELECT TOP %d %s", rows, strings.TrimPrefix(query, "SELECT "))
	}
	return fmt.Sprintf("%s\nLIMIT %d", query, rows)
}

// AddColumn adds the column of a definition.
func (s Syntax) AddColumn(table, definition string) string {
	if s.BareAdd {
		return "ALTER TABLE " + table + " ADD " + definition
	}
	return "ALTER TABLE " + table + " ADD COLUMN " + definition
}

// GroupByFirst groups by an expression that is first in the select list.
func (s Syntax) GroupByFirst(expression string) string {
	if s.NoOrdinals {
		return "GROUP BY " + expression
	}
	return "GROUP BY 1"
}

// Remainder has the sign of the number.
func (s Syntax) Remainder(number string, modulus int64) string {
	if s.NoPercent {
		return fmt.Sprintf("MOD(%s, %d)", number, modulus)
	}
	return fmt.Sprintf("%s %% %d", number, modulus)
}

// In is the condition that an expression is one of some numbers.
func (s Syntax) In(expression string, numbers []int64) string {
	if s.LongestList > 0 && len(numbers) > s.LongestList {
		return "(" + s.In(expression, numbers[:s.LongestList]) + " OR " + s.In(expression, numbers[s.LongestList:]) + ")"
	}
	var list []byte
	for _, number := range numbers {
		list = strconv.AppendInt(append(list, ','), number, 10)
	}
	return expression + " IN (" + string(list[1:]) + ")"
}

// TimeLiteral is a constant to compare with a date, a timestamp or an instant. It takes
// a date, which a space and a time in UTC may follow.
func (s Syntax) TimeLiteral(text string) string {
	if s.TimeLiteralFormat == "" {
		return "'" + text + "'"
	}
	if !strings.Contains(text, " ") {
		text += " 00:00:00"
	}
	return fmt.Sprintf(s.TimeLiteralFormat, text)
}

// Fold gives a new table or column the name that SQL without quotes would find.
// One that needs quotes in any case stays as it is.
func (s Syntax) Fold(name string) string {
	if s.UpperCase && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$#") == "" {
		return strings.ToUpper(name)
	}
	return name
}
