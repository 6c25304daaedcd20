package engine

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/table"
)

// Operand is a column together with the SQL that refers to it, such as t."price".
type Operand struct {
	*Column
	SQL string
}

// Dialect writes the pieces of SQL that differ between engines.
//
// SQL is used only to rule out rows that are certainly equal. The remaining rows are fetched and compared again
// in this process. So the two possible mistakes are not alike:
//
//   - Calling different values equal hides a change, and must never happen. MySQL's plain = would do so for
//     'a' and 'A', which is why its Differs compares bytes.
//   - Calling equal values different only costs a fetch, and is allowed. The exception is a column of the
//     key, where it would split one row into a delete and an insert.
//
// Across two engines, rows are compared by digest. Each engine must then hash the same bytes, whatever its
// types. For a row with the decimal 1.50, a NULL and the text 'é':
//
//	Canonical  1.5, NULL, é
//	Concat     3:1.5-2:é
//	Digest     the first 60 bits of the hash of that text
//	Sum        the total of the digests of a range of rows
//
// AppendCell and Hash.Digest do the same in Go, and a server is checked against them before its digests are
// used.
type Dialect interface {
	Traits() Traits
	Abilities() DialectAbilities
	Quote(name string) string
	// Output is the expression that selects a column for Session.Query. MAX of it must give the same value.
	Output(Operand) string
	// Integer converts a column of that kind to a number that the remainder operator accepts.
	Integer(Operand) string
	// Canonical is the column's value as UTF-8 text, formatted as value.AppendCanonical does for the given
	// kind. The partner is the column that it is compared with, which may be in another engine. An instant has
	// no Z if its partner is Zoneless.
	Canonical(c Operand, partner *Column, as table.Kind) string
	// Groupable is an expression for GROUP BY over a union of the column and its partner. isOutput is true if
	// it can also be selected in place of Output.
	Groupable(c Operand, partner *Column, as table.Kind) (sql string, isOutput bool)
	// Match is a join condition, which need not hold between two NULLs. Differs is a condition that is never
	// NULL.
	Match(a, b Operand, as table.Kind) string
	Differs(a, b Operand, as table.Kind) string
	// Concat joins canonical cells: each is its length in bytes, a colon and its
	// text, or a hyphen if it is NULL. The result compares by its bytes, and is
	// NULL if the engine cannot build it.
	Concat(cells []Cell) string
	// Digest is the first 60 bits of a hash of text, as a number. It is NULL if the text is.
	Digest(hash Hash, text string) string
	// Sum adds up digests, exactly or modulo SumModulus. A NULL digest counts as a random number, so that a row
	// which could not be hashed makes the sums differ.
	Sum(digest string) string
	// Text returns a string literal.
	Text(text string) string
}

// Cell is the Canonical of a column, and an expression that is NULL exactly when the column is.
type Cell struct{ Canonical, Nullness string }

// RowJoiner is a faster alternative to Concat, for when both tables are in the same kind of engine.
type RowJoiner interface {
	// JoinRow gives different text for different rows, unless a cell contains the boundary. That is a string of
	// letters and digits, chosen at random for each run.
	JoinRow(cells []Cell, boundary string) string
}

// StyleFinder finds the text in a Mixed column whose meaning depends on a value.Style, such as 1,5 or
// 03/04/2026.
type StyleFinder interface {
	// Styled is a condition that holds for text which reveals a style, or cannot be read without one.
	Styled(Operand) string
}

// MixedOrderer orders a Mixed column by value. The engine's own order would depend on how each cell is stored.
type MixedOrderer interface {
	// AsNumber is the cell as a number. AsTime is text in UTC that compares with a Syntax.TimeLiteral, or NULL
	// if the cell is not a time.
	AsNumber(Operand) string
	AsTime(Operand) string
}

// Traits are fixed facts about an engine: its limits, its syntax and what it was measured to do fast.
type Traits struct {
	Name string
	// Script is the dialect of --format sql.
	Script   *sqltext.Dialect
	FullJoin bool
	// JoinsFast is set when a join of two tables takes less time than reading them.
	JoinsFast bool
	// SamplesPages is set when it has LATERAL, and a TABLESAMPLE SYSTEM that reads only the pages that it picks.
	SamplesPages bool
	// Embedded is set when the engine runs in this process, so that reading a
	// table moves nothing over a network.
	Embedded bool
	// ForUpdate is set when a query that ends in FOR UPDATE locks the rows that it finds.
	ForUpdate bool
	// DDLCommits is set when CREATE and ALTER end the transaction.
	DDLCommits bool
	// LongestName, if set, is the length in bytes to which the server silently truncates a name.
	LongestName int
	// ForFewGroups, if set, is a statement that tunes a session for grouping many rows into few groups.
	ForFewGroups string
	// ExactNumber, if set, is a type that holds the Output of any decimal or float exactly.
	ExactNumber string
	// TextType, if set, is a column's Type for which Writer.Fit passes on any text without a NUL as it is.
	TextType string
	// QuickHashes are those that the server may have, the cheapest first.
	QuickHashes []QuickHash
	// EmptyIsNull is set when empty text is stored as NULL.
	EmptyIsNull bool
	// NullsNotDistinct is set when a unique index accepts only one NULL.
	NullsNotDistinct bool
	// CannotCompare, if set, is why this server cannot be trusted to compare values.
	CannotCompare string
	Syntax
}

// Nest joins operands between open and closing. It splits a long list into nested calls, as in CONCAT(CONCAT(a,
// b), CONCAT(c, d)), because engines limit the number of arguments.
func Nest(operands []string, open, between, closing string) string {
	const widest = 64
	if len(operands) > widest {
		half := len(operands) / 2
		operands = []string{Nest(operands[:half], open, between, closing), Nest(operands[half:], open, between, closing)}
	}
	return open + strings.Join(operands, between) + closing
}

// Compare puts an operator between the Groupable forms of two columns.
func Compare(dialect Dialect, a Operand, operator string, b Operand, as table.Kind) string {
	left, _ := dialect.Groupable(a, b.Column, as)
	right, _ := dialect.Groupable(b, a.Column, as)
	return left + operator + right
}
